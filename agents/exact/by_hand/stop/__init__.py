"""Exact play in Stop, round by round over the standings."""

from trevite.agents.exact.by_hand.method import Method
from trevite.agents.exact.by_hand.stop import equilibrium, observations, reply
from trevite.agents.exact.by_hand.stop.round import POSITIONS
from trevite.envs.spec import Spec


def _deals(spec: Spec) -> int:
    """Ways for the lives to stand, times deals, times ways to call."""
    return int((2 * spec.options["ranks"] * spec.options["lives"]) ** spec.players)


METHOD = Method(
    most_players=POSITIONS,
    solve=equilibrium.solve,
    best_reply=reply.best_reply,
    play=observations.play,
    # The general method ends at another equilibrium there, if only at one exact tie.
    defines_solved=lambda spec: (
        spec.players > 2 or (spec.options["ties"], spec.options["ranks"]) == ("first_loses", 10)
    ),
    one_move=lambda spec: (
        (spec.players, spec.options["lives"], spec.options["ties"]) == (2, 1, "first_loses")
    ),
    reply_seconds=lambda spec: _deals(spec) * 4e-8,
    solve_seconds=lambda spec: _deals(spec) * 6e-7,
)
