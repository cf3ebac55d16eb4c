"""The test of exact values against seeded real play, which they must pass before they are used or stored.

Every seat plays at random in the ordinary engine, and one seat of each game is followed. If the best response
to random play has been worked out rightly, then:

- every position that comes up is one of its rows;
- its action values obey the Bellman equation. After an action, the value of the seat's next decision, or its
  result if there is none, is on average that action's value. The difference is the *residual*.

A game's residuals add up to the seat's result plus its regrets, less the best response's win rate, so their
mean compares the played rate with the exact one. Errors of opposite signs could cancel in it. So the
residuals are also summed apart, for each action and each feature of the observation at which it was played.
"""

import functools

import numpy as np
from threadpoolctl import threadpool_limits

from trevite.agents.exact.best_response import BestResponse
from trevite.agents.exact.refusals import NotExact
from trevite.agents.lookup import MISSING, Index, observation_keys
from trevite.common.progress import doing
from trevite.common.types import Doubles, Flags, Floats, Integers
from trevite.envs.engine.sampling import SEAT_BITS
from trevite.envs.spec import Spec
from trevite.envs.tables import Tables

GAMES = 1 << 15
SEED = 0
MAX_STEPS = 2_500  # in a game. Exact values ignore truncation, so games must be far shorter than `max_steps`
LOG_ODDS = 25  # a sum of residuals refuses right values with a chance of about exp(-LOG_ODDS)


def check_against_play(spec: Spec, response: BestResponse, forced_moves: bool = False) -> None:
    """Raise `NotExact` unless real games agree with `response`, the best response to uniform play.

    :param forced_moves: the values of rows with a single legal action are to be tested too
    """
    # On a busy machine, BLAS's threads would spend many times the check's own time in waiting for each other.
    with doing(f"Checking the exact values of {spec} against real play"), threadpool_limits(1, "blas"):
        residuals = _play(spec, response, forced_moves)
    if not residuals.are_chance():
        raise NotExact(f"real games of {spec} do not go as the exact methods work out from its rules")


def _play(spec: Spec, response: BestResponse, forced_moves: bool) -> "_Residuals":
    """Play seeded random games, and gather the Bellman residuals of the best response's action values."""
    rng = np.random.default_rng(SEED)
    index = Index(response.keys)
    tables = Tables([spec], GAMES, SEED, games=GAMES).begin_at(0)
    all_games = np.arange(GAMES)
    followed_seats = all_games % spec.players
    residuals = _Residuals(spec, start_value=float(response.win_by_position.mean()))
    payoffs = np.zeros(GAMES)
    all_actions = np.zeros((GAMES, 1), np.int64)
    for _ in range(MAX_STEPS):
        games = np.flatnonzero(~tables.records["over"])
        if not len(games):
            residuals.arrive(all_games, spec.win_share(payoffs))
            return residuals
        movers = tables.records["turn"][games]
        observations, masks = spec.gather(tables.records, games << SEAT_BITS | movers)
        rows = index.find(observation_keys(observations, masks))
        if (rows == MISSING).any():
            raise NotExact(f"real games of {spec} come to positions that the exact methods do not foresee")
        actions = (rng.random(masks.shape) * masks).argmax(axis=1)

        followed = np.flatnonzero(movers == followed_seats[games])
        if not forced_moves:
            followed = followed[masks[followed].sum(axis=1) > 1]
        action_values = response.action_values[rows[followed]]
        residuals.arrive(games[followed], functools.reduce(np.fmax, action_values.T))
        residuals.leave(games[followed], observations[followed], actions[followed], action_values)

        all_actions[games, 0] = actions
        tables.advance(all_actions, restart=False)
        payoffs[games] += tables.rewards[games, followed_seats[games]]
    raise NotExact(f"games of {spec} can last over {MAX_STEPS:,} steps, and exact values ignore max_steps")


class _Residuals:
    """Sums of the Bellman residuals of each game's followed seat."""

    def __init__(self, spec: Spec, start_value: float) -> None:
        actions = len(spec.moves)
        # By game, of the seat's last decision. Before the first it has no features.
        self._predictions = np.full(GAMES, start_value)
        self._actions = np.zeros(GAMES, np.int64)
        self._features: Flags = np.zeros((GAMES, spec.size), np.bool_)
        self._game_totals = np.zeros(GAMES)
        # By action and feature.
        self._sums = np.zeros((actions, spec.size))
        self._squares = np.zeros((actions, spec.size))

    def arrive(self, games: Integers, values: Doubles) -> None:
        """In these games the seat comes to a decision, or to a result, that has these values."""
        residuals = values - self._predictions[games]
        self._game_totals[games] += residuals
        by_action = np.zeros((len(self._sums), len(games)), np.float32)
        by_action[self._actions[games], np.arange(len(games))] = residuals
        features = self._features[games].astype(np.float32)
        self._sums += by_action @ features
        self._squares += by_action**2 @ features

    def leave(self, games: Integers, observations: Floats, actions: Integers, action_values: Doubles) -> None:
        """In these games the seat plays these actions."""
        self._predictions[games] = action_values[np.arange(len(games)), actions]
        self._actions[games] = actions
        self._features[games] = observations != 0

    def are_chance(self) -> bool:
        """Whether each sum lies within an empirical Bernstein bound for a martingale with bounded steps."""
        sums = np.append(self._sums, self._game_totals.sum())
        squares = np.append(self._squares, np.square(self._game_totals).sum())
        return bool((np.abs(sums) <= np.sqrt(2 * LOG_ODDS * squares) + 2 * LOG_ODDS).all())
