"""Monte Carlo action values on a fixed number of deals, with the standard errors of their differences."""

from typing import NamedTuple

import numpy as np

from trevite.agents.search.rollouts import Horizon, wins_after_actions
from trevite.common.compute.threads import ThreadPool
from trevite.common.progress import Count
from trevite.common.types import Doubles, Flags
from trevite.envs.chance.asking import MemorylessPolicy
from trevite.envs.chance.rounds import as_words
from trevite.envs.chance.sampler import Chains, Positions, derived

BATCHES = 16  # the fewest runs of deals whose means are compared, for the error of a correlated sample
SHORT_BATCH = 16  # deals
DEALS_A_CHAIN = 1024  # a position gets another chain for each so many deals, to share among the threads
MAX_CHAINS = 64
THINNING = 2  # a proposal costs far less than a rollout
MAX_BLOCK = 1024  # deals that a chain gives at a time
# Deals that one thread works on at a time. Python's cost is hidden only by many rollouts at once.
COMPILED_PART = 4096
PYTHON_PART = 32_768
PARTS_AT_ONCE = 32
ROLLOUTS = 7  # the stream of a chain's key that decides them


class ActionValues(NamedTuple):
    """For some positions. The arrays have NaN for an action that was not valued."""

    #: (positions, actions): the win rate after each action
    values: Doubles
    #: (positions, actions, actions): the standard error of the difference between two actions' values
    errors: Doubles
    #: (positions, 2, actions): the values by the first half of the deals, and by the second
    halves: Doubles


