"""Every way that a step can go, found by running the game's own rules on scripted chance."""

import dis
import functools
import threading
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from trevite.common.compute.cache import names_in
from trevite.common.compute.jit import kernel, rule, signed
from trevite.common.errors import InputError
from trevite.common.types import Flags, Floats, Integers, Records
from trevite.envs.chance import script
from trevite.envs.engine import cards, chance, events
from trevite.envs.engine.copying import Copier
from trevite.envs.engine.game import Game
from trevite.envs.engine.seats import link_seats, settle
from trevite.envs.spec import Spec

BEGIN = -1  # in place of an action: prepare a blank table that has its dealer, and make the first deal
AS_IT_IS, RANK_ONLY, LEFT_OUT = 0, 2, 16  # how far an event's field is shifted before it is hashed

# By code, which a variant's copy of a rule shares with the original.
STAND_INS = {
    cards.draw.__code__: script.draw,
    cards.deal_round.__code__: script.deal_round,
    cards.shuffle.__code__: script.shuffle,
    chance.below.__code__: script.below,
}


class Scripted(NamedTuple):
    """A game's rules over a record `with_script`."""

    play: Callable[[Any, Integers, Floats, Flags], None]  # a rule: (table, [action], rewards, terminated)
    reads_deck: bool  # some rule looks into the deck itself, so every card's place may matter
    shuffles: bool  # a step may shuffle


@functools.cache
def scripted(game: Game) -> Scripted:
    """It raises `InputError` for a game whose outcomes cannot be listed."""
    if game.simultaneous:
        raise InputError(f"{game.title} does not move by turns")
    copier = _Scripter(_noting(game.events))
    step = copier.copy(game.step, frozenset())
    shuffles = script.shuffle in copier.stood_in
    own = game.prepare, game.recount, game.begin, game.allowed, game.observe
    prepare, recount, begin, *_ = (copier.copy(each, frozenset()) for each in own)
    met = {function.__code__ for functions in copier.met.values() for function in functions}
    named = {name for code in met - {cards.new_deck.__code__} for name in names_in(code)}
    if "rng" in named:
        raise InputError(f"{game.title} takes chance from more than `draw` and `below`")
    if "deck" not in named:
        for function in copier.discarding:
            function.__globals__["draw"] = script.burn
    prize = 1.0 if game.last_wins else -1.0

    @rule
    def play(table: Any, actions: Integers, rewards: Floats, terminated: Flags) -> None:
        script.rewind(table.script)
        if actions[0] == BEGIN:
            for seat in range(table.players):
                table.playing[seat] = True
            prepare(table)
            link_seats(table)
            table.entrants = table.remaining
            recount(table)
            begin(table)
        else:
            step(table, actions)
            table.steps += 1
            if table.leavers or table.steps == table.max_steps:
                settle(table, prize, rewards, terminated)

    return Scripted(play, "deck" in named, shuffles)


class _Scripter(Copier):
    def __init__(self, note: Callable[..., None]) -> None:
        super().__init__({})
        self.note = note
        self.stood_in: set[object] = set()
        self.discarding: list[FunctionType] = []  # copies that look at none of the cards that they draw

    def copy(self, value: Any, due: frozenset[str], attributes: tuple[str, ...] = ()) -> Any:
        if value is events.note:
            return self.note
        if not isinstance(value, FunctionType):
            return super().copy(value, due, attributes)
        if stand_in := STAND_INS.get(value.__code__):
            self.stood_in.add(stand_in)
            return stand_in
        made = super().copy(value, due, attributes)
        if made is not value and made.__globals__.get("draw") is script.draw and _discards(made):
            self.discarding.append(made)
        return made


def _discards(function: FunctionType) -> bool:
    """Whether it calls `draw`, and only ever as a statement."""
    code = [each for each in dis.get_instructions(function) if each.opname != "PUSH_NULL"]
    uses = [at for at, each in enumerate(code) if (each.opname, each.argval) == ("LOAD_GLOBAL", "draw")]
    calls = (next(at for at in range(use, len(code)) if code[at].opname == "CALL") for use in uses)
    return bool(uses) and all(code[call + 1].opname == "POP_TOP" for call in calls)


