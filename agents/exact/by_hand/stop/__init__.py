"""Exact play in Stop: a round is a small game (round.py), played backward over the lives (standings.py)."""

from trevite.agents.exact.by_hand.method import Method
from trevite.agents.exact.by_hand.stop import best_response, equilibrium, observations
from trevite.agents.exact.by_hand.stop.round import MAX_PLAYERS
from trevite.envs.spec import Spec


def _size(spec: Spec) -> float:
    """The ways for the lives to stand, times the deals, times the ways to call."""
    return float((2 * spec.options["ranks"] * spec.options["lives"]) ** spec.players)


def _defines_solved(spec: Spec) -> bool:
    """With more than two players CFR magnifies rounding. With two, there is one case in which moves tie."""
    return spec.players > 2 or (spec.options["ties"] == "first_loses" and spec.options["ranks"] == 10)


def _has_one_round(spec: Spec) -> bool:
    return spec.players == 2 and spec.options["lives"] == 1 and spec.options["ties"] == "first_loses"


METHOD = Method(
    most_players=MAX_PLAYERS,
    solve=equilibrium.solve,
    play=observations.play,
    action_values=best_response.action_values,
    solve_seconds=lambda spec: _size(spec) * 6e-7,
    response_seconds=lambda spec: _size(spec) * 4e-8,
    defines_solved=_defines_solved,
    one_move=_has_one_round,
)
