"""A game's own rules, run on scripted chance so that every way in which a step can go is listed.

`scripted_rules` copies the rules (engine/copying.py) with the stand-ins of script.py in place of the engine's
`draw`, `below` and `shuffle`, and with a `note` that also hashes what each player sees. What else has to be
known about the rules is read from their code (engine/bytecode.py). The exact methods traverse these rules in
compiled code, and `Stepper` offers them to Python one step at a time.
"""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from trevite.common.compute.jit import kernel, rule, signed
from trevite.common.errors import InputError
from trevite.common.types import Flags, Floats, Integers, Records
from trevite.envs.chance import script
from trevite.envs.chance.script import ScriptedTable
from trevite.envs.engine import bytecode, cards, chance, events
from trevite.envs.engine.copying import Copier
from trevite.envs.engine.game import Game
from trevite.envs.engine.seats import link_seats, settle
from trevite.envs.spec import Spec

BEGIN = -1  # in place of an action: prepare a blank table that has its dealer, and make the first deal
EVENT_FIELDS = 3


class ScriptedRules(NamedTuple):
    """A game's rules over a record `with_script`."""

    play: Callable[[ScriptedTable, Integers, Floats, Flags], None]  # (table, [action], rewards, terminated)
    observe: Callable[[ScriptedTable, int, Floats], None]
    allowed: Callable[[ScriptedTable, int, int], int]
    shuffles: bool  # whether a step may shuffle
    names: frozenset[str]  # every field and function that the game's own rules name


def unscripted_chance(game: Game) -> InputError:
    return InputError(f"{game.title} takes chance from more than `draw` and `below`")


@functools.cache
def scripted_rules(game: Game) -> ScriptedRules:
    """Raises `InputError` for a game whose outcomes cannot be listed."""
    if game.simultaneous:
        raise InputError(f"{game.title} does not move by turns")
    stand_ins: dict[Any, Any] = {
        cards.draw: script.draw,
        cards.deal_round: script.deal_round,
        cards.shuffle: script.shuffle,
        chance.below: script.below,
        events.note: _hashing_note(game.events),
    }
    names = _inspect(game, stand_ins)
    # A rule that looks into the deck could see a card that was thrown away.
    if_discarded = {} if "deck" in names else {cards.draw: script.burn}
    copier = Copier(stand_ins=stand_ins, stand_ins_if_discarded=if_discarded)
    step = copier.copy(game.step)
    shuffles = copier.called(cards.shuffle)
    lay_out = laying_out(game, copier)
    begin = copier.copy(game.begin)
    prize = 1.0 if game.last_wins else -1.0

    @rule
    def play(table: ScriptedTable, actions: Integers, rewards: Floats, terminated: Flags) -> None:
        """Play the first deal or one step, with its chance outcomes taken from the table's script."""
        script.rewind(table)
        if actions[0] == BEGIN:
            lay_out(table)
            begin(table)
        else:
            step(table, actions)
            table.steps += 1
            if table.leavers or table.over or table.steps >= table.max_steps:
                table.script.leavers = table.leavers
                settle(table, prize, rewards, terminated)
        script.notice_unscripted_chance(table)

    return ScriptedRules(play, copier.copy(game.observe), copier.copy(game.allowed), shuffles, names)


def laying_out(game: Game, copier: Copier) -> Callable[[Any], None]:
    """A rule, of the copier's functions, that takes a blank table with its dealer up to the first deal."""
    prepare = copier.copy(game.prepare)
    recount = copier.copy(game.recount)

    @rule
    def lay_out(table: Any) -> None:
        for seat in range(table.players):
            table.playing[seat] = True
        prepare(table)
        link_seats(table)
        table.entrants = table.remaining
        recount(table)

    return lay_out


def _inspect(game: Game, stand_ins: dict[Any, Any]) -> frozenset[str]:
    """The names in the game's rules, up to the stand-ins. It refuses rules that take chance elsewhere."""
    copier = Copier(stand_ins=stand_ins | {cards.new_deck: cards.new_deck})
    for function in game.prepare, game.recount, game.begin, game.allowed, game.step, game.observe:
        copier.copy(function)
    functions = [function for of_one_name in copier.originals.values() for function in of_one_name]
    names = frozenset(
        name for function in functions for name in bytecode.names_and_strings(function.__code__)
    )
    if "rng" in names or any(map(bytecode.uses_a_library_generator, functions)):
        raise unscripted_chance(game)
    return names


def _hashing_note(declared: events.Events) -> Callable[..., None]:
    """A `note` that also adds each event to the hash of those who see it, with its cards as their labels."""
    kinds = declared.kinds
    holds_card = np.zeros((len(kinds), EVENT_FIELDS), np.bool_)
    witness_field = np.full(len(kinds), events.NOBODY)  # of a private event: the field that holds its seat
    for number, declaration in enumerate(kinds):
        for field, reader in enumerate(declaration.fields.values()):
            holds_card[number, field] = reader is events.card
        if declaration.private:
            witness_field[number] = list(declaration.fields).index("seat")

    @rule
    def note(table: ScriptedTable, kind: int, a: int = 0, b: int = 0, c: int = 0) -> None:
        """Stands in for `note`. It also adds the event to the hash of the public or the private history."""
        events.note(table, kind, a, b, c)
        state = table.script
        if state.stopped:
            return
        is_private = witness_field[kind] != events.NOBODY
        labels = state.card_labels[script.PRIVATE if is_private else script.FACE_UP]
        values = (signed(a), signed(b), signed(c))
        packed = signed(kind) + 1
        for field in range(EVENT_FIELDS):
            value = values[field]
            if holds_card[kind, field]:
                value = signed(labels[value & script.CODES - 1])
            packed = packed << 16 | value & 0xFFFF
        if is_private:
            seat = values[witness_field[kind]]
            state.private_events[seat] = chance.scramble(state.private_events[seat] + np.uint64(packed))
        else:
            state.public_events = chance.scramble(state.public_events + np.uint64(packed))

    return note


