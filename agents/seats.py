"""The seats at some tables, as agents meet them: what each may know, and the state that is kept for it.

A *row* is one number that names a seat at a table: `table << SEAT_BITS | seat`.
"""

import functools
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from types import EllipsisType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from trevite.agents.answers import Answers
from trevite.common.compute.jit import kernel, specialised
from trevite.common.compute.primitives import copy_floats
from trevite.common.types import Doubles, Floats, Integers, Json, Masks
from trevite.envs.engine.chance import keyed
from trevite.envs.engine.sampling import SEAT_BITS, SEAT_MASK
from trevite.envs.engine.table import JOURNAL_LENGTH
from trevite.envs.journal import Journal, take_events
from trevite.envs.spec import MASK, OBSERVATION, Spec
from trevite.envs.views import write_views

AGENTS_KEY = np.uint64(0x3C6EF372FE94F82B)  # sets the agents' own draws apart from the cards'


def split_rows(rows: Integers) -> tuple[Integers, Integers]:
    """The tables and the seats that these rows name."""
    return rows >> SEAT_BITS, rows & SEAT_MASK


@kernel
def _copy_rows(state: Floats, rows: Integers, values: Floats, to_state: bool) -> None:
    """Between a state (tables, players, width or more) and values (rows, width)."""
    for index in range(len(rows)):
        of_seat = state[rows[index] >> SEAT_BITS, rows[index] & SEAT_MASK]
        source = values[index] if to_state else of_seat
        target = of_seat if to_state else values[index]
        copy_floats(target, 0, source[: values.shape[1]])


@dataclass
class _FollowedGame:
    """A game whose events are kept for agents to read."""

    journal: Journal
    objects: dict[Hashable, Any] = field(default_factory=dict)
    events_told: dict[int, int] = field(default_factory=dict)  # by seat


