"""A rollout: the learner's decisions, each linked to the same seat's next one."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trevite.agents.seats import split_rows
from trevite.common.compute.jit import kernel
from trevite.common.compute.threads import ThreadPool
from trevite.common.types import Doubles, Floats, Integers, Masks, Records
from trevite.envs.chance.rounds import Words, as_words
from trevite.envs.engine.layout import FAIR_SHARE, STANDING
from trevite.train.rollout.storage import NO_ROW, PENDING, TERMINAL, Blocks, Columns, Writer

__all__ = ["PENDING", "TERMINAL", "RowSizes", "SeatBuffer", "Targets"]


# A column's key in a checkpoint, where that is not its name.
STORED_AS = {
    "critic_inputs": "states",
    "seat_ids": "rows",
    "next_index": "following",
    "decision_counts": "counts",
    "control_variates": "luck",
}
NOT_STORED = ("fair_shares", "standings")  # the observations have them


class RowSizes(NamedTuple):
    """The widths of a buffer's columns."""

    observation: int
    actions: int
    critic_input: int = 0
    memory: int = 0
    position: int = 0  # a table's record, in 64-bit words


class Targets(NamedTuple):
    """What PPO learns from, with an entry for each row of the buffer."""

    advantages: Floats
    returns: Floats  # the critic's targets


