"""Which tables the exact methods reach. Every answer comes at once, before any work."""

from trevite.agents.exact import giardino_fiorito, salta_cavallo, stop
from trevite.agents.exact.method import Method
from trevite.envs.spec import Spec

METHODS: dict[str, Method] = {
    "stop-v0": stop.METHOD,
    "giardino_fiorito-v0": giardino_fiorito.METHOD,
    "salta_cavallo-v0": salta_cavallo.METHOD,
}
LEAST_MAX_STEPS = 10_000  # the methods ignore truncation; a game this long has a chance below 1e-100
CHEAP_SECONDS = 1.5
MOST_SOLVE_SECONDS = 600


def why_not_exact(spec: Spec) -> str | None:
    """The reason that there is no exact best reply at this table, or None."""
    method = METHODS.get(spec.game.id)
    if method is None:
        return f"{spec.game.title} has no exact method"
    if spec.players > method.most_players:
        return f"{spec.game.title} is exact with up to {method.most_players} players, not {spec.players}"
    if spec.rules.max_steps < LEAST_MAX_STEPS:
        return f"exact values are those of whole games, so max_steps must be at least {LEAST_MAX_STEPS:,}"
    return None


def why_not_solvable(spec: Spec) -> str | None:
    """The reason that this table has no solution, or None."""
    if reason := why_not_exact(spec):
        return reason
    if METHODS[spec.game.id].solve_seconds(spec) > MOST_SOLVE_SECONDS:
        return (
            f"{spec} would take over {MOST_SOLVE_SECONDS // 60} minutes to solve, and fewer lives would not"
        )
    return None


def can_exploit(spec: Spec) -> bool:
    """Whether `exploit` takes this table."""
    return why_not_exact(spec) is None


def can_solve(spec: Spec) -> bool:
    """Whether `solve` takes this table."""
    return why_not_solvable(spec) is None


def is_cheap(spec: Spec) -> bool:
    """Whether `exploit` of a small network takes about a second or less."""
    return can_exploit(spec) and METHODS[spec.game.id].reply_seconds(spec) <= CHEAP_SECONDS
