"""Prompts for a language model in one seat, in the words that a person at the table is given."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trevite.common.errors import InputError
from trevite.common.types import Json, Records
from trevite.envs.drawing.artists import stage_for
from trevite.envs.drawing.replies import plain_name, read_move
from trevite.envs.drawing.rulebook import rules_in_brief, rules_of
from trevite.envs.drawing.scene import BACK, Card, Choice, Place, Prompt, Scene
from trevite.envs.drawing.stage import Stage
from trevite.envs.drawing.words import listed
from trevite.envs.engine.game import Game
from trevite.envs.engine.table import copy_fields
from trevite.envs.live import LiveTable
from trevite.envs.spec import Spec

EVENTS_RECALLED = 200  # a whole flower, or two rounds at the largest table of Stop
HOW_TO_ANSWER = "End your reply with one legal move, in square brackets. Without one, you move at random."

_rules_of = functools.lru_cache(maxsize=64)(rules_of)
_rules_in_brief = functools.lru_cache(maxsize=64)(rules_in_brief)


class Question(NamedTuple):
    """One decision, as a language model is asked it.

    :param moves: by action, the name of each legal move as `text` gives it
    :param actions: by every name of a move, as `plain_name` gives it, its action or None if it is illegal
    """

    text: str
    moves: dict[int, str]
    actions: dict[str, int | None]

    def read(self, reply: str, finish_reason: str | None = None) -> int | None:
        """The action of the move that `reply` names, as `read_move` finds it, if that is legal."""
        name = read_move(reply, self.actions, finish_reason)
        return None if name is None else self.actions[name]


class _ToldTable(LiveTable):
    """A table whose events are those that one seat was told."""

    told: list[Json]

    def events(self, seat: int | None, since: int = 0) -> list[Json]:
        return self.told[since:]

    def last_events(self, seat: int | None, count: int) -> list[Json]:
        return self.told[-count:]


class Prompter:
    """Writes the prompts of one seat in one game. It tells only what a person in that seat is shown."""

    def __init__(self, spec: Spec, seat: int) -> None:
        need_turns(spec.game)
        self.spec = spec.observed("summary")
        self.seat = seat
        self.history: list[str] = []  # a sentence for each event
        self._round_start = 0  # in `history`: the last shuffle
        self._table = _ToldTable(self.spec).reset(0)  # any deal will do until the first question
        self._table.told = []
        self._table.turn = seat
        self._narrator = self._new_stage()

    def prompt(self, records: Records, events: Sequence[Json], brief: bool = False) -> Question:
        """The whole prompt, for a reader with no memory.

        :param records: the one table, as it stands
        :param events: what the seat has seen since the last call
        :param brief: leave out the usual rules, and all of the past that the best move does not depend on
        """
        self.hear(events)
        if brief:
            return self._brief_question(records)
        question = self.question(records)
        paragraphs = [self.rules()]
        if self.history:
            heading = "The latest of the game:" if len(self.history) > EVENTS_RECALLED else "The game so far:"
            paragraphs.append("\n".join([heading, *self.history[-EVENTS_RECALLED:]]))
        return question._replace(text="\n\n".join([*paragraphs, question.text]))

    def rules(self) -> str:
        """The rules of this table, and who sits at it."""
        side = "left" if self._narrator.clockwise else "right"
        opening = f"You are playing the card game {self.spec.game.title}"
        order = f"In playing order, each with the next on their {side}"
        return "\n".join(
            [
                f"{opening}, with a pack of {self._table.table.cards} cards.",
                *_rules_of(self.spec),
                f"{order}, the {self.spec.players} players are {listed(self._narrator.names)}.",
            ]
        )

    def hear(self, events: Sequence[Json]) -> None:
        """Add to `history` the `events` that the seat has seen since."""
        for event in events:
            if event["type"] == "shuffle":
                self._round_start = len(self.history)
            self._table.told.append(event)
            self._narrator.follow(None)  # an event may change the words, as a new flower does
            self.history.append(self._narrator.retell(self._narrator.told(event)))

    def question(self, records: Records) -> Question:
        """How the one table in `records` stands, after all that was heard, and the legal moves."""
        stage = self._stage_at(records)
        still = stage.still()
        asked = stage.ask(self.seat)
        legal_moves = f"Legal moves: {' '.join(_in_brackets(asked.choices))}"
        position = self._position(stage, still, asked)
        return self._question("\n".join([position, legal_moves, HOW_TO_ANSWER]), asked.choices)

    def read(self, records: Records, reply: str, finish_reason: str | None) -> int | None:
        """`Question.read` at the one table in `records`, without the cost of writing the question."""
        choices = self._stage_at(records).ask(self.seat).choices
        return self._question("", choices).read(reply, finish_reason)

    def _brief_question(self, records: Records) -> Question:
        """Only a game knows what its best move depends on, and only under its own rules.

        A house rule may read the suits, or anything else that has happened since the shuffle. So there, and
        in a game with no brief form, the seat is told all of that, as in the full prompt.
        """
        stage = self._stage_at(records)
        rules = _rules_in_brief(self.spec)
        summary = None if self.spec.game.replaced else stage.in_brief(stage.view())
        if summary is not None:
            choices = stage.ask(self.seat).choices
            # A small model learns much sooner when the position, and not the question, comes last.
            return self._question(f"{rules} {_which_move(choices)} {stage.retell(summary)}", choices)
        still = stage.still()
        asked = stage.ask(self.seat)
        this_round = self.history[self._round_start :]
        lines = [rules, *this_round, self._position(stage, still, asked), _which_move(asked.choices)]
        return self._question("\n".join(lines), asked.choices)

    def _new_stage(self) -> Stage:
        return stage_for(self.spec.game)(self._table, self.seat)

    def _stage_at(self, records: Records) -> Stage:
        copy_fields(records, self._table.records)
        # A table that was made from a view has yet to link its seats, on which the legal moves depend.
        self.spec.look(self._table.records, np.array([self.seat]))
        return self._new_stage()

    def _position(self, stage: Stage, still: Scene, asked: Prompt) -> str:
        lines = [
            f"{name}: {_describe_seat(place, still.unit)}"
            for name, place in zip(stage.names, still.places, strict=True)
        ]
        for spread in still.spreads:
            if cards := _face_up(spread.cards):
                lines.append(f"{spread.label}: {listed(cards)}")
        lines += [*still.lines, *asked.scene.middle.note.splitlines()]
        distinct_lines = dict.fromkeys(stage.retell(line) for line in lines)
        return "\n".join(["Now:", *distinct_lines, "", asked.scene.text])

    def _question(self, text: str, choices: list[Choice]) -> Question:
        """A move goes by its label, and also by the name that a bot gives it."""
        name_move = self.spec.game.name_move
        actions = {}
        for choice in choices:
            action = choice.action
            bots_name = name_move(self._table.table, action) if name_move else self.spec.moves[action]
            for name in bots_name, choice.label:
                actions[plain_name(name)] = action if choice.legal else None
        moves = {choice.action: choice.label.lower() for choice in choices if choice.legal}
        return Question(text, moves, actions)


def need_turns(game: Game) -> None:
    if game.simultaneous:
        raise InputError(f"{game.title} has no turns: all move at once, and text is for games with turns")


def _in_brackets(choices: list[Choice]) -> list[str]:
    return [f"[{choice.label.lower()}]" for choice in choices if choice.legal]


def _which_move(choices: list[Choice]) -> str:
    return f"{' or '.join(_in_brackets(choices))}?"


def _describe_seat(place: Place, unit: str) -> str:
    facts = []
    if not place.playing:
        facts.append("out")
    elif place.holding is not None:
        facts.append(f"{unit} {place.holding}")
    if place.dealer:
        facts.append("dealer")
    if place.card and place.card != BACK:
        facts.append(place.card)
    if place.note:
        facts.append(place.note)
    return ", ".join(facts)


def _face_up(cards: list[Card]) -> list[str]:
    """Each card with its caption. A caption that is a number is a seat."""
    names = []
    for card in cards:
        caption = f"seat {card.caption}" if card.caption.isdigit() else card.caption
        if card.name != BACK:
            names.append(f"{card.name} ({caption})" if caption else card.name)
    return names
