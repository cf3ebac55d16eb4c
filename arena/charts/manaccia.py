"""Manaccia's chart: when to slap, by evidence and time."""

from collections.abc import Iterator

import numpy as np

from trevite.arena.charts.chart import ChartDesign, Grid, blank_grid
from trevite.envs.engine.table import first_table
from trevite.envs.manaccia.table import FIRST_SLAP_MS, SLAP, TICK_MS
from trevite.envs.spec import Spec

EVIDENCE = np.arange(-2, 10) / 2  # sums of the glimpses, at a noise of 1
PILES = (2, 15)  # a grid for each of these sizes


def _grids(spec: Spec) -> Iterator[Grid]:
    """A grid of positions for each size of the pile: the time against the sum of the glimpses."""
    blank = spec.blank()
    cards = int(first_table(blank).cards)
    ticks = np.arange(spec.options["ticks"])
    noise = max(1.0, float(blank["noise"][0, 0]))
    evidence = EVIDENCE * noise**2  # the odds of a match go by sum / noise^2
    rows = [f"{FIRST_SLAP_MS + TICK_MS * tick} ms" for tick in ticks]
    columns = [f"{total:.4g}" for total in evidence]
    largest_pile = max(1, cards - spec.players)
    for pile in sorted({min(pile, largest_pile) for pile in PILES}):
        tables = blank_grid(spec, len(ticks), len(evidence))
        tables["pile"] = pile
        tables["count"] = (pile - 1) % spec.options["ranks"] + 1
        tables["turner"] = 1
        tables["stack"][..., : spec.players] = max(1, (cards - pile) // spec.players)
        tables["tick"] = ticks[:, None]
        tables["evidence"][..., 0] = evidence
        tables["glimpses"][..., 0] = (evidence / (ticks[:, None] + 1))[..., None]
        yield Grid(f"With {pile} cards in the pile", "time", rows, "sum of the glimpses", columns, tables)


CHART = ChartDesign(
    legend="The chance to slap now, in percent, with level stacks and glimpses that are all alike.",
    grids=_grids,
    figure=lambda probabilities, _: 100 * probabilities[:, SLAP],
)
