"""The seats at some tables, as agents meet them: what each may know, and the state that is kept for it.

A row names one seat, as `table << SEAT_BITS | seat`.
"""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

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

DRAWS = np.uint64(0x3C6EF372FE94F82B)  # sets the agents' own draws apart from the cards'


def split_rows(rows: Integers) -> tuple[Integers, Integers]:
    """The index of these rows in an array by table and seat."""
    return rows >> SEAT_BITS, rows & SEAT_MASK


@kernel
def _copy_rows(kept: Floats, rows: Integers, values: Floats, back: bool) -> None:
    for place in range(len(rows)):
        own, row = kept[rows[place] >> SEAT_BITS, rows[place] & SEAT_MASK], values[place]
        source, target = (row, own) if back else (own, row)
        copy_floats(target, 0, source[: len(row)])


class Seats:
    """`tables` are `Tables`, a `LiveTable`, or a bot's one position."""

    def __init__(self, tables: Any) -> None:
        self.tables = tables
        self.state: dict[str, Floats] = {}  # by name, (tables, players, width): all that is numbers
        # Where someone listens: the events, the `objects`, and how far each seat has been told.
        self.games: dict[int, tuple[Journal, dict[Any, Any], dict[int, int]]] = {}
        self.notes: dict[int, Json] = {}  # by row, what the agent being asked adds to its decision
        self.answers: Answers | None = None  # where the replies to slow calls are kept
        self._streams: list[object] = []
        self._gathers: dict[tuple[str, int | None], tuple[Spec, Callable[..., None]]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_gathers": {}}

    def observe(self, kind: str, slots: int | None, rows: Integers) -> tuple[Floats, Masks]:
        """New arrays with the observation of that kind, and the mask, of each mover in `rows`."""
        if (kind, slots) not in self._gathers:
            spec, blank = self.tables.spec.observed(kind, slots), np.zeros((1, 1))
            like = self.tables.records, rows, 0, blank.astype(OBSERVATION), blank.astype(MASK)
            self._gathers[kind, slots] = spec, specialised(spec.kernels.gather, *like)
        spec, gather = self._gathers[kind, slots]
        return spec.written_by(gather, self.tables.records, rows)

    def floats(self, name: str, width: int) -> Floats:
        """The state of that name, to change in place. Agents share it, since a seat has only one of them."""
        return self._all_floats(name, width)[..., :width]

    def get(self, name: str, width: int, rows: Integers) -> Floats:
        """A copy of those `floats` for these rows."""
        values = np.empty((len(rows), width), np.float32)
        _copy_rows(self._all_floats(name, width), rows, values, False)
        return values

    def put(self, name: str, rows: Integers, values: Floats) -> None:
        _copy_rows(self._all_floats(name, values.shape[1]), rows, values, True)

    def _all_floats(self, name: str, width: int) -> Floats:
        kept = self.state.get(name)
        if kept is None:
            kept = np.zeros((len(self.tables.records), self.tables.spec.players, 0), np.float32)
        if kept.shape[2] < width:
            kept = self.state[name] = np.pad(kept, ((0, 0), (0, 0), (0, width - kept.shape[2])))
        return kept

    def restore(self, state: Mapping[str, Any], where: Any = ...) -> None:
        """Take back some of `state`, for started seats. Raises `ValueError` if it does not fit them."""
        for name in self.state.keys() & state.keys():
            self.state[name][where] = np.reshape(state[name], self.state[name][where].shape)

    def stream(self, owner: object) -> int:
        """A number that no other owner has, for draws of its own."""
        if not any(each is owner for each in self._streams):
            self._streams.append(owner)
        return next(number for number, each in enumerate(self._streams, 1) if each is owner)

    def forget_streams(self) -> None:
        """Number the streams afresh, so that an agent's successor gets the same numbers."""
        self._streams.clear()

    def uniforms(self, stream: int, tables: Integers) -> Doubles:
        """A number in [0, 1) for each seat at `tables`. The seed, game, seat and stream alone decide it."""
        key = keyed(self.tables.seeds[tables] ^ DRAWS, self.tables.game_indices[tables])
        bits = keyed(key[:, None], np.arange(self.tables.spec.players) + (stream << SEAT_BITS))
        return np.asarray((bits >> np.uint64(11)) * 2.0**-53)

    # The rest is for agents that read views and events.

    def listen(self, tables: Integers) -> None:
        """From the deal on, keep the events of the games at `tables`."""
        self.tables.records["kept"][tables] = True
        own = getattr(self.tables, "journal", None)  # as a live table has
        for table in tables.tolist():
            self.games[table] = Journal() if own is None else own, {}, {}

    def keep_up(self) -> None:
        """Before a step, empty the compiled journals that it could overfill."""
        if len(full := np.flatnonzero(self.tables.records["noted"] > JOURNAL_LENGTH // 2)):
            self._take_events(full.tolist())

    def _take_events(self, tables: list[int]) -> None:
        take_events({table: self.games[table][0] for table in tables}, self.tables.records)

    def events(self, rows: Integers) -> Iterable[list[Json]]:
        """What each seat has seen since it was last asked, or since its game began."""
        (tables, seats), kinds = (each.tolist() for each in split_rows(rows)), self.tables.spec.game.events
        self._take_events(tables)
        for table, seat in zip(tables, seats, strict=True):
            journal, _, told = self.games[table]
            yield journal.since(told, seat, kinds)

    def spec(self, row: int) -> Spec:
        spec: Spec = self.tables.spec_at(row >> SEAT_BITS)
        return spec

    def views(self, rows: Integers, masks: Masks) -> Iterable[Json]:
        tables, seats = split_rows(rows)
        specs = [self.tables.spec_at(table) for table in tables.tolist()]
        return write_views(specs, self.tables.records, tables, seats.tolist(), masks)

    def objects(self, row: int) -> dict[Any, Any]:
        """The row's game's state that is no numbers. It is taken back by living through the game again."""
        return self.games[row >> SEAT_BITS][1]

    def rng_factory(self, row: int) -> Callable[[], np.random.Generator]:
        """What makes the row's own generator, which the seed, the game and the seat decide."""
        seed, game = self.tables.seeds[row >> SEAT_BITS], self.tables.game_indices[row >> SEAT_BITS]
        return functools.partial(np.random.default_rng, [seed, game, row & SEAT_MASK])
