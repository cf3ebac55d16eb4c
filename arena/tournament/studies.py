"""What a tournament says of each agent by itself: how far it can be exploited, and its strategy chart."""

from typing import NamedTuple

from trevite.agents.loading import Named, resolve
from trevite.envs.spec import Spec


class StudyJob(NamedTuple):
    """The agent with the index `entrant`, and whether to work out its exact best response."""

    entrant: int
    agent: Named
    spec: Spec
    exploit: bool
    extrapolate: bool


class Study(NamedTuple):
    """The fields of the same names in an `Entrant`."""

    gain: float | None
    chart: bytes | None


def study(job: StudyJob) -> Study:
    """Neither is known for an agent that remembers, or that gives no probabilities for a position."""
    from trevite.agents.exact import exploit
    from trevite.arena.charts import chart_png, has_chart

    # Whoever planned the job has already opened this name, under their own `allow_code`.
    agent = resolve(job.agent, job.spec, allow_code=True, extrapolate=job.extrapolate)
    if agent.why_not_exact(job.spec):
        return Study(gain=None, chart=None)
    return Study(
        gain=float(exploit(agent, job.spec).gain) if job.exploit else None,
        chart=chart_png(agent, job.spec) if has_chart(job.spec) else None,
    )
