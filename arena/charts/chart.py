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
    """A table in play for each row and column, seen by the seat in its `turn`."""

    title: str
    row_name: str
    rows: list[str]
    column_name: str
    columns: list[str]
    tables: Records


@dataclass(frozen=True, kw_only=True)
class Plan:
    """One game's chart."""

    legend: str
    grids: Callable[[Spec], Iterator[Grid]]
    figure: Callable[[Doubles, Floats], Doubles]  # from the probabilities and the observations
    scale: tuple[float, float] = (0, 100)
    decimals: int = 0
    departure: float = 25  # a figure further than this from `solved`'s is marked


@dataclass(frozen=True)
class Panel:
    grid: Grid
    figures: Doubles
    departs: Flags
    cells: list[list[str]]


@dataclass(frozen=True)
class Chart:
    title: str
    notes: list[str]
    scale: tuple[float, float]
    panels: list[Panel]


def blank_grid(spec: Spec, rows: int, columns: int) -> Records:
    """Tables at which everyone is playing, and the last seat deals."""
    tables = spec.blank(rows * columns).reshape(rows, columns)
    tables["playing"][..., : spec.players], tables["dealer"] = True, spec.players - 1
    return tables


def fill(plan: Plan, spec: Spec, agent: Agent, solved: Agent | None) -> Chart:
    def figures(player: Agent, grid: Grid) -> Doubles:
        tables = grid.tables.ravel()
        observations, masks = spec.look(tables, tables["turn"].astype(np.int64))
        asked = player.knows(observations, masks) if isinstance(player, StrategyAgent) else slice(None)
        found, observations = np.full(len(tables), np.nan), observations[asked]
        found[asked] = plan.figure(legal_probabilities(player, observations, masks[asked]), observations)
        return found.reshape(grid.tables.shape)

    def written(figure: float) -> str:
        """An exact strategy has none where no game comes."""
        return "-" if np.isnan(figure) else f"{round(figure, plan.decimals):g}"

    panels = []
    for grid in plan.grids(spec):
        own = figures(agent, grid)
        best = own if solved is None else figures(solved, grid)
        departs = np.abs(own - best) > plan.departure
        cells = [[written(figure) for figure in row] for row in own.tolist()]
        for row, column in np.argwhere(departs).tolist():
            cells[row][column] += f"/{written(float(best[row, column]))}"
        panels.append(Panel(grid, own, departs, cells))
    notes = [plan.legend]
    if solved is not None:
        marked = sum(int(panel.departs.sum()) for panel in panels)
        total = sum(panel.departs.size for panel in panels)
        notes.append(
            f"a/b: this agent's figure, then {solved.name}'s. They differ in {marked} of {total} cells."
        )
    return Chart(f"{agent.name}: {spec}", notes, plan.scale, panels)
