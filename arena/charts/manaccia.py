"""Manaccia's chart: when to slap, by evidence and time."""

from collections.abc import Iterator

import numpy as np

from trevite.arena.charts.chart import Grid, Plan, blank_grid
from trevite.envs.engine.table import first_table
from trevite.envs.manaccia.table import FIRST_SLAP_MS, SLAP, TICK_MS
from trevite.envs.spec import Spec

EVIDENCE = np.arange(-2, 10) / 2
PILES = (2, 15)


def _grids(spec: Spec) -> Iterator[Grid]:
    blank, ticks = spec.blank(), np.arange(spec.rules.of_play()["ticks"])
    # The odds of a match go by sum / noise^2.
    evidence = EVIDENCE * max(1.0, float(blank["noise"][0, 0])) ** 2
    rows = [f"{FIRST_SLAP_MS + TICK_MS * tick} ms" for tick in ticks]
    ranks, cards = spec.options["ranks"], int(first_table(blank).cards)
    for pile in dict.fromkeys(min(pile, max(1, cards - spec.players)) for pile in PILES):
        tables = blank_grid(spec, len(ticks), len(evidence))
        tables["pile"], tables["count"], tables["turner"] = pile, (pile - 1) % ranks + 1, 1
        tables["stack"][..., : spec.players] = max(1, (cards - pile) // spec.players)
        tables["tick"], tables["evidence"][..., 0] = ticks[:, None], evidence
        tables["glimpses"][..., 0] = (evidence / (ticks[:, None] + 1))[..., None]
        columns = [f"{each:.4g}" for each in evidence]
        yield Grid(f"With {pile} cards in the pile", "time", rows, "sum of the glimpses", columns, tables)


PLAN = Plan(
    legend="The chance to slap now, in percent, with level stacks and glimpses that are all alike.",
    grids=_grids,
    figure=lambda probabilities, _: 100 * probabilities[:, SLAP],
)
