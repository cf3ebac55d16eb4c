"""The arrays of a rollout buffer, and the kernels with which the play loop fills them."""

from typing import NamedTuple

import numpy as np

from trevite.agents.play.compiled import DecisionRows, Hooks
from trevite.agents.play.loop import Step
from trevite.common.compute.jit import kernel, rule
from trevite.common.compute.primitives import copy, copy_floats, count_up, opaque
from trevite.common.types import Floats, Integers, Masks, Records
from trevite.envs.chance.rounds import Words
from trevite.envs.engine.layout import FAIR_SHARE, STANDING
from trevite.envs.engine.sampling import SEAT_BITS, SEAT_MASK

# In `next_index`, in place of a row.
PENDING = -1  # the seat has not decided again yet
TERMINAL = -2  # it never will: its game has ended

NO_ROW = -1


class Columns(NamedTuple):
    """Each array has a row for each decision."""

    observations: Floats  # (rows, size)
    masks: Masks  # (rows, actions)
    probabilities: Floats  # (rows, actions), as the agent gave them
    critic_inputs: Floats  # (rows, features), with no features if the critic reads the observation
    positions: Words  # (rows, words): the whole table before the decision, or no words if it is not kept
    actions: Integers
    members: Integers  # which member of a mixture acted
    seat_ids: Integers  # the table and the seat, see `split_rows`
    games: Integers
    next_index: Integers  # the row of the same seat's next decision, or `PENDING` or `TERMINAL`
    decision_counts: Integers  # the seat's decisions in this game, with this one
    outcomes: Floats  # in a terminal row, the seat's result. Elsewhere 0.
    control_variates: Floats  # summed over the steps until the seat's next decision
    fair_shares: Floats  # this and the next are features of the observation, kept apart to be quick to read
    standings: Floats


class Blocks(NamedTuple):
    """A block is the rows that one part of the tables has added in one step."""

    steps: Integers
    first_tables: Integers
    starts: Integers
    stops: Integers


class Writer(NamedTuple):
    """What one thread needs to add the decisions at a part of the tables to a buffer."""

    columns: Columns
    blocks: Blocks
    row_count: Integers  # (1,): this and the next are shared by all threads
    block_count: Integers  # (1,)
    first_table: int
    tables: Words  # (tables, words): the memory of those tables, which changes as they play
    latest_rows: Integers  # (tables, players): each seat's pending row, or `NO_ROW`
    players: Integers  # (tables,)
    prize: float  # for being the last one in: 1, or -1 where that seat loses
    critic_features: Integers  # the columns that the critic reads


@kernel
def add_decisions(writer: Writer, decisions: DecisionRows, critic_observations: Floats) -> int:
    """Append one step's decisions, link each seat's previous one to them, and return their first row."""
    columns = writer.columns
    count = len(decisions.rows)
    start = count_up(writer.row_count, count)
    if start + count > len(columns.actions):
        raise IndexError("the buffer holds one rollout, and is full")
    if count:
        block = count_up(writer.block_count, 1)
        writer.blocks.steps[block] = decisions.step_number
        writer.blocks.first_tables[block] = writer.first_table
        writer.blocks.starts[block] = start
        writer.blocks.stops[block] = start + count

    copy_floats(columns.observations[start:], 0, decisions.observations)
    copy(decisions.masks, columns.masks[start:])
    copy(decisions.probabilities, columns.probabilities[start:])
    all_move = decisions.actions.shape[1] > 1
    for index in range(np.uint64(count)):  # unsigned indices need no test for being negative
        row = np.uint64(start) + index
        table = np.uint64(decisions.rows[index] >> SEAT_BITS)
        seat = np.uint64(decisions.rows[index] & SEAT_MASK)
        columns.actions[row] = decisions.actions[table, seat * np.uint64(all_move)]
        columns.members[row] = 0
        columns.seat_ids[row] = decisions.rows[index] + (writer.first_table << SEAT_BITS)
        columns.games[row] = decisions.game_indices[table]
        columns.next_index[row] = PENDING
        columns.outcomes[row] = 0
        columns.control_variates[row] = 0
        columns.fair_shares[row] = decisions.observations[index, FAIR_SHARE]
        columns.standings[row] = decisions.observations[index, STANDING]
        for column in range(np.uint64(len(writer.critic_features))):
            feature = np.uint64(writer.critic_features[column])
            columns.critic_inputs[row, opaque(column)] = critic_observations[index, feature]
        for word in range(np.uint64(columns.positions.shape[1])):
            columns.positions[row, word] = writer.tables[table, word]

        previous = writer.latest_rows[table, seat]
        writer.latest_rows[table, seat] = row
        columns.decision_counts[row] = 1
        if previous != NO_ROW:
            columns.next_index[previous] = row
            columns.decision_counts[row] += columns.decision_counts[previous]
    return start


@kernel
def add_outcomes(writer: Writer, step: Step) -> None:
    """Book a step's control variates to the pending decisions, and end the trajectories that it has ended.

    An outcome is the seat's share of being the last one in, times the prize. That is its payoff, rescaled so
    as to mean the same at every table size.
    """
    columns = writer.columns
    latest_rows = writer.latest_rows
    for table in range(len(step.control_variates)):
        for seat in range(latest_rows.shape[1]):
            if latest_rows[table, seat] != NO_ROW:
                columns.control_variates[latest_rows[table, seat]] += step.control_variates[table, seat]

    for table in range(len(latest_rows)):
        for seat in range(latest_rows.shape[1]):
            has_ended = step.terminated[table, seat] | step.truncated[table]
            if has_ended and latest_rows[table, seat] != NO_ROW:
                row = latest_rows[table, seat]
                players = writer.players[table]
                columns.outcomes[row] = (step.rewards[table, seat] * (players - 1) + writer.prize) / players
                columns.next_index[row] = TERMINAL
                latest_rows[table, seat] = NO_ROW


@rule
def _on_decisions(writer: Writer, decisions: DecisionRows) -> None:
    add_decisions(writer, decisions, decisions.observations)


@rule
def _on_step(writer: Writer, step: Step, records: Records) -> bool:
    add_outcomes(writer, step)
    return False


#: For the compiled loop, where the buffer and the critic take what the agent has observed.
HOOKS = Hooks(_on_decisions, _on_step)