def sample_values(
    positions: Positions,
    policy: MemorylessPolicy,
    wanted: Flags,
    samples: int,
    horizon: Horizon,
    thread_pool: ThreadPool,
    count: Count = lambda _: None,
) -> ActionValues:
    """Value the `wanted` actions (positions, actions) on at least `samples` deals for each position.

    A position's values depend on its key alone: not on the threads, nor on the other positions.

    :param count: is told of each number of positions that are done
    """
    chains = _chains_for(positions, samples)
    batches = max(chains, BATCHES)
    deals = -(-samples // batches) * batches // chains  # of each chain
    part_size = COMPILED_PART if policy.compiled(0) else PYTHON_PART
    chains_a_part = max(1, part_size // min(deals, MAX_BLOCK))
    at_once = max(1, PARTS_AT_ONCE * part_size // (chains * deals))

    actions = wanted.shape[1]
    halves = np.empty((len(positions), 2, actions))
    errors = np.empty((len(positions), actions, actions))
    for first in range(0, len(positions), at_once):
        some = slice(first, first + at_once)
        job = _Job(positions[some], wanted[some], chains, policy, horizon, thread_pool)
        wins = job.wins(deals, chains_a_part).reshape(-1, chains * deals, actions)
        halves[some] = wins.reshape(len(wins), 2, -1, actions).mean(axis=2)
        errors[some] = _errors(wins, batches, has_rare_wins=positions.spec.game.add_luck is None)
        count(len(wins))
    halves = np.where(wanted[:, None], halves, np.nan)
    errors[~(wanted[:, :, None] & wanted[:, None, :])] = np.nan
    return ActionValues(halves.mean(axis=1), errors, halves)


def _chains_for(positions: Positions, samples: int) -> int:
    """A power of two, for each position."""
    chains = min(max(samples // DEALS_A_CHAIN, 1), MAX_CHAINS)
    if positions.from_views and positions.spec.game.replaced:
        # A chain keeps what its first deal made up beyond the view, such as the suit of the seat's own card.
        # A house rule may read that, so it takes many chains to average over it.
        chains = max(BATCHES * chains, min(samples, MAX_CHAINS))
    return 1 << (chains.bit_length() - 1)


class _Job:
    """Several chains for each of some positions, shared out among the threads."""

    def __init__(
        self,
        positions: Positions,
        wanted: Flags,
        chains: int,
        policy: MemorylessPolicy,
        horizon: Horizon,
        thread_pool: ThreadPool,
    ) -> None:
        position_of, number = np.divmod(np.arange(len(positions) * chains), chains)
        self._starts = positions[position_of].afresh(number)
        self._wanted = wanted[position_of]
        self._chains_each = chains
        self._policy = policy
        self._horizon = horizon
        self._thread_pool = thread_pool

    def wins(self, deals: int, chains_a_part: int) -> Doubles:
        """Of shape (chains, deals, actions)."""
        total = len(self._starts)
        chains_a_part = min(chains_a_part, -(-total // self._thread_pool.threads_for(total)))
        parts = [slice(first, first + chains_a_part) for first in range(0, total, chains_a_part)]
        burnt_in = self._thread_pool.run(lambda part, _: self._burn_in(parts[part]), len(parts))
        chains = self._without_the_stuck(Chains.joined(burnt_in))
        wins = np.empty((total, deals, self._wanted.shape[1]))

        def roll_out(part: int, thread: int) -> None:
            within = parts[part]
            for first in range(0, deals, MAX_BLOCK):
                block = min(MAX_BLOCK, deals - first)
                wins[within, first : first + block] = wins_on_next_deals(
                    chains[within], self._policy, self._wanted[within], first, block, THINNING, self._horizon
                )

        self._thread_pool.run(roll_out, len(parts))
        return wins

    def _burn_in(self, within: slice) -> Chains:
        chains = self._starts[within].chains()
        chains.draw(self._policy, 1)
        return chains

    def _without_the_stuck(self, chains: Chains) -> Chains:
        """A chain that needs more slips than another of its position goes on from where that one stands."""
        slips = chains.slips.reshape(-1, self._chains_each)
        is_stuck = (slips > slips.min(axis=1, keepdims=True)).ravel()
        if not is_stuck.any():
            return chains
        best = np.arange(len(slips)) * self._chains_each + slips.argmin(axis=1)
        words = as_words(chains.records)
        words[is_stuck] = words[best.repeat(self._chains_each)[is_stuck]]
        return chains.with_keys(derived(chains.keys, is_stuck))


def wins_on_next_deals(
    chains: Chains,
    policy: MemorylessPolicy,
    wanted: Flags,
    first: int,
    deals: int,
    thinning: int,
    horizon: Horizon,
) -> Doubles:
    """Draw so many deals, numbered from `first`, and play each wanted action: (chains, deals, actions)."""
    tables = chains.draw(policy, deals, thinning)
    keys = derived(derived(chains.keys, ROLLOUTS)[:, None], np.arange(first, first + deals))
    return wins_after_actions(chains.spec, policy, tables, keys, chains.seats, wanted, horizon)


def _variances_of_differences(wins: Doubles) -> Doubles:
    """From wins (positions, samples, actions), the variance of each difference's mean, if independent."""
    samples = wins.shape[1]
    centred = wins - wins.mean(axis=1, keepdims=True)
    covariances = centred.transpose(0, 2, 1) @ centred / (samples * (samples - 1))
    variances = np.einsum("paa->pa", covariances)
    return np.asarray(variances[:, :, None] + variances[:, None, :] - 2 * covariances).clip(0)


def _errors(wins: Doubles, batches: int, has_rare_wins: bool) -> Doubles:
    """By the method of batch means: the largest estimate from long batches, short ones and single deals.

    Long batches catch a slow walk, but there are few of them, so their estimate is often too low by chance.

    :param has_rare_wins: whole wins decide the differences. One that has not come up may yet, so no error
        is below one win in all the deals.
    """
    positions, samples, actions = wins.shape
    variances = _variances_of_differences(wins.reshape(positions, batches, -1, actions).mean(axis=2))
    variances = np.maximum(variances, _variances_of_differences(wins))
    if samples // SHORT_BATCH > batches:
        short_batches = wins.reshape(positions, -1, SHORT_BATCH, actions).mean(axis=2)
        variances = np.maximum(variances, _variances_of_differences(short_batches))
    return np.asarray(np.sqrt(variances + has_rare_wins * (1 - np.eye(actions)) / samples**2))