def _noting(declared: events.Events) -> Callable[..., None]:
    """A `note` that also hashes each event for those who see it. Of cards, it keeps a seat's own ranks."""
    plan = np.full((len(declared.kinds), 4), events.NOBODY)  # three shifts, and the field of the one who sees
    for row, kind in zip(plan, declared.kinds, strict=True):
        of_card = RANK_ONLY if kind.private else LEFT_OUT
        shifts = [of_card if reader is events.card else AS_IT_IS for reader in kind.fields.values()]
        row[:3] = [*shifts, LEFT_OUT, LEFT_OUT, LEFT_OUT][:3]
        if kind.private:
            row[3] = list(kind.fields).index("seat")

    @rule
    def note(table: Any, kind: int, a: int = 0, b: int = 0, c: int = 0) -> None:
        events.note(table, kind, a, b, c)
        if table.script.cut:
            return
        values, word = (signed(a), signed(b), signed(c)), signed(kind) + 1
        for field in range(3):
            word = word << 16 | (values[field] & 0xFFFF) >> plan[kind, field]
        noted = table.script
        if plan[kind, 3] == events.NOBODY:
            noted.public = chance.scramble(noted.public + np.uint64(word))
        else:
            seat = values[plan[kind, 3]]
            noted.private[seat] = chance.scramble(noted.private[seat] + np.uint64(word))

    return note


def blank_scripted(record: np.dtype[np.void]) -> Records:
    """One `record` with a script, in which each card stands for itself and no step is cut."""
    table = np.zeros(1, script.with_script(record))
    table["script"]["alike"] = table["script"]["faces"] = np.arange(script.CODES)
    return table


class Chance(NamedTuple):
    """A point at which the script ran out."""

    outcomes: list[int]  # in rising order
    probabilities: list[float]
    of_cards: bool  # the outcomes are the codes of cards, or else the numbers that `below` gives


class Played(NamedTuple):
    """A step that the script saw through."""

    records: Records
    rewards: Floats


class Stepper:
    """Plays one table by scripts. A card that is set aside unseen takes no outcome.

    Its records are only for `play` and for looking at, since such cards are left undecided in the deck.

    :param journal: keep the events of the last step in each record
    """

    def __init__(self, spec: Spec, journal: bool = False) -> None:
        self.spec, self._blank = spec, spec.blank(journal=journal)
        self._table = blank_scripted(self._blank.dtype)
        self._bytes = self._table.view(np.uint8)[: self._blank.itemsize]
        self._follow, self._in_use = _follower(spec.game), threading.Lock()

    def begin(self, outcomes: Sequence[int]) -> Chance | Played:
        """As `play`, for a new game. The first outcome is the dealer."""
        players = self.spec.players
        if not outcomes:
            return Chance(list(range(players)), [1 / players] * players, False)
        if outcomes[0] not in range(players):
            raise InputError(f"{outcomes[0]} cannot be the dealer")
        blank = self._blank.copy()
        blank["dealer"] = outcomes[0]
        return self.play(blank, BEGIN, outcomes[1:])

    def play(self, records: Records, action: int, outcomes: Sequence[int]) -> Chance | Played:
        """The step's result if chance gives `outcomes`, or else the next point. `records` are not changed."""
        rewards, given = np.zeros(self.spec.players, np.float32), len(outcomes)
        if given >= script.MAX_POINTS:
            raise InputError(f"a step of {self.spec} meets chance more than {script.MAX_POINTS - 1} times")
        with self._in_use:
            self._bytes[:] = records.view(np.uint8)
            if "journal" in (records.dtype.names or ()):
                self._table["noted"] = 0
            noted, wanted = self._table["script"][0], np.array([action, *outcomes], np.int64)
            depth = self._follow(self._table, wanted, rewards, np.zeros(len(rewards), np.bool_))
            if depth < given:
                raise InputError(f"chance cannot give {list(outcomes)} in this step")
            if depth == given:
                return Played(self._bytes.copy().view(records.dtype), rewards)
            if pool := int(noted["pool"][given]):
                codes = noted["copies"][given].nonzero()[0]
                return Chance(codes.tolist(), (noted["copies"][given, codes] / pool).tolist(), True)
            count = int(noted["last"][given]) + 1
            return Chance(list(range(count)), [1 / count] * count, False)


@functools.cache
def _follower(game: Game) -> Callable[..., int]:
    play = scripted(game).play

    def follow(records: Records, wanted: Integers, rewards: Floats, terminated: Flags) -> Any:
        """`wanted` is the action and then the outcomes. Returns the points met, or -1 for a misfit."""
        table = records[0]
        noted = table.script
        noted.given, noted.spilled = len(wanted) - 1, False
        for point in range(noted.given):
            noted.taken[point] = max(wanted[1 + point], 0)
        play(table, wanted[:1], rewards, terminated)
        for point in range(min(noted.given, noted.depth)):
            if noted.taken[point] != wanted[1 + point]:
                return -1
        return noted.depth

    return kernel(follow, owner=f"{game.name}_v{game.version}")
