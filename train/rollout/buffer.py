"""The learner's decisions, each linked to the same seat's next one."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from trevite.common.compute.jit import kernel
from trevite.common.compute.primitives import copy, copy_floats, count_up, opaque
from trevite.common.compute.threads import ThreadPool
from trevite.common.types import Doubles, Flags, Floats, Integers, Masks
from trevite.envs.engine.layout import FAIR_SHARE, STANDING
from trevite.envs.engine.sampling import SEAT_BITS, SEAT_MASK

OPEN, LAST = -1, -2  # in `following`: the seat has not decided again yet; it never will
NONE = -1


class Arrays(NamedTuple):
    """Of a buffer. All but the last two have a row for each decision."""

    observations: Floats
    masks: Masks
    probabilities: Floats
    states: Floats  # what the critic reads, if it has its own input
    actions: Integers
    rows: Integers  # the table and the seat, as a seating names them
    games: Integers
    following: Integers
    counts: Integers  # of the seat's decisions so far
    outcomes: Floats
    luck: Floats  # of the cards until the next decision
    standings: Floats  # two features of the observation: the fair share, and the seat's standing
    runs: Integers  # of rows that came together: their step, first table, first row, and the row after
    used: Integers  # how many rows, and how many runs


@kernel
def add_rows(
    own: Arrays,
    latest: Integers,
    step: int,
    first_table: int,
    games: Integers,
    asked: Any,
    states: Floats,
    state_columns: Integers,
) -> int:
    """From any thread, one step's decisions at the tables from `first_table` on. It returns their first row.

    :param games: at those tables
    :param asked: observations, masks, probabilities, actions, and the rows of those tables' own seating
    """
    seen, masks, probabilities, actions, rows = asked
    first = count_up(own.used, len(rows))
    if first + len(rows) > len(own.rows):
        raise IndexError("the buffer holds one rollout, and is full")
    if len(rows):
        run = own.runs[count_up(own.used[1:], 1)]
        run[0], run[1], run[2], run[3] = step, first_table, first, first + len(rows)
    copy_floats(own.observations[first:], 0, seen)
    copy(masks, own.masks[first:])
    copy(probabilities, own.probabilities[first:])
    copy(actions, own.actions[first:])
    for place in range(np.uint64(len(rows))):
        row, name = np.uint64(first) + place, rows[place] + (first_table << SEAT_BITS)
        table, seat = np.uint64(name >> SEAT_BITS), np.uint64(name & SEAT_MASK)
        own.rows[row], own.games[row] = name, games[np.uint64(rows[place] >> SEAT_BITS)]
        own.standings[row, 0], own.standings[row, 1] = seen[place, FAIR_SHARE], seen[place, STANDING]
        for column in range(np.uint64(len(state_columns))):
            own.states[row, opaque(column)] = states[place, np.uint64(state_columns[column])]
        own.outcomes[row], own.luck[row], own.counts[row], before = 0, 0, 1, latest[table, seat]
        if before != NONE:
            own.following[before], own.counts[row] = row, own.counts[before] + 1
        latest[table, seat], own.following[row] = row, OPEN
    return first


@kernel
def close_rows(
    latest: Integers,
    ended: Any,
    rewards: Floats,
    players: Integers,
    sign: float,
    following: Integers,
    outcomes: Floats,
) -> None:
    terminated, truncated = ended
    for table in range(len(latest)):
        for seat in range(latest.shape[1]):
            if terminated[table, seat] | truncated[table] and latest[table, seat] != NONE:
                row = latest[table, seat]
                following[row], latest[table, seat] = LAST, NONE
                outcomes[row] = (rewards[table, seat] * (players[table] - 1) + sign) / players[table]


@kernel
def _gae(columns: Any, critic: Floats, shaping: float, gamma: float, decay: float, out: Floats) -> None:
    following, standings, outcomes, luck = columns
    advantages, returns, values = out[0], out[1], out[2]
    for row in range(len(following) - 1, -1, -1):
        values[row] = (critic[row] + np.float32(shaping) * standings[row, 1]) * standings[row, 0]
        after = np.uint64(max(following[row], row))  # a branch here would be guessed wrong all the time
        onward = (following[row] >= 0) * gamma * (values[after] + decay * advantages[after])
        advantages[row] = (following[row] != OPEN) * (outcomes[row] - luck[row] + onward - values[row])
    for row in range(len(following)):
        advantages[row] /= standings[row, 0]
        returns[row] = critic[row] + advantages[row]


@kernel
def _list_rows(runs: Integers, following: Integers, followed: bool, still_open: bool, rows: Integers) -> int:
    found = 0
    for run in range(len(runs)):
        for row in range(np.uint64(runs[run, 2]), np.uint64(runs[run, 3])):
            rows[np.uint64(found)], after = row, following[row]
            found += (after == LAST) | (followed & (after >= 0)) | (still_open & (after == OPEN))
    return found


@kernel
def credit(latest: Integers, amounts: Doubles, rewards: Floats) -> None:
    for table in range(len(latest)):
        for seat in range(latest.shape[1]):
            if latest[table, seat] != NONE:
                rewards[latest[table, seat]] += amounts[table, seat]


@kernel
def _number_steps(following: Integers, longest: int, steps: Integers) -> None:
    for row in range(len(following)):
        if following[row] >= 0:
            steps[following[row]] = (steps[row] + 1) % longest


@kernel
def _follow(following: Integers, firsts: Integers, longest: int, lengths: Integers, rows: Integers) -> None:
    """Measure each stretch, and list as many of its rows as there is room for."""
    for stretch in range(len(firsts)):
        row, length = firsts[stretch], 0
        while length < longest and row >= 0 and following[row] != OPEN:
            if length < rows.shape[1]:
                rows[stretch, length] = row
            row, length = following[row], length + 1
        lengths[stretch] = length


class SeatBuffer:
    """A rollout. A decision whose next step is still unknown serves as a bootstrap, and waits for it.

    An outcome is the seat's share of being the last one in: positive where that wins, negative where it
    loses. That is the payoff rescaled, and means the same at every table size.

    Threads add rows as they come, so where a row lies is chance, but for lying after the seat's earlier ones.
    Whatever lists rows does so by step and table.

    :param widths: of the observations, of the masks, and of any further columns of floats
    """

    def __init__(
        self, rollout: int, tables: int, players: int, widths: Mapping[str, int], sign: float
    ) -> None:
        room = rollout + 2 * tables * players
        widths = {"states": 0, "probabilities": widths["masks"], "standings": 2, **widths}
        own: dict[str, Any] = {name: np.zeros((room, width), np.float32) for name, width in widths.items()}
        own |= {name: np.zeros(room, np.float32) for name in ("outcomes", "luck")}
        own |= {
            name: np.zeros(room, np.int64) for name in ("actions", "rows", "games", "following", "counts")
        }
        own["masks"] = np.zeros(own["masks"].shape, np.int8)
        self.columns: dict[str, Any] = {name: values for name, values in own.items() if values.size}
        own |= {"runs": np.zeros((room, 4), np.int64), "used": np.zeros(2, np.int64)}
        self.arrays, self.sign = Arrays(*(own[name] for name in Arrays._fields)), sign
        self.following, self.outcomes = self.arrays.following, self.arrays.outcomes
        self._aside = {
            name: np.empty_like(values[: tables * players]) for name, values in self.columns.items()
        }
        self.latest = np.full((tables, players), NONE, np.int64)  # each seat's open decision

    def __getitem__(self, name: str) -> Any:
        return self.columns[name][: self.size]

    @property
    def size(self) -> int:
        return int(self.arrays.used[0])

    def add_luck(self, tables: slice, luck: Doubles) -> None:
        """Book one step's luck, by table and seat, to the open decisions."""
        credit(self.latest[tables], luck, self.columns["luck"])

    def close(self, tables: slice, ended: tuple[Flags, Flags], rewards: Floats, players: Integers) -> None:
        """End the trajectories that a step has terminated, by seat, or truncated, by table."""
        close_rows(self.latest[tables], ended, rewards, players, self.sign, self.following, self.outcomes)

    def targets(
        self, critic: Floats, shaping: float, gamma: float, gae_lambda: float
    ) -> tuple[Floats, Floats]:
        """Each decision's advantage and the critic's target, in units of the fair share at that moment.

        Adding a potential to the critic is the same as shaping the rewards with it (Wiewiora, 2003). The
        potential is the seat's part of the lives or cards. The unit keeps all table sizes on one scale.
        """
        columns = tuple(self[name] for name in ("following", "standings", "outcomes", "luck"))
        found = np.zeros((3, self.size), np.float32)
        _gae(columns, critic, shaping * self.sign, float(gamma), float(gae_lambda), found)
        return found[0], found[1]

    def payoffs(self, rows: Integers, players: Integers) -> Doubles:
        """The outcomes of these last decisions as the game paid them. `players` is each table's size."""
        sizes = players[self["rows"][rows] >> SEAT_BITS]
        payoffs: Doubles = (self.outcomes[rows] * sizes - self.sign) / (sizes - 1)
        return payoffs

    def complete(self) -> Integers:
        """The rows to learn from."""
        return self.in_order(still_open=False)

    def in_order(self, followed: bool = True, still_open: bool = True) -> Integers:
        runs, rows = self.arrays.runs[: self.arrays.used[1]], np.empty(self.size, np.int64)
        runs = runs[np.lexsort((runs[:, 1], runs[:, 0]))]
        return rows[: _list_rows(runs, self.following, followed, still_open, rows)]

    def first_rows(self, longest: int) -> Integers:
        """Where the stretches begin, when each trajectory's complete rows are cut into ones of `longest`."""
        following, steps = self["following"], np.zeros(self.size, np.int64)
        _number_steps(following, longest, steps)
        rows = self.complete()
        firsts: Integers = rows[steps[rows] == 0]
        return firsts

    def stretches(self, longest: int, firsts: Integers | None = None) -> Integers:
        """The rows of those that begin at `firsts`, or of all: a line for each, padded with -1."""
        firsts = self.first_rows(longest) if firsts is None else firsts
        lengths = np.empty(len(firsts), np.int64)
        _follow(self.following, firsts, longest, lengths, np.empty((len(firsts), 0), np.int64))
        rows = np.full((len(firsts), lengths.max(initial=1)), NONE)
        _follow(self.following, firsts, longest, lengths, rows)
        return rows

    def keep_open(self) -> None:
        """Drop all but the open decisions."""
        self.set_open_aside(ThreadPool(1))()

    def set_open_aside(self, thread_pool: ThreadPool) -> Callable[[], None]:
        """Let a helper begin on `keep_open` while the rows are still in use. Calling the result ends it."""
        waiting = self.latest != NONE

        def set_aside(*_: int) -> int:
            rows = self.latest[waiting]
            for name, values in self.columns.items():
                values.take(rows, axis=0, out=self._aside[name][: len(rows)], mode="clip")
            return len(rows)

        def keep() -> None:
            [count] = copied()
            for name, values in self.columns.items():
                values[:count] = self._aside[name][:count]
            self.latest[waiting] = np.arange(count)
            self.hold(count)

        copied = thread_pool.start(set_aside, 1)
        return keep

    def hold(self, rows: int) -> None:
        """Go on from the first so many rows, as they stand."""
        self.arrays.used[:], self.arrays.runs[0] = (rows, 1), (-1, 0, 0, rows)
