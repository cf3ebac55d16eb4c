"""A chart's grids of situations, and the figures that an agent puts in them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.kinds.strategy import StrategyAgent
from trevite.agents.protocol import legal_probabilities
from trevite.common.types import Doubles, Flags, Floats, Records
from trevite.envs.spec import Spec


@dataclass(frozen=True)
class Grid:
    """Positions to ask an agent about, in rows and columns."""

    title: str
    row_name: str
    rows: list[str]  # their labels
    column_name: str
    columns: list[str]
    tables: Records  # (rows, columns): each is seen by the seat in its `turn`


@dataclass(frozen=True, kw_only=True)
class ChartDesign:
    """What one game's chart shows. `envs.register` takes one as `chart`."""

    legend: str
    grids: Callable[[Spec], Iterator[Grid]]
    figure: Callable[[Doubles, Floats], Doubles]  # (probabilities, observations) -> the number in each cell
    scale: tuple[float, float] = (0, 100)  # of the picture's colours
    decimals: int = 0
    departure: float = 25  # a figure further than this from that of `solved` is marked


@dataclass(frozen=True)
class ChartPanel:
    """A grid with an agent's answers. The arrays are (rows, columns)."""

    grid: Grid
    figures: Doubles
    departs: Flags  # from `solved`
    cells: list[list[str]]  # as they are printed


@dataclass(frozen=True)
class Chart:
    title: str
    notes: list[str]
    scale: tuple[float, float]
    panels: list[ChartPanel]


def blank_grid(spec: Spec, rows: int, columns: int) -> Records:
    """Tables at which everyone is playing, and the last seat deals."""
    tables = spec.blank(rows * columns).reshape(rows, columns)
    tables["playing"][..., : spec.players] = True
    tables["dealer"] = spec.players - 1
    return tables


def fill(design: ChartDesign, spec: Spec, agent: Agent, solved: Agent | None) -> Chart:
    """The chart of `agent`, compared with `solved` if there is one."""
    panels = [_panel(design, spec, grid, agent, solved) for grid in design.grids(spec)]
    notes = [design.legend]
    if solved is not None:
        marked = sum(int(panel.departs.sum()) for panel in panels)
        total = sum(panel.departs.size for panel in panels)
        notes.append(
            f"a/b: this agent's figure, then {solved.name}'s. They differ in {marked} of {total} cells."
        )
    return Chart(f"{agent.name}: {spec}", notes, design.scale, panels)


def _panel(design: ChartDesign, spec: Spec, grid: Grid, agent: Agent, solved: Agent | None) -> ChartPanel:
    def as_cell(figure: float) -> str:
        return "-" if np.isnan(figure) else f"{round(figure, design.decimals):g}"

    figures = _figures(design, spec, grid, agent)
    solved_figures = figures if solved is None else _figures(design, spec, grid, solved)
    departs = np.abs(figures - solved_figures) > design.departure
    cells = [[as_cell(figure) for figure in row] for row in figures.tolist()]
    for row, column in np.argwhere(departs).tolist():
        cells[row][column] += f"/{as_cell(float(solved_figures[row, column]))}"
    return ChartPanel(grid, figures, departs, cells)


def _figures(design: ChartDesign, spec: Spec, grid: Grid, agent: Agent) -> Doubles:
    """NaN where an exact strategy has no move, since no game comes to that position."""
    tables = grid.tables.ravel()
    observations, masks = spec.look(tables, tables["turn"].astype(np.int64))
    is_known = agent.knows(observations, masks) if isinstance(agent, StrategyAgent) else slice(None)
    probabilities = legal_probabilities(agent, observations[is_known], masks[is_known])
    figures = np.full(len(tables), np.nan)
    figures[is_known] = design.figure(probabilities, observations[is_known])
    return figures.reshape(grid.tables.shape)
