"""What a tournament says of each agent by itself: how far it can be exploited, and its strategy chart."""

from trevite.agents.loading import Named, resolve
from trevite.envs.spec import Spec

Findings = tuple[float | None, bytes | None]  # as in an `Entrant`: its `gain` and `chart`


def study(spec: Spec, exploited: bool, entrant: tuple[int, Named]) -> Findings:
    """Neither is known for an agent that remembers, or that gives no probabilities for a position."""
    from trevite.agents.exact import exploit
    from trevite.arena.charts import chart_png, has_chart

    agent = resolve(entrant[1], spec, allow_code=True)  # as in `play_job`
    if agent.why_not_exact(spec):
        return None, None
    gain = float(exploit(agent, spec).gain) if exploited else None
    return gain, chart_png(agent, spec) if has_chart(spec) else None
