"""Prompts for a language model in one seat, in the table's own words, and the move in its reply."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from trevite.common.errors import InputError
from trevite.common.types import Json, Records
from trevite.envs.drawing.artists import stage_for
from trevite.envs.drawing.replies import plain_name, read_move
from trevite.envs.drawing.rulebook import rules_of
from trevite.envs.drawing.scene import BACK, Card, Place
from trevite.envs.drawing.words import listed
from trevite.envs.engine.game import Game
from trevite.envs.engine.table import copy_fields
from trevite.envs.live import LiveTable
from trevite.envs.spec import Spec

EVENTS_RECALLED = 200  # a whole flower, or two rounds at the largest table of Stop
HOW_TO_ANSWER = "End your reply with one legal move, in square brackets. Without one, you move at random."

_rules_of = functools.lru_cache(maxsize=64)(rules_of)


class Question(NamedTuple):
    """One decision."""

    text: str
    actions: dict[str, int | None]  # by each name of a move, as `plain_name` gives it; None if it is illegal

    def read(self, reply: str, finish_reason: str | None = None) -> int | None:
        """The action of the move that `reply` names, as `read_move` finds it, if that is legal."""
        name = read_move(reply, self.actions, finish_reason)
        return None if name is None else self.actions[name]


class _Known(LiveTable):
    """A table whose events are those that one seat was told."""

    told: list[Json]

    def events(self, seat: int | None, since: int = 0) -> list[Json]:
        return self.told[since:]

    def last_events(self, seat: int | None, count: int) -> list[Json]:
        return self.told[-count:]


class Prompter:
    """For one seat of one game. It tells only what the stage shows a person in that seat."""

    def __init__(self, spec: Spec, seat: int) -> None:
        need_turns(spec.game)
        self.spec, self.seat = spec.observed("summary"), seat
        self.history: list[str] = []  # a sentence for each event
        self._live = _Known(self.spec).reset(0)  # any deal will do until the first question
        self._live.told, self._live.turn = [], seat
        self._stage = stage_for(spec.game)(self._live, seat)

    def rules(self) -> str:
        stage, title = self._stage, self.spec.game.title
        order = f"In playing order, each with the next on their {'left' if stage.clockwise else 'right'}"
        players = f"{order}, the {self.spec.players} players are {listed(stage.names)}."
        opening = f"You are playing the card game {title}, with a pack of {self._live.table.cards} cards."
        return "\n".join([opening, *_rules_of(self.spec), players])

    def hear(self, events: Sequence[Json]) -> None:
        """Add to `history` the `events` that the seat has seen since."""
        for event in events:
            self._live.told.append(event)
            self._stage.follow(None)  # an event may change the words, as a new flower does
            self.history.append(self._stage.retell(self._stage.told(event)))

    def question(self, records: Records) -> Question:
        """How the one table in `records` stands, after all that was heard, and the legal moves."""
        live, game = self._live, self.spec.game
        copy_fields(records, live.records)
        stage = stage_for(game)(live, self.seat)
        still, asked = stage.still(), stage.ask(self.seat)
        lines = [self._place(seat, place, still.unit) for seat, place in enumerate(still.places)]
        lines += [f"{each.label}: {listed(cards)}" for each in still.spreads if (cards := _faces(each.cards))]
        lines += [*still.lines, *asked.scene.middle.note.splitlines()]
        legal = " ".join(f"[{each.label.lower()}]" for each in asked.choices if each.legal)
        text = ["Now:", *dict.fromkeys(map(stage.retell, lines)), "", asked.scene.text]
        actions = {}
        for each in asked.choices:  # which also go by the name that a bot gives
            name = game.name_move(live.table, each.action) if game.name_move else self.spec.moves[each.action]
            actions[plain_name(name)] = actions[plain_name(each.label)] = each.action if each.legal else None
        return Question("\n".join([*text, f"Legal moves: {legal}", HOW_TO_ANSWER]), actions)

    def prompt(self, records: Records, events: Sequence[Json]) -> Question:
        """The rules, the game so far and the question, for a reader with no memory."""
        self.hear(events)
        heading = "The latest of the game:" if len(self.history) > EVENTS_RECALLED else "The game so far:"
        history = ["\n".join([heading, *self.history[-EVENTS_RECALLED:]])] if self.history else []
        question = self.question(records)
        return question._replace(text="\n\n".join([self.rules(), *history, question.text]))

    def _place(self, seat: int, place: Place, unit: str) -> str:
        holding = f"{unit} {place.holding}" * (place.holding is not None) if place.playing else "out"
        facts = holding, "dealer" * place.dealer, place.card != BACK and place.card, place.note
        return f"{self._stage.names[seat]}: {', '.join(str(fact) for fact in facts if fact)}"


def need_turns(game: Game) -> None:
    if game.simultaneous:
        raise InputError(f"{game.title} has no turns: all move at once, and text is for games with turns")


def _faces(cards: list[Card]) -> list[str]:
    """A caption that is a number is a seat."""
    return [
        f"{card.name} ({'seat ' * card.caption.isdigit()}{card.caption})" if card.caption else card.name
        for card in cards
        if card.name != BACK
    ]