class SeatBuffer:
    """Each seat's trajectory is a chain of rows, linked by `next_index`.

    A decision whose next step is still unknown is *pending*. It serves as a bootstrap, and stays for the next
    rollout. All the others are *complete*.

    Threads add rows as they come, so where a row lies is chance, except that it lies after the seat's earlier
    ones. The methods that list rows do so by step and table, and so give the same order on any threads.

    :param rollout: how many decisions it must hold
    :param players: the size of each table
    :param last_wins: whether the last player in wins, or loses
    """

    def __init__(self, rollout: int, players: Integers, sizes: RowSizes, last_wins: bool) -> None:
        seats = len(players), int(players.max())
        max_pending = seats[0] * seats[1]
        capacity = rollout + 2 * max_pending  # with those from the last rollout, and a last step too many
        self._players = players
        self._prize = 1.0 if last_wins else -1.0
        self._columns = _new_columns(capacity, sizes)
        self._memory = np.zeros((capacity, sizes.memory), np.float32)
        self._blocks = Blocks(*np.zeros((len(Blocks._fields), capacity), np.int64))
        self._row_count = np.zeros(1, np.int64)
        self._block_count = np.zeros(1, np.int64)
        self._kept_rows = 0  # pending ones from the last rollout, which come first
        self._latest_rows = np.full(seats, NO_ROW, np.int64)
        self._pending_copies = {
            name: np.empty_like(column[:max_pending]) for name, column in self._named_columns().items()
        }

    def writer(self, tables: slice, records: Records, critic_features: Integers) -> Writer:
        """What the kernels of `storage` take, to add the decisions at these tables, which are `records`."""
        return Writer(
            columns=self._columns,
            blocks=self._blocks,
            row_count=self._row_count,
            block_count=self._block_count,
            first_table=tables.start,
            tables=as_words(records),
            latest_rows=self._latest_rows[tables],
            players=self._players[tables],
            prize=self._prize,
            critic_features=critic_features,
        )

    # The columns. Each is a view of the rows in use.

    @property
    def size(self) -> int:
        """The number of rows in use."""
        return self._row_count.item()

    @property
    def observations(self) -> Floats:
        """(size, features)"""
        return self._columns.observations[: self.size]

    @property
    def masks(self) -> Masks:
        """(size, actions)"""
        return self._columns.masks[: self.size]

    @property
    def probabilities(self) -> Floats:
        """(size, actions): the behaviour policy's."""
        return self._columns.probabilities[: self.size]

    @property
    def critic_inputs(self) -> Floats:
        """(size, features), with no features if the critic reads the observation."""
        return self._columns.critic_inputs[: self.size]

    @property
    def positions(self) -> Words:
        """(size, words): the whole table before the decision, if it is kept. Only `new_rows` have it."""
        return self._columns.positions[: self.size]

    @property
    def memory(self) -> Floats:
        """(size, seat_memory): the agent's recurrent state before the decision."""
        return self._memory[: self.size]

    @property
    def actions(self) -> Integers:
        return self._columns.actions[: self.size]

    @property
    def members(self) -> Integers:
        """Which member of a mixture acted, or 0."""
        return self._columns.members[: self.size]

    @property
    def games(self) -> Integers:
        return self._columns.games[: self.size]

    @property
    def tables(self) -> Integers:
        return split_rows(self._columns.seat_ids[: self.size])[0]

    @property
    def seats(self) -> Integers:
        return split_rows(self._columns.seat_ids[: self.size])[1]

    @property
    def next_index(self) -> Integers:
        """The row of the same seat's next decision, or `PENDING` or `TERMINAL`."""
        return self._columns.next_index[: self.size]

    @property
    def decision_counts(self) -> Integers:
        """The seat's decisions in its game so far, with this one."""
        return self._columns.decision_counts[: self.size]

    # Lists of rows.

    def complete_rows(self) -> Integers:
        """The rows to learn from: all but the pending ones."""
        return self._rows_in_order(continued=True, pending=False)

    def all_rows(self) -> Integers:
        return self._rows_in_order(continued=True, pending=True)

    def new_rows(self) -> Integers:
        """Those of this rollout, pending or not: all but the ones that were kept from the last."""
        rows = self.all_rows()
        return rows[self._kept_rows :]

    def terminal_rows(self) -> Integers:
        """The last decision of each trajectory that has ended."""
        return self._rows_in_order(continued=False, pending=False)

    def _rows_in_order(self, continued: bool, pending: bool) -> Integers:
        blocks = self._blocks
        count = self._block_count.item()
        order = np.lexsort((blocks.first_tables[:count], blocks.steps[:count]))
        rows = np.empty(self.size, np.int64)
        listed = _list_rows(
            blocks.starts[order], blocks.stops[order], self.next_index, continued, pending, rows
        )
        return rows[:listed]

    def chunk_starts(self, length: int) -> Integers:
        """Where the BPTT chunks begin, if each trajectory's complete rows are split every `length`."""
        offsets = np.zeros(self.size, np.int64)
        _offsets_in_chunks(self.next_index, length, offsets)
        rows = self.complete_rows()
        starts: Integers = rows[offsets[rows] == 0]
        return starts

    def chunks(self, length: int, starts: Integers | None = None) -> Integers:
        """The rows of the chunks that begin at `starts`, or of all: (chunks, the longest), padded with -1."""
        starts = self.chunk_starts(length) if starts is None else starts
        lengths = np.empty(len(starts), np.int64)
        _follow_chunks(self.next_index, starts, length, lengths, np.empty((len(starts), 0), np.int64))
        rows = np.full((len(starts), lengths.max(initial=1)), NO_ROW)
        _follow_chunks(self.next_index, starts, length, lengths, rows)
        return rows

    # What is learnt from them.

    def gae(self, values: Floats, shaping: float, gamma: float, gae_lambda: float) -> Targets:
        """Generalised advantage estimation (Schulman and others, 2016), along each seat's own trajectory.

        Values, advantages and returns are in units of the fair share at that moment, which keeps all table
        sizes on one scale. A pending row gets an advantage of 0.

        :param values: the critic's, of every row: (size,)
        :param shaping: the weight of a potential that is added to the critic: the seat's part of the lives or
            cards. That is the same as shaping the rewards with it (Wiewiora, 2003).
        """
        columns = self._columns
        advantages, returns, scratch = np.zeros((3, self.size), np.float32)
        _gae(
            self.next_index,
            columns.outcomes,
            columns.control_variates,
            columns.fair_shares,
            columns.standings,
            values,
            shaping * self._prize,
            float(gamma),
            float(gae_lambda),
            scratch,
            Targets(advantages, returns),
        )
        return Targets(advantages, returns)

    def payoffs(self, rows: Integers) -> Doubles:
        """The results of these terminal rows, as the game paid them."""
        tables, _ = split_rows(self._columns.seat_ids[rows])
        players = self._players[tables]
        payoffs: Doubles = (self._columns.outcomes[rows] * players - self._prize) / (players - 1)
        return payoffs

    # From one rollout to the next.

    def clear(self) -> None:
        """Drop every row, the pending ones too."""
        self._latest_rows.fill(NO_ROW)
        self._truncate(0)

    def keep_pending(self) -> None:
        """Drop the complete rows."""
        finish = self.start_keeping_pending(ThreadPool(1))
        finish()

    def start_keeping_pending(self, thread_pool: ThreadPool) -> Callable[[], None]:
        """Let a helper thread begin `keep_pending` while the rows are in use. Call the result to end it."""
        is_pending = self._latest_rows != NO_ROW
        columns = self._named_columns()

        def copy_pending(*_: int) -> int:
            rows = self._latest_rows[is_pending]
            for name, column in columns.items():
                # With any other mode, `take` writes to a buffer first.
                column.take(rows, axis=0, out=self._pending_copies[name][: len(rows)], mode="clip")
            return len(rows)

        def finish() -> None:
            [count] = wait_for_copies()
            for name, column in columns.items():
                column[:count] = self._pending_copies[name][:count]
            self._latest_rows[is_pending] = np.arange(count)
            self._truncate(count)

        wait_for_copies = thread_pool.start(copy_pending, 1)
        return finish

    def _truncate(self, size: int) -> None:
        """Go on from the first so many rows, as one block that comes before every step."""
        self._row_count[0] = size
        self._kept_rows = size
        self._block_count[0] = 1
        self._blocks.steps[0] = -1
        self._blocks.first_tables[0] = 0
        self._blocks.starts[0] = 0
        self._blocks.stops[0] = size

    def state(self) -> dict[str, NDArray[Any]]:
        """The rows in use, by their keys in a checkpoint. They share the buffer's memory."""
        stored = {
            f"buffer.{STORED_AS.get(name, name)}": column[: self.size]
            for name, column in self._named_columns().items()
            if name not in NOT_STORED
        }
        return stored | {"buffer.latest": self._latest_rows}

    def restore(self, saved: Mapping[str, NDArray[Any]]) -> None:
        """Go on from a `state`. A column that an earlier release did not save stays as it is."""
        self._truncate(len(saved["buffer.actions"]))
        for key, values in self.state().items():
            if key in saved:
                values[...] = saved[key]
        self._columns.fair_shares[: self.size] = self.observations[:, FAIR_SHARE]
        self._columns.standings[: self.size] = self.observations[:, STANDING]

    def _named_columns(self) -> dict[str, NDArray[Any]]:
        """Those that a pending row takes into the next rollout, at their full length."""
        columns = self._columns._asdict() | {"memory": self._memory}
        del columns["positions"]
        return {name: column for name, column in columns.items() if column.size}


