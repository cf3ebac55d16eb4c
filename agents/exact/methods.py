"""Which tables the exact methods reach, and which takes each: the general one, or a game's own solver."""

import contextlib
from collections.abc import Callable, Iterator

from trevite.agents.exact.building.tables import (
    MIN_MAX_STEPS,
    CheckedGraph,
    canonical,
    graph_of,
    survey_of,
)
from trevite.agents.exact.by_hand.method import Method
from trevite.agents.exact.cache import CacheFile, once_per_table
from trevite.agents.exact.checking import check_against_play
from trevite.agents.exact.graph import uniform_policy
from trevite.agents.exact.refusals import NotExact, TooLarge, reason_against
from trevite.common.compute.cache import fingerprint
from trevite.common.errors import InputError
from trevite.envs.registry import part
from trevite.envs.spec import SMALL_TABLE, Spec

POSITIONS_A_MINUTE = 350_000_000  # that the general method builds. A game's own solver takes larger tables.
CHEAP_SUBGAMES = 200_000
CHEAP_SECONDS = 1.5
MAX_SOLVE_SECONDS = 300
SOLVE_SECONDS_A_POSITION = 2e-7


# A game's own solver.


def registered_solver(spec: Spec) -> Method | None:
    """The solver that the game registered, if it takes this table."""
    solver: Method | None = part(spec.game, "solver")
    fits = solver and spec.players <= solver.most_players and spec.rules.max_steps >= MIN_MAX_STEPS
    return solver if fits else None


def own_solver(spec: Spec) -> Method | None:
    """The same, unless its action values disagree with real play, as they would after an edit to a rule."""
    solver = registered_solver(spec)
    if solver is None or solver.action_values is None:
        return solver
    tables = [*_smaller_tables(spec), canonical(spec)]
    cheap_tables = [table for table in tables if solver.response_seconds(table) <= CHEAP_SECONDS]
    return None if reason_against(_check_solver, (cheap_tables or tables[:1])[-1]) else solver


@once_per_table(size=256)
def _check_solver(spec: Spec) -> None:
    solver: Method = part(spec.game, "solver")
    rules = (spec.game.prepare, spec.game.begin, spec.game.step, spec.game.observe)
    passed = CacheFile("check", spec, fingerprint(lambda: rules, spec.rules.of_play()))
    if solver.action_values and not passed.read():
        check_against_play(spec, solver.action_values(lambda _, masks: uniform_policy(masks), spec))
        passed.write({}, {})


def _is_beyond_general_method(spec: Spec) -> bool:
    try:
        return survey_of(canonical(spec)).positions > POSITIONS_A_MINUTE
    except NotExact:
        return True


# The choice.


def response_method(spec: Spec) -> CheckedGraph | Method:
    """What finds best responses at this table. It may build the graph, and raises `NotExact` to refuse."""
    solver = own_solver(spec)
    if solver and (solver.action_values or _is_beyond_general_method(spec)):
        return solver
    return _graph_or(solver, spec)


def solver_for_equilibrium(spec: Spec) -> Method | None:
    """The game's own solver, if `solved` comes from it at this table. This builds no graph."""
    solver = own_solver(spec)
    return solver if solver and (solver.defines_solved(spec) or _is_beyond_general_method(spec)) else None


def equilibrium_method(spec: Spec) -> CheckedGraph | Method:
    """What solves this table. It may build the graph, and raises `NotExact` to refuse."""
    return solver_for_equilibrium(spec) or _graph_or(own_solver(spec), spec)


def _graph_or(solver: Method | None, spec: Spec) -> CheckedGraph | Method:
    try:
        with _naming_largest_table(spec, _fits):
            _refuse_unless_sized(spec)
            return graph_of(canonical(spec))
    except NotExact:
        if solver is None:
            raise
        return solver


# Refusals for size.


def _smaller_tables(spec: Spec) -> Iterator[Spec]:
    """The same game and rules with fewer players, from two up."""
    for players in range(2, spec.players):
        with contextlib.suppress(InputError):  # the rule options do not fit so few
            yield Spec.of(spec.game.id, players, spec.changed_rules)


def _refuse_unless_sized(spec: Spec) -> None:
    """Survey the table. Beyond SMALL_TABLE that would compile the rules again, so smaller tables go first."""
    if spec.players > SMALL_TABLE and spec.rules.max_steps >= MIN_MAX_STEPS:
        for table in _smaller_tables(spec):
            try:
                if not registered_solver(table):
                    survey_of(table)
            except TooLarge as refusal:
                raise TooLarge(f"{spec} is beyond reach, since {refusal}") from None
    survey_of(canonical(spec))


