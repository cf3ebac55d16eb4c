"""Which tables the exact methods reach, and which method takes each."""

from trevite.agents.exact.by_hand.method import Method
from trevite.agents.exact.forest import Forest
from trevite.agents.exact.tables import LEAST_MAX_STEPS, forest_of, plan_of, table_of
from trevite.common.errors import InputError
from trevite.envs.registry import part
from trevite.envs.spec import Spec

MINUTE_POSITIONS = 350_000_000  # what the general method grows in a minute. A game's own solver takes more.
CHEAP_TREES, CHEAP_SECONDS = 200_000, 1.5
MAX_SOLVE_SECONDS, SOLVE_SECONDS_A_POSITION = 300, 2e-7


def own_solver(spec: Spec) -> Method | None:
    """The solver that the game registered, if it takes this table."""
    method: Method | None = part(spec.game, "solver")
    fits = method and spec.players <= method.most_players and spec.rules.max_steps >= LEAST_MAX_STEPS
    return method if fits else None


def is_by_hand(spec: Spec) -> bool:
    """Whether this table is left to the game's own solver."""
    if not own_solver(spec):
        return False
    plan = plan_of(table_of(spec))
    return bool(plan.refusal) or plan.positions > MINUTE_POSITIONS


def is_solved_by_hand(spec: Spec) -> bool:
    method = own_solver(spec)
    return bool(method and (method.defines_solved(spec) or is_by_hand(spec)))


def method_of(spec: Spec) -> Forest | Method:
    """What takes this table."""
    found = "" if is_by_hand(spec) else forest_of(table_of(spec))
    if not isinstance(found, str):
        return found
    if method := own_solver(spec):
        return method
    raise InputError(found)


def why_not_exact(spec: Spec, grow: bool = False) -> str | None:
    """The reason that no method takes this table, or None. `grow` the forest, which may pass its estimate."""
    if own_solver(spec):
        return None
    plan = plan_of(table_of(spec))
    found = forest_of(table_of(spec)) if grow or plan.may_forget else plan.refusal
    return found if isinstance(found, str) else None


def why_not_solvable(spec: Spec, seconds: float = MAX_SOLVE_SECONDS) -> str | None:
    """The reason that this table cannot be solved in about `seconds`, or None."""
    if reason := why_not_exact(spec):
        return reason
    if (method := own_solver(spec)) and is_solved_by_hand(spec):
        needed = method.solve_seconds(spec)
    else:
        needed = plan_of(table_of(spec)).positions * SOLVE_SECONDS_A_POSITION
    if needed > min(seconds, MAX_SOLVE_SECONDS):
        return f"{spec} has too many lives or cards to solve in a few minutes"
    return None


def can_exploit(spec: Spec, *, values: bool = False) -> bool:
    """Whether `exploit` takes this table.

    :param values: and gives the value of each action there
    """
    if not spec.game.has_decisions:
        return not values
    return not (values and is_by_hand(spec)) and why_not_exact(spec) is None


def can_solve(spec: Spec, seconds: float = MAX_SOLVE_SECONDS) -> bool:
    """Whether `solve` takes this table, and needs no more than about `seconds` the first time."""
    return why_not_solvable(spec, seconds) is None


def is_cheap(spec: Spec) -> bool:
    """Whether `exploit` of a small network takes about a second, and at most a minute the first time."""
    if not spec.game.has_decisions:
        return True
    plan, method = plan_of(table_of(spec)), own_solver(spec)
    if method and is_by_hand(spec):
        return method.reply_seconds(spec) <= CHEAP_SECONDS
    return plan.trees <= CHEAP_TREES and plan.positions <= MINUTE_POSITIONS and can_exploit(spec)
