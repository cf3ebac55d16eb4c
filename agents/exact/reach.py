"""Which tables the exact methods reach. Every answer comes at once, before any work."""

from trevite.agents.exact.method import Method
from trevite.envs.registry import part
from trevite.envs.spec import Spec

LEAST_MAX_STEPS = 10_000  # the methods ignore truncation, whose chance is then far below rounding
CHEAP_SECONDS = 1.5
MOST_SOLVE_SECONDS = 300


def method_of(spec: Spec) -> Method:
    """For a table that `why_not_exact` has passed."""
    method: Method = part(spec.game, "solver")
    return method


def why_not_exact(spec: Spec) -> str | None:
    """The reason that no method takes this table, or None."""
    method = part(spec.game, "solver")
    if method is None:
        return f"{spec.game.title} has no exact method"
    if spec.players > method.most_players:
        return f"{spec.game.title} is exact with up to {method.most_players} players, not {spec.players}"
    if spec.rules.max_steps < LEAST_MAX_STEPS:
        return f"exact values are those of whole games, so max_steps must be at least {LEAST_MAX_STEPS:,}"
    return None


def why_not_solvable(spec: Spec, seconds: float = MOST_SOLVE_SECONDS) -> str | None:
    """The reason that this table cannot be solved in about `seconds`, or None."""
    if reason := why_not_exact(spec):
        return reason
    if method_of(spec).solve_seconds(spec) > min(seconds, MOST_SOLVE_SECONDS):
        return f"{spec} has too many lives to solve in a few minutes"
    return None


def can_exploit(spec: Spec) -> bool:
    """Whether `exploit` takes this table."""
    return not spec.game.has_decisions or why_not_exact(spec) is None


def can_solve(spec: Spec, seconds: float = MOST_SOLVE_SECONDS) -> bool:
    """Whether `solve` takes this table, and needs no more than about `seconds` the first time."""
    return why_not_solvable(spec, seconds) is None


def is_cheap(spec: Spec) -> bool:
    """Whether `exploit` of a small network takes about a second or less."""
    if not spec.game.has_decisions:
        return True
    return can_exploit(spec) and method_of(spec).reply_seconds(spec) <= CHEAP_SECONDS
