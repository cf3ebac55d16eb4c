"""`trevite chart`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from trevite.cli.options import AgentName, Extrapolate, Game, Players, Rules, rules_from


def command(
    agent: AgentName,
    game: Game = None,
    players: Players = None,
    rule: Rules = None,
    png: Annotated[Path | None, typer.Option(help="Also draw the chart into this .png file.")] = None,
    extrapolate: Extrapolate = False,
) -> Iterator[object]:
    """Print an agent's strategy as a chart for a real table, marked where it departs from `solved`."""
    from trevite.agents.loading import choose_table, open_agent
    from trevite.arena.charts import chart_png, chart_text
    from trevite.common.errors import FieldError
    from trevite.common.files import write_atomically

    if png is not None and png.suffix.lower() != ".png":
        raise FieldError("--png", f"must name a .png file, not {png}")
    opened = open_agent(agent, allow_code=True, extrapolate=extrapolate)
    spec = choose_table([opened], game, players, rules_from(rule))
    text = chart_text(opened, spec)
    if png is not None:
        write_atomically(png, chart_png(opened, spec))
    yield text
