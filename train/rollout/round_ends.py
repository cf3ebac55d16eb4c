"""Where each of two actions would have led, on the deal that was played. It runs the search's rollouts."""

from typing import NamedTuple

import numpy as np

from trevite.agents.search.opponents import memoryless_policy
from trevite.agents.search.rollouts import finish_rounds
from trevite.common.compute.threads import ThreadPool
from trevite.common.types import Flags, Floats, Integers
from trevite.envs.chance.sampler import derived
from trevite.envs.engine.sampling import SEAT_BITS
from trevite.train.rollout.collector import RolloutCollector

PART_ROWS = 2048  # that one thread plays out at a time
MOVE_STREAM = 0x626F7468  # any number: it sets the random numbers of the moves apart from those of the cards


class RoundEnds(NamedTuple):
    """Each array has two rows for each decision: after action 0, and after action 1."""

    outcomes: Floats  # as a buffer has them: 0 while the seat plays on
    goes_on: Flags
    observations: Floats  # the seat's, after the next deal
    critic_inputs: Floats


def round_ends(collector: RolloutCollector, rows: Integers) -> RoundEnds:
    """Play both actions of the buffer's `rows` until the next shuffle, with the learner in every seat.

    The two meet the same cards and the same random numbers.
    """
    config = collector.config
    spec = config.spec
    policy = memoryless_policy(collector.agent, spec)
    observed = spec.observed(config.observation, config.slots)
    critic_observed, critic_features = config.critic_input
    ends = RoundEnds(
        outcomes=np.empty(2 * len(rows), np.float32),
        goes_on=np.empty(2 * len(rows), np.bool_),
        observations=np.empty((2 * len(rows), observed.size), np.float32),
        critic_inputs=np.empty((2 * len(rows), len(critic_features)), np.float32),
    )

    def play_part(part: int, thread: int) -> None:
        twice = rows[part * PART_ROWS : (part + 1) * PART_ROWS].repeat(2)
        tables = collector.buffer.positions.take(twice, axis=0).view(collector.tables.records.dtype)[:, 0]
        indices = np.arange(len(tables))
        seats = tables["turn"].astype(np.int64)
        streams = derived(derived(tables["rng"], MOVE_STREAM), tables["steps"])
        actions = indices % 2
        rollouts = finish_rounds(spec, policy, tables, seats, actions, streams)

        within = slice(2 * part * PART_ROWS, 2 * (part + 1) * PART_ROWS)
        # Where the last player in loses, an outcome is minus the loss.
        ends.outcomes[within] = rollouts["wins"] - (rollouts["finished"] & (not spec.game.last_wins))
        ends.goes_on[within] = ~rollouts["finished"]
        observers = indices << SEAT_BITS | seats
        observations, _ = observed.gather(tables, observers)
        ends.observations[within] = observations
        if critic_observed != observed:
            observations, _ = critic_observed.gather(tables, observers)
        ends.critic_inputs[within] = observations.take(critic_features, axis=1)

    thread_pool = collector.thread_pool if policy.thread_safe else ThreadPool(1)
    thread_pool.run(play_part, -(-len(rows) // PART_ROWS))
    return ends
