"""A narrower interval from the same number of deals, by the method of control variates.

Each deal is played a second time, with one opponent in every seat. There a seat's expected win is exactly the
fair share, so what it wins beyond that is the control variate: how good its cards were.
"""

import numpy as np

from trevite.arena.stats.intervals import Tally
from trevite.common.types import Doubles


class PairedTally:
    """An agent's results, less their regression on the control's."""

    def __init__(self, fair_share: float) -> None:
        self._fair_share = fair_share
        self._results = Tally()
        self._coefficient = 0.0
        self._bounds = (0.0, 1.0)

    def add(self, wins: Doubles, control_wins: Doubles) -> None:
        """Take the agent's and the control's shares of the same deals. The first call should bring many."""
        control_variates = control_wins - self._fair_share
        if not self._results.count:
            self._fit(wins, control_variates)
        self._results.add(wins - self._coefficient * control_variates)

    def _fit(self, wins: Doubles, control_variates: Doubles) -> None:
        if np.ptp(control_variates) > 1e-9:
            covariance = np.cov(wins, control_variates, bias=True)[0, 1]
            self._coefficient = covariance / control_variates.var()
        # A game that has not come up may be lost on the best deal, or won on the worst.
        corrections = self._coefficient * control_variates
        self._bounds = (-corrections.max(), 1 - corrections.min())

    @property
    def win_rate(self) -> float:
        return float(np.clip(self._results.mean, 0, 1))

    @property
    def variance(self) -> float:
        """Of one game's result."""
        return self._results.variance

    def interval(self) -> tuple[float, float]:
        """Gaffke's 95% interval for the win rate."""
        low, high = np.clip(self._results.interval(*self._bounds), 0, 1).tolist()
        return low, high
