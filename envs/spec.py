"""A checked choice of game, table size and rules: what every face and agent is built from."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from trevite.common.errors import FieldError, brief, parse, whole_number
from trevite.common.types import Flags, Floats, Integers, Masks, Records
from trevite.envs.engine.compiled import trusting
from trevite.envs.engine.game import Game, Rules
from trevite.envs.engine.kernels import Kernels, kernels_for
from trevite.envs.engine.layout import MOST_PLAYERS
from trevite.envs.engine.table import first_table, record_type
from trevite.envs.registry import find

DEFAULT_PLAYERS = 4
SMALL_TABLE = 8  # batches of tables up to this size use shorter records, which stay in the CPU's cache


@dataclass(frozen=True)
class Spec:
    game: Game
    players: int
    rules: Rules
    slots: int

    @staticmethod
    def of(
        game: str,
        players: int = DEFAULT_PLAYERS,
        rules: Mapping[str, Any] | None = None,
        slots: int | None = None,
    ) -> "Spec":
        found = find(game)
        try:
            players = whole_number("players", players, 2, found.most_players)
        except FieldError:
            problem = f"{found.title} takes 2 to {found.most_players} players, not {brief(players)}"
            raise FieldError("players", problem) from None
        checked = parse(found.rules, {} if rules is None else rules, ("rules",)).at_table(players)
        slots = players if slots is None else whole_number("slots", slots, players, MOST_PLAYERS)
        return Spec(found, players, checked, slots)

    def with_slots(self, slots: int) -> "Spec":
        """The same table, observed through `slots` slots. Fewer than `players` cut the observation short."""
        return replace(self, slots=slots)

    @functools.cached_property
    def size(self) -> int:
        """The length of an observation."""
        return self.game.layout.size(self.slots)

    @functools.cached_property
    def moves(self) -> tuple[str, ...]:
        """The name of each action."""
        return self.game.moves(self.rules)

    @property
    def movers(self) -> int:
        return self.players if self.game.simultaneous else 1

    @property
    def fair_share(self) -> float:
        """The win rate of each of `players` equal agents."""
        return 1 / self.players if self.game.last_wins else 1 - 1 / self.players

    @functools.cached_property
    def kernels(self) -> Kernels:
        return kernels_for(self.game, len(self.moves))

    @functools.cached_property
    def advance_one(self) -> Callable[[Records, Integers, Floats, Flags], int]:
        """`kernels.advance`, for a table with a journal."""
        arrays = (np.zeros(1, kind) for kind in (np.int64, np.float32, np.bool_))
        return trusting(self.kernels.advance, self.blank(journal=True), *arrays)

    @functools.cached_property
    def observe_one(self) -> Callable[[Records, int, Floats, Masks], None]:
        """`kernels.observe`, for a table with a journal."""
        arrays = (np.zeros(1, kind) for kind in (np.float32, np.int8))
        return trusting(self.kernels.observe, self.blank(journal=True), 0, *arrays)

    def __reduce__(self) -> tuple[Any, ...]:
        return Spec, (self.game, self.players, self.rules, self.slots)  # without the compiled loops

    def win_share(self, payoffs: Any) -> Any:
        """Payoffs as wins: 1, 0, or the fraction that a truncated game gives."""
        return self.fair_share + payoffs * (1 - 1 / self.players)

    def blank(self, tables: int = 1, *, room: int | None = None, journal: bool = False) -> Records:
        """Tables that hold the rules and nothing else yet, in records fit for `room` players."""
        small = (room or self.players) <= SMALL_TABLE and not journal
        record = _blank(self, SMALL_TABLE if small else self.game.most_players, journal)
        # Copying records as bytes is many times quicker than field by field.
        return np.frombuffer(bytearray(record.tobytes()) * tables, record.dtype)

    def look(self, records: Records, seats: Integers) -> tuple[Floats, Masks]:
        """The observation and mask of one seat at each table. Fields that summarise others may be stale."""
        observations = np.empty((len(records), self.size), np.float32)
        masks = np.empty((len(records), len(self.moves)), np.int8)
        self.kernels.look(records, seats, observations, masks)
        return observations, masks

    @functools.cached_property
    def changed_rules(self) -> dict[str, Any]:
        """The options that differ from the standard rules at this table."""
        standard = self.game.rules().at_table(self.players).model_dump(mode="json")
        return {
            key: value for key, value in self.rules.model_dump(mode="json").items() if value != standard[key]
        }

    def __str__(self) -> str:
        options = "".join(f", {name}={value}" for name, value in self.changed_rules.items())
        return f"{self.game.title}, {self.players} players{options}"


@functools.lru_cache(maxsize=512)
def _blank(spec: Spec, seats: int, journal: bool) -> Records:
    records = np.zeros(1, record_type(spec.game.table, seats, journal))
    table = first_table(records)
    table.players, table.slots, table.max_steps = spec.players, spec.slots, spec.rules.max_steps
    spec.game.configure(table, spec.rules)
    return records
