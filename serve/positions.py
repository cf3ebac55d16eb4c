"""Positions from real games, for examples and test vectors."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trevite.common.types import Floats, Json, Masks
from trevite.envs.spec import Spec
from trevite.envs.tables import Tables

TABLES = 8
MOST_STEPS_APART = 16


class Sample(NamedTuple):
    """One seat's view at its move, with the observation and mask that the engine gave it there."""

    view: Json
    observation: Floats
    mask: Masks


def real_positions(spec: Spec, seed: int = 0) -> Iterator[Sample]:
    """Without end, from random play. That reaches calls and stakes which a good agent would avoid."""
    hall, rng = Tables([spec], TABLES, seed, shown=True).begin_at(0), np.random.default_rng(seed)
    while True:
        for table in range(TABLES):
            mover = rng.choice(np.flatnonzero(hall.seats[table] >= 0))
            view = hall.view(table, hall.seats[table, mover])
            yield Sample(view, hall.observations[table, mover].copy(), hall.masks[table, mover].copy())
        for _ in range(rng.integers(1, MOST_STEPS_APART)):
            weights = rng.exponential(size=hall.masks.shape) * hall.masks
            # Where all move at once, someone would otherwise end nearly every window on its first step.
            weights[..., 0] *= 10 * (spec.movers - 1) + 1
            hall.advance(weights.argmax(axis=2))