def blank_scripted(record: np.dtype[np.void]) -> Records:
    """One `record` with a script, in which each card stands for itself and no step stops."""
    table = np.zeros(1, script.with_script(record))
    table["script"]["representatives"] = np.arange(script.CODES)
    table["script"]["relabelled"] = np.arange(script.CODES)
    return table


class ChanceNode(NamedTuple):
    """Where the given outcomes ran out."""

    outcomes: list[int]  # in rising order
    probabilities: list[float]
    of_cards: bool  # the outcomes are the codes of cards, or else the numbers that `below` gives


class FinishedStep(NamedTuple):
    """A step that the given outcomes saw through."""

    records: Records
    rewards: Floats
    gathered: tuple[bytes, ...]  # the deck as each of its shuffles found it, with the drawn cards first


class Stepper:
    """Plays one table on given outcomes of chance. A card that is set aside unseen takes no outcome.

    Its records are only for `play` and for looking at, since such cards are left undecided in the deck.

    :param journal: keep the events of the last step in each record
    """

    def __init__(self, spec: Spec, journal: bool = False) -> None:
        self.spec = spec
        self._blank = spec.blank(journal=journal)
        self._table = blank_scripted(self._blank.dtype)
        self._table_bytes = self._table.view(np.uint8)[: self._blank.itemsize]  # without the script
        self._follow_script = _following_kernel(spec.game)
        self._in_use = threading.Lock()

    def begin(self, outcomes: Sequence[int]) -> ChanceNode | FinishedStep:
        """As `play`, for a new game. The first outcome is the dealer."""
        players = self.spec.players
        if not outcomes:
            return _uniform_node(players)
        if outcomes[0] not in range(players):
            raise InputError(f"{outcomes[0]} cannot be the dealer")
        blank = self._blank.view(np.uint8).copy().view(self._blank.dtype)  # with its padding
        blank["dealer"] = outcomes[0]
        return self.play(blank, BEGIN, outcomes[1:])

    def play(self, records: Records, action: int, outcomes: Sequence[int]) -> ChanceNode | FinishedStep:
        """The step's result if chance gives `outcomes`, or else its next chance node. `records` stay."""
        given = len(outcomes)
        if given >= script.MAX_NODES:
            raise InputError(f"a step of {self.spec} meets chance more than {script.MAX_NODES - 1} times")
        rewards = np.zeros(self.spec.players, np.float32)
        terminated = np.zeros(self.spec.players, np.bool_)
        moves = np.array([action, *outcomes], np.int64)
        with self._in_use:
            self._table_bytes[:] = records.view(np.uint8)
            if "journal" in (records.dtype.names or ()):
                self._table["noted"] = 0
            nodes = self._follow_script(self._table, moves, rewards, terminated)
            state = self._table["script"][0]
            if state["unscripted"]:
                raise unscripted_chance(self.spec.game)
            if nodes < given:
                raise InputError(f"chance cannot give {list(outcomes)} in this step")
            if nodes == given:
                gathered = tuple(deck.tobytes() for deck in state["gathered"][: state["shuffles"]])
                return FinishedStep(self._table_bytes.copy().view(records.dtype), rewards, gathered)
            if pool_size := int(state["pool_sizes"][given]):
                counts = state["card_counts"][given]
                codes = counts.nonzero()[0]
                return ChanceNode(codes.tolist(), (counts[codes] / pool_size).tolist(), of_cards=True)
            return _uniform_node(int(state["last_outcomes"][given]) + 1)


def _uniform_node(count: int) -> ChanceNode:
    return ChanceNode(list(range(count)), [1 / count] * count, of_cards=False)


@functools.cache
def _following_kernel(game: Game) -> Callable[..., int]:
    """The kernel that plays one action with given chance outcomes."""
    play = scripted_rules(game).play

    def follow_script(records: Records, moves: Integers, rewards: Floats, terminated: Flags) -> Any:
        """`moves` are the action and then the outcomes. Returns the nodes met, or -1 if one cannot come."""
        table = records[0]
        state = table.script
        state.given = len(moves) - 1
        state.overflowed = False
        for node in range(state.given):
            state.outcomes[node] = max(moves[1 + node], 0)
        play(table, moves[:1], rewards, terminated)
        for node in range(min(state.given, state.nodes)):
            if state.outcomes[node] != moves[1 + node]:
                return -1
        return state.nodes

    return kernel(follow_script, owner=f"{game.name}_v{game.version}")
