"""Manaccia's baselines."""

from typing import Any

import numpy as np

from trevite.agents.baselines.heuristic import Heuristic, certain
from trevite.envs.engine.layout import players_in
from trevite.envs.engine.table import Floats, Masks
from trevite.envs.manaccia.observation import COUNT, EVIDENCE, GLIMPSE, NOISE, SPEAKING
from trevite.envs.manaccia.table import SAY_ONE, SLAP

NUMBERS = np.arange(1, 11, dtype=np.float32)


def slap_or_count(slaps: Any, observations: Floats, masks: Masks) -> Floats:
    """Slap where `slaps` says so and a slap is legal. A speaker says the right number."""
    actions = slaps & (masks[:, SLAP] > 0)
    if masks.shape[1] > SAY_ONE:
        last_said = observations[:, COUNT : COUNT + 10] @ NUMBERS
        speaks = (observations[:, SPEAKING] > 0) & (masks[:, SAY_ONE] > 0)
        actions = np.where(speaks, SAY_ONE + last_said % 10, actions)
    return certain(actions, masks)


class Casual(Heuristic):
    """Slaps at any one glimpse that looks as much like a match as the average match does."""

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        return slap_or_count(observations[:, GLIMPSE] >= 1, observations, masks)


class Expert(Heuristic):
    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        bar = np.interp(players_in(observations), [2, 4, 10, 30], [1.3, 1.4, 1.7, 1.8])
        return slap_or_count(
            observations[:, EVIDENCE] > bar * observations[:, NOISE] ** 2, observations, masks
        )


BASELINES = {"casual-v0": Casual, "expert-v0": Expert}