def _fits(spec: Spec) -> bool:
    return bool(registered_solver(spec)) or not reason_against(survey_of, spec)


@contextlib.contextmanager
def _naming_largest_table(spec: Spec, works: Callable[[Spec], bool]) -> Iterator[None]:
    """Add to a refusal for size the largest table with the same rules that `works`."""
    try:
        yield
    except TooLarge as refusal:
        largest = None
        for table in _smaller_tables(spec):
            if not works(table):
                break
            largest = table
        if largest is None:
            raise TooLarge(f"{refusal}. No smaller table works with these rules") from None
        raise TooLarge(f"{refusal}. The largest table that works has {largest.players} players") from None


def method_with_values(spec: Spec) -> CheckedGraph | Method:
    """`response_method`, if it also gives action values."""

    def fits_with_values(table: Spec) -> bool:
        if solver := registered_solver(table):
            return bool(solver.action_values) or not _is_beyond_general_method(table)
        return _fits(table)

    method = response_method(spec)
    if isinstance(method, Method) and not method.action_values:
        with _naming_largest_table(spec, fits_with_values):
            raise TooLarge(f"{spec} is too large for exact action values")
    return method


def why_table_has_no_values(spec: Spec) -> str | None:
    if not spec.game.has_decisions:
        return f"{spec.game.title} has no decisions to grade"
    return reason_against(method_with_values, spec)


def _solve_seconds(spec: Spec) -> float:
    """A rough cost on one core."""
    if solver := solver_for_equilibrium(spec):
        return solver.solve_seconds(spec)
    _refuse_unless_sized(spec)
    return survey_of(canonical(spec)).positions * SOLVE_SECONDS_A_POSITION


def refuse_unless_solvable(spec: Spec) -> None:
    """Raise `NotExact` if the table is beyond the methods, or would take too long. This builds no graph."""
    with _naming_largest_table(
        spec, lambda table: _fits(table) and _solve_seconds(table) <= MAX_SOLVE_SECONDS
    ):
        if _solve_seconds(spec) > MAX_SOLVE_SECONDS:
            raise TooLarge(f"{spec} has too many lives or cards to solve in a few minutes")


# The questions that users ask.


def _is_surely_costly(spec: Spec, seconds: float) -> bool:
    """Whether a best response takes far longer than `seconds`. Unlike a survey, this compiles nothing.

    A game's own solver can estimate its cost at any table, and the general method is not much quicker.
    """
    solver: Method | None = part(spec.game, "solver")
    return solver is not None and solver.response_seconds(spec) > 3 * seconds


def can_exploit(spec: Spec, *, values: bool = False) -> bool:
    """Whether `exploit` takes this table. To be sure, it does the work of a first use: see `is_cheap`.

    :param values: and whether the result has the value of each action
    """
    if not spec.game.has_decisions:
        return not values
    return not reason_against(method_with_values if values else response_method, spec)


def can_solve(spec: Spec, seconds: float = MAX_SOLVE_SECONDS) -> bool:
    """Whether `solve` takes this table.

    :param seconds: and needs no more than about this long the first time
    """
    if _is_surely_costly(spec, MAX_SOLVE_SECONDS):
        return False
    try:
        if _solve_seconds(spec) > min(seconds, MAX_SOLVE_SECONDS):
            return False
    except NotExact:
        return False
    return not reason_against(equilibrium_method, spec)


def is_cheap(spec: Spec) -> bool:
    """Whether `exploit` of a small network takes about a second, and at most a minute the first time.

    It answers False within seconds. Before it answers True it does that first minute's work, once.
    """
    if not spec.game.has_decisions:
        return True
    if spec.players > SMALL_TABLE or _is_surely_costly(spec, CHEAP_SECONDS):
        return False
    solver = own_solver(spec)
    if solver and (solver.action_values or _is_beyond_general_method(spec)):
        return solver.response_seconds(spec) <= CHEAP_SECONDS
    if _is_beyond_general_method(spec) or survey_of(canonical(spec)).subgames > CHEAP_SUBGAMES:
        return False
    return can_exploit(spec)


def prepare(spec: Spec) -> bool:
    """The same as `is_cheap`, for its side effect. Any thread may call it while others work."""
    return is_cheap(spec)
