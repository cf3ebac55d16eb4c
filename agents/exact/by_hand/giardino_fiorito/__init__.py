"""Exact play in Giardino fiorito, by backward induction (induction.py) over its states (standings.py)."""

import math

from trevite.agents.exact.by_hand.giardino_fiorito import induction, observations
from trevite.agents.exact.by_hand.giardino_fiorito.standings import COUNTS, MAX_PLAYERS
from trevite.agents.exact.by_hand.method import Method
from trevite.envs.spec import Spec


def _states(spec: Spec) -> float:
    lives = spec.players * spec.options["lives"]
    standings = sum(living * math.comb(lives, living) for living in range(2, spec.players + 1))
    return float(math.prod(COUNTS) * standings)


METHOD = Method(
    most_players=MAX_PLAYERS,
    solve=lambda spec: induction.backward_induction(None, spec),
    play=observations.play,
    best_response=induction.backward_induction,
    solve_seconds=lambda spec: _states(spec) * 1.3e-6,
    response_seconds=lambda spec: _states(spec) * 2.5e-6,
)