class Seats:
    """An agent learns of a game only from here.

    :param tables: `Tables`, a `LiveTable`, or a bot's one `Position`
    """

    def __init__(self, tables: Any) -> None:
        self.tables = tables
        #: The seats' numbers, such as a recurrent state, by name: (tables, players, width).
        self.state: dict[str, Floats] = {}
        #: What the agent that is being asked adds to its decisions, by row.
        self.notes: dict[int, Json] = {}
        #: Where the replies to slow calls are kept.
        self.answers: Answers | None = None
        self._followed: dict[int, _FollowedGame] = {}  # by table
        self._stream_owners: list[object] = []
        self._gathers: dict[tuple[str, int | None], tuple[Spec, Callable[..., None]]] = {}

    def __getstate__(self) -> dict[str, Any]:
        """Without the compiled code."""
        return vars(self) | {"_gathers": {}}

    def observe(self, kind: str, slots: int | None, rows: Integers) -> tuple[Floats, Masks]:
        """New arrays with the observation of that kind, and the mask, of each mover in `rows`."""
        records = self.tables.records
        if (kind, slots) not in self._gathers:
            spec = self.tables.spec.observed(kind, slots)
            outputs = np.zeros((1, 1), OBSERVATION), np.zeros((1, 1), MASK)
            self._gathers[kind, slots] = spec, specialised(spec.kernels.gather, records, rows, 0, *outputs)
        spec, gather = self._gathers[kind, slots]
        return spec.written_by(gather, records, rows)

    # State that is numbers. Checkpoints and bots take it out, and put it back.

    def floats(self, name: str, width: int) -> Floats:
        """The state of that name, to change in place. Agents share it, since a seat has only one of them."""
        return self._all_floats(name, width)[..., :width]

    def get(self, name: str, width: int, rows: Integers) -> Floats:
        """A copy of those `floats` for these rows: (rows, width)."""
        values = np.empty((len(rows), width), np.float32)
        _copy_rows(self._all_floats(name, width), rows, values, False)
        return values

    def put(self, name: str, rows: Integers, values: Floats) -> None:
        """Write back what `get` gave."""
        _copy_rows(self._all_floats(name, values.shape[1]), rows, values, True)

    def _all_floats(self, name: str, width: int) -> Floats:
        """The state of that name, widened with zeros if need be."""
        state = self.state.get(name)
        if state is None:
            state = np.zeros((len(self.tables.records), self.tables.spec.players, 0), np.float32)
        if state.shape[2] < width:
            state = self.state[name] = np.pad(state, ((0, 0), (0, 0), (0, width - state.shape[2])))
        return state

    def restore(self, state: Mapping[str, ArrayLike], where: tuple[int, int] | EllipsisType = ...) -> None:
        """Take back some of `state`, for started seats. Raises `ValueError` if it does not fit them.

        :param where: a table and a seat, if it is that of one alone
        """
        for name in self.state.keys() & state.keys():
            self.state[name][where] = np.reshape(state[name], self.state[name][where].shape)

    # Random numbers, which never depend on how many tables are played at once.

    def stream(self, owner: object) -> int:
        """A number that no other owner has, for draws of its own."""
        for number, known in enumerate(self._stream_owners, 1):
            if known is owner:
                return number
        self._stream_owners.append(owner)
        return len(self._stream_owners)

    def forget_streams(self) -> None:
        """Number the streams afresh, so that an agent's successor gets the same numbers."""
        self._stream_owners.clear()

    def uniforms(self, stream: int, tables: Integers) -> Doubles:
        """Numbers in [0, 1) that the seed, game, seat and stream alone decide: (tables, players)."""
        game_keys = keyed(self.tables.seeds[tables] ^ AGENTS_KEY, self.tables.game_indices[tables])
        bits = keyed(game_keys[:, None], np.arange(self.tables.spec.players) + (stream << SEAT_BITS))
        return np.asarray((bits >> np.uint64(11)) * 2.0**-53)

    def rng_factory(self, row: int) -> Callable[[], np.random.Generator]:
        """What makes the row's own generator, which the seed, the game and the seat decide."""
        table = row >> SEAT_BITS
        key = [self.tables.seeds[table], self.tables.game_indices[table], row & SEAT_MASK]
        return functools.partial(np.random.default_rng, key)

    # For agents that read views and events.

    def listen(self, tables: Integers) -> None:
        """From the deal on, keep the events of the games at `tables`."""
        self.tables.records["kept"][tables] = True
        live_journal = getattr(self.tables, "journal", None)
        for table in tables.tolist():
            self._followed[table] = _FollowedGame(Journal() if live_journal is None else live_journal)

    def keep_up(self) -> None:
        """Before a step, empty the compiled journals that it could overfill."""
        half_full = np.flatnonzero(self.tables.records["noted"] > JOURNAL_LENGTH // 2)
        if len(half_full):
            self._take_events(half_full.tolist())

    def _take_events(self, tables: list[int]) -> None:
        take_events({table: self._followed[table].journal for table in tables}, self.tables.records)

    def events(self, rows: Integers) -> Iterable[list[Json]]:
        """What each seat has seen since it was last asked, or since its game began."""
        tables, seats = (numbers.tolist() for numbers in split_rows(rows))
        kinds = self.tables.spec.game.events
        self._take_events(tables)
        for table, seat in zip(tables, seats, strict=True):
            game = self._followed[table]
            yield game.journal.since(game.events_told, seat, kinds)

    def spec(self, row: int) -> Spec:
        """The size and rules of the row's table."""
        spec: Spec = self.tables.spec_at(row >> SEAT_BITS)
        return spec

    def views(self, rows: Integers, masks: Masks) -> Iterable[Json]:
        """What each seat knows now."""
        tables, seats = split_rows(rows)
        specs = [self.tables.spec_at(table) for table in tables.tolist()]
        return write_views(specs, self.tables.records, tables, seats.tolist(), masks)

    def objects(self, row: int) -> dict[Hashable, Any]:
        """State of the row's game that is not numbers. It is restored by living through the game again."""
        return self._followed[row >> SEAT_BITS].objects
