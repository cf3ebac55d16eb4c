"""Manaccia's baselines."""

from typing import Any, cast

import numpy as np

from trevite.agents.baselines.heuristic import Heuristic, certain
from trevite.common.types import Floats, Masks
from trevite.envs.manaccia.observation import COUNT, EVIDENCE, GLIMPSE, NOISE, SPEAKING
from trevite.envs.manaccia.table import SAY_ONE, SLAP, ManacciaRules
from trevite.envs.spec import Spec

NUMBERS = np.arange(1, 11, dtype=np.float32)
STANDS_OUT = 1.5  # standard deviations above 0
THRESHOLDS = {2: 1.35, 4: 1.5, 10: 1.75, 30: 1.85}  # by table size, from benchmarks/tune_manaccia.py


def slap_or_count(slaps: Any, observations: Floats, masks: Masks) -> Floats:
    """Slap where `slaps` says so and a slap is legal. A speaker says the right number."""
    actions = slaps & (masks[:, SLAP] > 0)
    if masks.shape[1] > SAY_ONE:
        last_said = observations[:, COUNT : COUNT + 10] @ NUMBERS
        speaks = (observations[:, SPEAKING] > 0) & (masks[:, SAY_ONE] > 0)
        actions = np.where(speaks, SAY_ONE + last_said % 10, actions)
    return certain(actions, masks)


class Casual(Heuristic):
    """Slaps at any one glimpse that stands out from the noise, and forgets the others."""

    def decide(self, observations: Floats, masks: Masks) -> Floats:
        return slap_or_count(
            observations[:, GLIMPSE] > STANDS_OUT * observations[:, NOISE], observations, masks
        )


class Expert(Heuristic):
    """Slaps once the glimpses sum past a threshold, or at once where a false slap is free."""

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self.threshold = float(
            np.interp(np.log(spec.players), np.log(list(THRESHOLDS)), list(THRESHOLDS.values()))
        )
        self.free = not cast(ManacciaRules, spec.rules).false_slap_penalty

    def decide(self, observations: Floats, masks: Masks) -> Floats:
        return slap_or_count(self._sure(observations) | self.free, observations, masks)

    def _sure(self, observations: Floats) -> Any:
        # The log odds of a match grow as the sum / noise**2, so this is the same certainty at any noise.
        return observations[:, EVIDENCE] > self.threshold * observations[:, NOISE] ** 2


def _sharp(spec: Spec) -> Heuristic:
    from trevite.agents.baselines.sharp import Sharp

    return Sharp(spec)


BASELINES = {"casual-v0": Casual, "expert-v0": Expert, "sharp-v0": _sharp}
