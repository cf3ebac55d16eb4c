"""Strategy charts: what any agent does in the situations that a person meets at a real table."""

from trevite.agents.base import Agent
from trevite.agents.exact import can_solve, solved_agent
from trevite.agents.protocol import refuse_if_bypassed
from trevite.arena.charts.chart import Chart, fill
from trevite.arena.charts.text import as_text
from trevite.common.errors import InputError
from trevite.envs.registry import part
from trevite.envs.spec import Spec

__all__ = ["chart_png", "chart_text", "has_chart"]

SOLVE_SECONDS = 15  # a chart is compared with `solved` where solving takes no longer


def has_chart(spec: Spec) -> bool:
    """Whether this game has a chart."""
    return part(spec.game, "chart") is not None


def chart_text(agent: Agent, spec: Spec) -> str:
    """The chart of `agent` at the table `spec`, in plain ASCII."""
    return as_text(_chart(agent, spec))


def chart_png(agent: Agent, spec: Spec) -> bytes:
    """The same chart as the bytes of a PNG picture."""
    from trevite.arena.charts.picture import as_png

    return as_png(_chart(agent, spec))


def _chart(agent: Agent, spec: Spec) -> Chart:
    if not has_chart(spec):
        lacks = "chart" if spec.game.has_decisions else "decisions to chart; `trevite solve` gives its odds"
        raise InputError(f"{spec.game.title} has no {lacks}")
    seated = agent.for_table(spec).for_views()
    spec = spec.observed("summary")
    if reason := seated.why_not_exact(spec):
        raise InputError(f"{reason}: a chart needs one answer for each position")
    refuse_if_bypassed(seated)
    solved = solved_agent(spec) if can_solve(spec, SOLVE_SECONDS) else None
    return fill(part(spec.game, "chart"), spec, seated, solved)