def _new_columns(capacity: int, sizes: RowSizes) -> Columns:
    def integers() -> Integers:
        return np.zeros(capacity, np.int64)

    def floats(*width: int) -> Floats:
        return np.zeros((capacity, *width), np.float32)

    return Columns(
        observations=floats(sizes.observation),
        masks=np.zeros((capacity, sizes.actions), np.int8),
        probabilities=floats(sizes.actions),
        critic_inputs=floats(sizes.critic_input),
        positions=np.zeros((capacity, sizes.position), np.uint64),
        actions=integers(),
        members=integers(),
        seat_ids=integers(),
        games=integers(),
        next_index=integers(),
        decision_counts=integers(),
        outcomes=floats(),
        control_variates=floats(),
        fair_shares=floats(),
        standings=floats(),
    )


@kernel
def _gae(
    next_index: Integers,
    outcomes: Floats,
    control_variates: Floats,
    fair_shares: Floats,
    standings: Floats,
    critic: Floats,
    shaping: float,
    gamma: float,
    gae_lambda: float,
    values: Floats,
    targets: Targets,
) -> None:
    """Generalised advantage estimation along the links. Every array has the shape (rows,).

    A row's next one lies after it, so one backward sweep does. It works in units of outcome:

        value     = (critic + shaping * standing) * fair share
        reward    = outcome - control variate
        advantage = reward + gamma * (next value + lambda * next advantage) - value

    A seat's standing, its part of the lives or cards, is the potential of the shaping, so the critic learns
    only what that leaves over. The critic, and the advantages and returns that are written, are in units of
    the fair share, which keeps a large table on the scale of a small one. `values` is a scratch buffer.

    Conditions are factors here, since a branch on them would be mispredicted all the time.
    """
    advantages = targets.advantages
    for row in range(len(next_index) - 1, -1, -1):
        values[row] = (critic[row] + np.float32(shaping) * standings[row]) * fair_shares[row]
        reward = outcomes[row] - control_variates[row]
        has_next = next_index[row] >= 0
        next_row = np.uint64(max(next_index[row], row))
        future = has_next * gamma * (values[next_row] + gae_lambda * advantages[next_row])
        advantages[row] = (next_index[row] != PENDING) * (reward + future - values[row])
    for row in range(len(next_index)):
        advantages[row] /= fair_shares[row]
        targets.returns[row] = critic[row] + advantages[row]


@kernel
def _list_rows(
    starts: Integers, stops: Integers, next_index: Integers, continued: bool, pending: bool, rows: Integers
) -> int:
    """List the terminal rows of these blocks, and as asked those that have a next one or are pending."""
    count = 0
    for block in range(len(starts)):
        for row in range(np.uint64(starts[block]), np.uint64(stops[block])):
            link = next_index[row]
            rows[np.uint64(count)] = row  # written over if it is not wanted, which saves a branch
            count += (link == TERMINAL) | (continued & (link >= 0)) | (pending & (link == PENDING))
    return count


@kernel
def _offsets_in_chunks(next_index: Integers, length: int, offsets: Integers) -> None:
    for row in range(len(next_index)):
        if next_index[row] >= 0:
            offsets[next_index[row]] = (offsets[row] + 1) % length


@kernel
def _follow_chunks(
    next_index: Integers, starts: Integers, max_length: int, lengths: Integers, rows: Integers
) -> None:
    """Measure each chunk, and list as many of its rows as `rows` has columns."""
    for chunk in range(len(starts)):
        row = starts[chunk]
        length = 0
        while length < max_length and row >= 0 and next_index[row] != PENDING:
            if length < rows.shape[1]:
                rows[chunk, length] = row
            row = next_index[row]
            length += 1
        lengths[chunk] = length
