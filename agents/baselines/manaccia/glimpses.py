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

STANDS_OUT = 1.5  # standard deviations above 0
THRESHOLDS = {2: 1.35, 4: 1.5, 10: 1.75, 30: 1.85}  # by table size, from benchmarks/tune_manaccia.py


@kernel
def _slap_or_count(slaps: Flags, observations: Floats, masks: Masks, probabilities: Floats) -> None:
    """`probabilities` must hold zeros."""
    for row in range(len(masks)):
        action = SLAP * (slaps[row] & (masks[row, SLAP] > 0))  # or else 0, which waits
        if masks.shape[1] > SAY_ONE and masks[row, SAY_ONE] and observations[row, SPEAKING] > 0:
            action = SAY_ONE
            for last_said in range(1, masks.shape[1] - SAY_ONE):  # after the highest number comes 1 again
                action = SAY_ONE + last_said if observations[row, COUNT - 1 + last_said] else action
        probabilities[row, action] = 1


def slap_or_count(slaps: Flags, observations: Floats, masks: Masks) -> Floats:
    """Slap where `slaps` says so and a slap is legal. A speaker says the right number."""
    probabilities = np.zeros(masks.shape, np.float32)
    _slap_or_count(slaps, observations, masks, probabilities)
    return probabilities


class Casual(Heuristic):
    """Slaps at any one glimpse that stands out from the noise, and forgets the others."""

    slots_read = 0

    def decide(self, observations: Floats, masks: Masks) -> Floats:
        slaps = observations[:, GLIMPSE] > STANDS_OUT * observations[:, NOISE]
        return slap_or_count(slaps, observations, masks)


@kernel
def _past_threshold(observations: Floats, threshold: float, slaps_are_free: bool, slaps: Flags) -> None:
    """Wald's sequential test: the log odds of a match grow as the glimpses' sum over the noise squared."""
    for row in range(len(slaps)):
        noise = observations[row, NOISE]
        slaps[row] = slaps_are_free | (observations[row, EVIDENCE] > np.float32(threshold) * (noise * noise))


@kernel
def _expert(
    parameters: tuple[float, bool, Flags], observations: Floats, masks: Masks, probabilities: Floats
) -> None:
    threshold, slaps_are_free, scratch = parameters
    slaps = scratch[: len(masks)]
    _past_threshold(observations, threshold, slaps_are_free, slaps)
    clear(probabilities.flat)
    _slap_or_count(slaps, observations, masks, probabilities)


class Expert(Heuristic):
    """Slaps once the glimpses sum past a threshold, or at once where a false slap is free."""

    slots_read = 0

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        rules = cast(ManacciaRules, spec.rules)
        tuned = np.interp(np.log(spec.players), np.log(list(THRESHOLDS)), list(THRESHOLDS.values()))
        # With fewer ranks a match is likelier beforehand, so the same certainty takes less evidence.
        self.threshold = float(tuned - np.log((RE - 1) / (rules.ranks - 1)) / 2)
        self.slaps_are_free = not rules.false_slap_penalty

    def compiled(self, max_rows: int) -> CompiledPolicy:
        return CompiledPolicy(_expert, (self.threshold, self.slaps_are_free, np.empty(max_rows, np.bool_)))

    def decide(self, observations: Floats, masks: Masks) -> Floats:
        return slap_or_count(self._past_threshold(observations), observations, masks)

    def _past_threshold(self, observations: Floats) -> Flags:
        slaps = np.empty(len(observations), np.bool_)
        _past_threshold(observations, self.threshold, self.slaps_are_free, slaps)
        return slaps
