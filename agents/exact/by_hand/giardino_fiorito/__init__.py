"""Exact play in Giardino fiorito."""

import math

from trevite.agents.exact.by_hand.giardino_fiorito import induction, observations
from trevite.agents.exact.by_hand.giardino_fiorito.standings import COUNTS, PLACES
from trevite.agents.exact.by_hand.method import Method
from trevite.envs.spec import Spec


def _states(spec: Spec) -> int:
    lives = spec.players * spec.options["lives"]
    return math.prod(COUNTS) * sum(living * math.comb(lives, living) for living in range(2, spec.players + 1))


METHOD = Method(
    most_players=PLACES,
    solve=lambda spec: induction.play_backward(None, spec),
    best_response=induction.play_backward,
    play=observations.play,
    response_seconds=lambda spec: _states(spec) * 2.5e-6,
    solve_seconds=lambda spec: _states(spec) * 1.3e-6,
)
