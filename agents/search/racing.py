"""Choosing a move by racing: deals come in doubling stages, and an action drops out once it is surely worse.

Most moves are plain after a hundred deals, which leaves the time for the close ones.
"""

import numpy as np

from trevite.agents.search.opponents import policy_at
from trevite.agents.search.rollouts import Horizon
from trevite.agents.search.sampling import wins_on_next_deals
from trevite.common.types import Doubles, Flags, Integers
from trevite.envs.chance.asking import MemorylessPolicy
from trevite.envs.chance.sampler import Chains, Positions, derived
from trevite.envs.engine.layout import players_in

STAGES = 7  # of doubling, from the first to all the samples
MIN_FIRST_DEALS = 32
# With more players left than this, a deal costs more and a move matters less, so it gets fewer deals.
CROWD = 12
CROWD_SAVES = 4
FIRST_CHAINS = 4
CROWDED_FIRST_CHAINS = 2  # where rollouts end with the round, and so cost less than the chains' burn-in
MAX_CHAINS = 16  # a position's chains are split in two at each stage, up to this many
SWEEPS = 8  # of burn-in, once no move is a surprise
THINNING = 2
CORRELATION = 2.0  # the variance of a mean over a chain's deals, over that for independent deals
DEALS_AT_ONCE = 8192
# Standard errors behind the leader at which an action drops out. The policy's own needs more, and many
# deals, since a few short chains may all have missed a kind of deal.
DROP = 2.5
DROP_THE_POLICYS = 6.0
SHARE_TO_DROP_THE_POLICYS = 1 / 8  # of the samples
# Standard errors by which another action must lead at the end. Noise alone would otherwise choose it.
LEAD_TO_DEVIATE = 0.5
UNSEEN_LOSS = 0.5  # of a position's value, on a kind of deal that has not come up yet


class _Tally:
    """Running sums of the wins of some positions, all of which have had `deals` deals."""

    def __init__(self, positions: int, actions: int) -> None:
        self.deals = 0
        self.sums = np.zeros((positions, actions))
        self.products = np.zeros((positions, actions, actions))

    def add(self, rows: Integers, wins: Doubles) -> None:
        """`wins` are of shape (rows, deals, actions)."""
        self.sums[rows] += wins.sum(axis=1)
        self.products[rows] += wins.transpose(0, 2, 1) @ wins

    def leads(self, rows: Integers, racing: Flags, allowance: float) -> tuple[Integers, Doubles]:
        """Each row's leader among the `racing` actions, and its lead over each action in standard errors.

        :param allowance: the size of an outcome that may not have come up yet, as a share of the value
        """
        means = self.sums[rows] / self.deals
        leaders = np.where(racing, means, -np.inf).argmax(axis=1)
        index = np.arange(len(rows))
        squares = np.einsum("paa->pa", self.products[rows]) / self.deals
        gaps = means[index, leaders, None] - means
        squared_gaps = squares[index, leaders, None] + squares - 2 * self.products[rows, leaders] / self.deals
        variances = CORRELATION * np.maximum(squared_gaps - gaps**2, 0) / self.deals
        unseen = allowance * means[index, leaders, None] / self.deals
        return leaders, gaps / np.sqrt(variances + unseen**2 + 1e-30)


def race(positions: Positions, policy: MemorylessPolicy, samples: int) -> Integers:
    """The best action at each position, found on about `samples` deals at most."""
    players = players_in(positions.observations)
    # Between the last two players a game is soon played out, and who moves first counts for much.
    guesses = (players > 2) & (positions.spec.game.prospects is not None)
    is_crowded = players > CROWD
    groups = [
        (~guesses, False, FIRST_CHAINS),
        (guesses & ~is_crowded, True, FIRST_CHAINS),
        (guesses & is_crowded, True, CROWDED_FIRST_CHAINS),
    ]
    actions = np.zeros(len(positions), np.int64)
    for rows, guessing, chains in groups:
        if rows.any():
            horizon = Horizon(guessing, ties_played_every=0)
            actions[rows] = _race(positions[rows], policy, samples, horizon, chains)
    return actions


def _race(
    positions: Positions, policy: MemorylessPolicy, samples: int, horizon: Horizon, first_chains: int
) -> Integers:
    """The positions go through the stages together, and each leaves when one action is left."""
    game = positions.spec.game
    allowance = 0.0 if game.add_luck else UNSEEN_LOSS
    usual = policy_at(policy, positions.observations, positions.masks).argmax(axis=1)
    chosen: Integers = usual.copy()
    racing = positions.masks > 0
    tally = _Tally(*racing.shape)

    rows = np.flatnonzero(racing.sum(axis=1) > 1)
    chains_each = MAX_CHAINS if game.replaced else first_chains  # a house rule may read what each one made up
    chains = (
        positions[rows.repeat(chains_each)]
        .afresh(np.tile(np.arange(chains_each), len(rows)))
        .chains(SWEEPS, must_weigh=False)
    )
    limits = np.where(players_in(positions.observations) > CROWD, samples // CROWD_SAVES, samples)
    first_deals = max(samples >> STAGES, MIN_FIRST_DEALS)
    while len(rows):
        stage = max(min(max(tally.deals, first_deals), samples - tally.deals) // chains_each, 1)
        _play_stage(chains, chains_each, rows, racing, stage, tally, policy, horizon)
        tally.deals += stage * chains_each

        leaders, leads = tally.leads(rows, racing[rows], allowance)
        is_usual = np.arange(racing.shape[1]) == usual[rows, None]
        usual_is_close = (racing[rows] & is_usual & (leads < LEAD_TO_DEVIATE)).any(axis=1)
        chosen[rows] = np.where(usual_is_close, usual[rows], leaders)
        stays_anyway = is_usual & (tally.deals < SHARE_TO_DROP_THE_POLICYS * samples)
        racing[rows] &= stays_anyway | (leads < np.where(is_usual, DROP_THE_POLICYS, DROP))

        goes_on = (racing[rows].sum(axis=1) > 1) & (tally.deals < limits[rows])
        rows = rows[goes_on]
        copies = 2 if chains_each < MAX_CHAINS and tally.deals > first_deals else 1
        chains = chains[np.flatnonzero(goes_on.repeat(chains_each)).repeat(copies)]
        chains = chains.with_keys(derived(chains.keys, np.arange(len(chains)) % copies))
        chains_each *= copies
    return chosen


def _play_stage(
    chains: Chains,
    chains_each: int,
    rows: Integers,
    racing: Flags,
    deals: int,
    tally: _Tally,
    policy: MemorylessPolicy,
    horizon: Horizon,
) -> None:
    """Add so many deals of each chain to the tally, a few at a time so that they stay in the cache."""
    block = min(deals, DEALS_AT_ONCE // chains_each)
    at_once = DEALS_AT_ONCE // (chains_each * block)
    for first in range(0, len(rows), at_once):
        some = rows[first : first + at_once]
        their_chains = chains[first * chains_each : (first + at_once) * chains_each]
        wanted = racing[some].repeat(chains_each, axis=0)
        for done in range(0, deals, block):
            wins = wins_on_next_deals(
                their_chains, policy, wanted, done, min(block, deals - done), THINNING, horizon
            )
            tally.add(some, wins.reshape(len(some), -1, racing.shape[1]))
