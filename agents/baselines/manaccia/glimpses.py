"""Manaccia's baselines that go by their glimpses alone."""

from typing import cast

import numpy as np

from trevite.agents.kinds.heuristic import Heuristic
from trevite.agents.protocol import CompiledPolicy
from trevite.common.compute.jit import kernel
from trevite.common.compute.primitives import clear
from trevite.common.types import Flags, Floats, Masks
from trevite.envs.engine.cards import RE
from trevite.envs.manaccia.observation import COUNT, EVIDENCE, GLIMPSE, NOISE, SPEAKING
from trevite.envs.manaccia.table import SAY_ONE, SLAP, ManacciaRules
from trevite.envs.spec import Spec

NUMBERS = np.arange(1, 11, dtype=np.float32)
STANDS_OUT = 1.5  # standard deviations above 0
THRESHOLDS = {2: 1.35, 4: 1.5, 10: 1.75, 30: 1.85}  # by table size, from benchmarks/tune_manaccia.py


@kernel
def _slap_or_count(slaps: Flags, observations: Floats, masks: Masks, probabilities: Floats) -> None:
    for row in range(len(masks)):
        action = SLAP * (slaps[row] & (masks[row, SLAP] > 0))
        if masks.shape[1] > SAY_ONE and masks[row, SAY_ONE] and observations[row, SPEAKING] > 0:
            action = SAY_ONE
            for said in range(1, masks.shape[1] - SAY_ONE):
                action = SAY_ONE + said if observations[row, COUNT - 1 + said] else action
        probabilities[row, action] = 1


def slap_or_count(slaps: Flags, observations: Floats, masks: Masks) -> Floats:
    """Slap where `slaps` says so and a slap is legal. A speaker says the right number."""
    probabilities = np.zeros(masks.shape, np.float32)
    _slap_or_count(slaps, observations, masks, probabilities)
    return probabilities


@kernel
def _past_threshold(observations: Floats, threshold: float, free: bool, sure: Flags) -> None:
    # The log odds of a match grow as the sum / noise**2, so this is the same certainty at any noise.
    for row in range(len(sure)):
        noise = observations[row, NOISE]
        sure[row] = free | (observations[row, EVIDENCE] > np.float32(threshold) * (noise * noise))


@kernel
def _expert(
    own: tuple[float, bool, Flags], observations: Floats, masks: Masks, probabilities: Floats
) -> None:
    _past_threshold(observations, own[0], own[1], own[2][: len(masks)])
    clear(probabilities.flat)
    _slap_or_count(own[2], observations, masks, probabilities)


class Casual(Heuristic):
    """Slaps at any one glimpse that stands out from the noise, and forgets the others."""

    slots_read = 0

    def decide(self, observations: Floats, masks: Masks) -> Floats:
        return slap_or_count(
            observations[:, GLIMPSE] > STANDS_OUT * observations[:, NOISE], observations, masks
        )


class Expert(Heuristic):
    """Slaps once the glimpses sum past a threshold, or at once where a false slap is free."""

    slots_read = 0

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        rules = cast(ManacciaRules, spec.rules)
        tuned = np.interp(np.log(spec.players), np.log(list(THRESHOLDS)), list(THRESHOLDS.values()))
        # With fewer ranks a match is likelier beforehand, so the same certainty takes less evidence.
        self.threshold = float(tuned - np.log((RE - 1) / (rules.ranks - 1)) / 2)
        self.free = not rules.false_slap_penalty

    def decide(self, observations: Floats, masks: Masks) -> Floats:
        return slap_or_count(self._sure(observations), observations, masks)

    def compiled(self, rows: int) -> CompiledPolicy:
        return CompiledPolicy(_expert, (self.threshold, self.free, np.empty(rows, np.bool_)))

    def _sure(self, observations: Floats) -> Flags:
        sure = np.empty(len(observations), np.bool_)
        _past_threshold(observations, self.threshold, self.free, sure)
        return sure
