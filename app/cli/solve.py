"""`trevite solve`."""

from typing import Annotated

import typer

from trevite.cli.options import Report, Rules, rules_from


def command(
    game: Annotated[str, typer.Option(help="Any game that moves by turns.", show_default=False)],
    players: Annotated[int, typer.Option(help="A table that is too large is refused.")] = 2,
    rule: Rules = None,
) -> Report:
    """Solve a small table exactly, and cache the solution for the agent `solved`."""
    from trevite.agents.exact import solve
    from trevite.envs.spec import Spec

    spec = Spec.of(game, players, rules_from(rule))
    solution = solve(spec)
    yield dict(spec.keywords, win_by_position=solution.win_by_position, gain=solution.gain, **solution.facts)
    yield f"{spec}: the chance to win, from the first to act to the dealer"
    for position, chance in enumerate(solution.win_by_position, 1):
        yield f"  {position}: {chance:.10f}"
    for name, value in solution.facts.items():
        yield f"{name.replace('_', ' ').capitalize()}: {value:.6f}"
    if not spec.game.has_decisions:
        yield f"{spec.game.title} has no decisions: these are its odds, whoever plays."
        return
    gain = 100 * max(solution.gain, 0)
    yield f"An exact best response gains {gain:.6f} percentage points on this solution."
    if spec.players > 2:
        yield "With more than two players that guarantees nothing when two of them depart from it."
