"""Giardino fiorito's chart: what to stake, by count and lives."""

import itertools
from collections.abc import Iterator

import numpy as np

from trevite.arena.charts.chart import ChartDesign, Grid, blank_grid
from trevite.common.types import Doubles, Floats
from trevite.envs.giardino_fiorito.observation import LEAD
from trevite.envs.giardino_fiorito.table import MOST_STAKE, POT, POT_CARDS
from trevite.envs.spec import Spec

LEADS = np.arange(9)  # how many more cards are unseen on the stronger side
STAGES = {"Early": 11, "Late": 3}  # unseen cards on the weaker side


def _grids(spec: Spec) -> Iterator[Grid]:
    lives = spec.options["lives"]
    holdings = sorted({min(2, lives), 3, lives, lives + 1})
    pairs = [pair for pair in itertools.product(holdings, repeat=2) if sum(pair) <= 2 * lives]
    rows = [f"{bettor} against {opponent}" for bettor, opponent in pairs]
    for stage, weaker in STAGES.items():
        for pot in range(POT_CARDS, -1, -1):
            tables = blank_grid(spec, len(pairs), len(LEADS))
            tables["lives"][..., : spec.players] = lives
            tables["lives"][..., :2] = np.array(pairs)[:, None]
            tables["unseen"][..., :POT] = np.stack([weaker + LEADS, np.full_like(LEADS, weaker)], axis=1)
            tables["unseen"][..., POT] = pot
            title = f"{stage} in a flower: {weaker} cards unseen on the weaker side, and {pot} for the pot"
            yield Grid(title, "lives", rows, "the stronger side's lead", [*map(str, LEADS)], tables)


def _stake(probabilities: Doubles, observations: Floats) -> Doubles:
    """The mean stake, negative where the agent mostly names the weaker side, which is side 1."""
    by_side = probabilities.reshape(len(probabilities), 2, MOST_STAKE)
    stake = by_side.sum(axis=1) @ np.arange(1, MOST_STAKE + 1)
    names_weaker = (observations[:, LEAD] > 0) & (by_side[:, 1].sum(axis=1) > 0.5 + 1e-6)
    return np.asarray(np.where(names_weaker, -stake, stake))


CHART = ChartDesign(
    legend="The average stake, with a minus where it is mostly on the weaker side. You sit after the dealer.",
    grids=_grids,
    figure=_stake,
    scale=(1, MOST_STAKE),
    decimals=1,
    departure=0.5,
)
