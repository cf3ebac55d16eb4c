"""A checked choice of game, table size and rules: what every interface and agent is built from."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, get_args

import numpy as np

from trevite.common.compute.jit import specialised
from trevite.common.errors import FieldError, brief, whole_number
from trevite.common.types import Flags, Floats, Integers, Json, Masks, Records
from trevite.common.validation import parse
from trevite.envs.chance import hidden
from trevite.envs.engine.constants import check_constants
from trevite.envs.engine.game import Game, Observed, Rules
from trevite.envs.engine.kernels import Kernels, kernels_for
from trevite.envs.engine.layout import MAX_PLAYERS, Layout
from trevite.envs.engine.table import first_table, record_type
from trevite.envs.engine.trials import random_games
from trevite.envs.registry import find

__all__ = ["Spec"]

DEFAULT_PLAYERS = 4
OBSERVATION = np.dtype(np.float32)  # quicker for np.empty than the bare type, as is the next
MASK = np.dtype(np.int8)
SMALL_TABLE = 8  # batches of tables up to this size use shorter records, which stay in the CPU's cache


@dataclass(frozen=True)
class Spec:
    """A table: its game, size and rules, and how it is observed. `Spec.of` makes one.

    :param game: the game's declaration
    :param players: the seats at the table
    :param rules: every rule option, checked
    :param slots: how many players an observation can hold
    :param observation: "summary", "raw", "recall" or "state"
    """

    game: Game
    players: int
    rules: Rules
    slots: int
    observation: str = "summary"

    @staticmethod
    def of(
        game: str,
        players: int = DEFAULT_PLAYERS,
        rules: Mapping[str, Any] | None = None,
        slots: int | None = None,
        observation: Observed = "summary",
    ) -> "Spec":
        """Check a choice of table. The arguments are those of `envs.env`, with the options as a mapping."""
        chosen = find(game)
        check_constants(chosen)
        try:
            players = whole_number("players", players, 2, chosen.most_players)
        except FieldError:
            problem = f"{chosen.title} takes 2 to {chosen.most_players} players, not {brief(players)}"
            raise FieldError("players", problem) from None
        checked = parse(chosen.rules, {} if rules is None else rules, ("rules",)).at_table(players)
        slots = players if slots is None else whole_number("slots", slots, players, MAX_PLAYERS)
        if observation not in get_args(Observed):
            raise FieldError("observation", f"must be 'summary', 'raw' or 'recall', not {brief(observation)}")
        chosen.observer(observation)
        return Spec(chosen, players, checked, slots, observation)

    def with_slots(self, slots: int) -> "Spec":
        """The same table, observed through `slots` slots. Fewer than `players` cut the observation short."""
        return replace(self, slots=slots)

    def observed(self, kind: str, slots: int | None = None) -> "Spec":
        """The same table, as another observation or its whole "state", through at most `slots` slots."""
        slots = self.slots if slots is None else min(slots, self.slots)
        return self if (kind, slots) == (self.observation, self.slots) else _observed(self, kind, slots)

    @functools.cached_property
    def layout(self) -> Layout:
        """The features of its observation."""
        return self.game.observer(self.observation).layout

    @property
    def observations(self) -> list[Observed]:
        """The kinds of observation that players may be given at this table."""
        return [kind for kind in self.game.observations if not _misprediction(self.observed(kind))]

    def _check_observation(self) -> None:
        if fault := _misprediction(self):
            problem = f"{self.observation!r} would be wrong in {self.game.title}, where {fault}"
            raise FieldError("observation", f"{problem}: use 'raw' with a memory, or 'summary'")

    @functools.cached_property
    def options(self) -> Json:
        """Every rule option, as JSON. Callers share it."""
        return self.rules.model_dump(mode="json")

    @functools.cached_property
    def rules_in_views(self) -> Callable[[], Json]:
        """Gives a new copy of the options that a view states."""
        stated = self.options
        flat = not any(isinstance(value, list | dict) for value in stated.values())
        return stated.copy if flat else functools.partial(self.rules.model_dump, mode="json")

    @functools.cached_property
    def size(self) -> int:
        """The length of an observation."""
        self._check_observation()
        return self.layout.size(self.slots)

    @functools.cached_property
    def moves(self) -> tuple[str, ...]:
        """The name of each action."""
        return self.game.moves(self.rules)

    @functools.cached_property
    def movers(self) -> int:
        """How many players act in one step: all of them, or in a game of turns 1."""
        return self.players if self.game.simultaneous else 1

    @property
    def fair_share(self) -> float:
        """The win rate of each of `players` equal agents."""
        return 1 / self.players if self.game.last_wins else 1 - 1 / self.players

    @functools.cached_property
    def kernels(self) -> Kernels:
        """The compiled loops of this game and observation."""
        self._check_observation()
        return kernels_for(self.game, len(self.moves), self.observation)

    @functools.cached_property
    def advance_one(self) -> Callable[[Records, Integers, Floats, Flags], int]:
        """`kernels.advance`, for a table with a journal."""
        arrays = (np.zeros(1, dtype) for dtype in (np.int64, np.float32, np.bool_))
        return specialised(self.kernels.advance, self.blank(journal=True), *arrays)

    @functools.cached_property
    def observe_one(self) -> Callable[[Records, int, Floats, Masks], None]:
        """`kernels.observe`, for a table with a journal."""
        arrays = (np.zeros(1, dtype) for dtype in (np.float32, np.int8))
        return specialised(self.kernels.observe, self.blank(journal=True), 0, *arrays)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle it without the compiled loops."""
        return Spec, (self.game, self.players, self.rules, self.slots, self.observation)

    def __deepcopy__(self, memo: object) -> Self:
        """It never changes, so the copies of a game share it, and need not look its loops up again."""
        return self

    def win_share(self, payoffs: Any) -> Any:
        """Payoffs as wins: 1, 0, or a fraction where several players share the end of a game."""
        return self.fair_share + payoffs * (1 - 1 / self.players)

    def blank(self, tables: int = 1, *, seats: int | None = None, journal: bool = False) -> Records:
        """Tables that hold the rules and nothing else yet, in records with space for `seats` players.

        There are only three sizes of record, since each needs kernels of its own: small, full, and full with
        a journal.
        """
        small = (seats or self.players) <= SMALL_TABLE and not journal
        record = _blank(self, SMALL_TABLE if small else self.game.most_players, journal)
        # Copying records as bytes is many times quicker than field by field.
        return np.frombuffer(bytearray(record.tobytes()) * tables, record.dtype)

    def look(self, records: Records, seats: Integers) -> tuple[Floats, Masks]:
        """The observation and mask of one seat at each table. Fields that summarise others may be stale."""
        return self.written_by(self.kernels.look, records, seats)

    def gather(self, records: Records, rows: Integers) -> tuple[Floats, Masks]:
        """The observation and mask of each mover in `rows`, as a `Seating` names them."""
        return self.written_by(self.kernels.gather, records, rows)

    def deal_hidden(self, records: Records, seats: list[int], seed: int) -> None:
        """Give hidden cards to tables that `restore` wrote. They hold the views of `seats`, in equal runs."""
        copies = len(records) // len(seats)
        viewers = np.repeat(seats, copies)
        generators = hidden.numbered_generators(seed, len(records))
        if (table := hidden.deal_hidden(self.game, records, viewers, generators)) != hidden.ALL_DEALT:
            where = ("views", table // copies) if seats[1:] else ()
            raise FieldError(where, f"no deal gives this view under the rules of {self.game.title}")

    def written_by(
        self, loop: Callable[..., None], records: Records, movers: Integers
    ) -> tuple[Floats, Masks]:
        """New arrays with an observation and a mask for each of `movers`, which the kernel `loop` fills."""
        observations = np.empty((len(movers), self.size), OBSERVATION)
        masks = np.empty((len(movers), len(self.moves)), MASK)
        loop(records, movers, self.slots, observations, masks)
        return observations, masks

    @functools.cached_property
    def changed_rules(self) -> dict[str, Any]:
        """The options that differ from the standard rules at this table."""
        standard = self.game.rules().at_table(self.players).model_dump(mode="json")
        return {key: value for key, value in self.options.items() if value != standard[key]}

    @property
    def keywords(self) -> Json:
        """This table as results state it, and as `evaluate` and configs take it."""
        return {"game": self.game.id, "players": self.players, "rules": self.changed_rules}

    def __str__(self) -> str:
        options = "".join(f", {name}={value}" for name, value in self.changed_rules.items())
        return f"{self.game.title}, {self.players} players{options}"


@functools.lru_cache(maxsize=512)
def _observed(spec: Spec, kind: str, slots: int) -> Spec:
    return replace(spec, observation=kind, slots=slots)


def _misprediction(spec: Spec) -> str | None:
    """Why a variant's rules make the spec's observation wrong, if they do."""
    if not spec.game.replaced or spec.game.observer(spec.observation).misprediction is None:
        return None
    return _first_misprediction(spec.with_slots(spec.players))


@functools.lru_cache(maxsize=512)
def _first_misprediction(spec: Spec) -> str | None:
    misprediction = spec.game.observer(spec.observation).misprediction
    assert misprediction is not None
    games = random_games(spec.game, len(spec.moves), spec.blank(journal=True))
    faults = (misprediction(table, events) for table, events in games)
    return next(filter(None, faults), None)


@functools.lru_cache(maxsize=512)
def _blank(spec: Spec, seats: int, journal: bool) -> Records:
    news = spec.game.raw.news if spec.game.raw else 1
    records = np.zeros(1, record_type(spec.game.table, seats, journal, news))
    table = first_table(records)
    table.players = spec.players
    table.slots = spec.slots
    table.max_steps = spec.rules.max_steps
    spec.game.configure(table, spec.rules)
    return records
