"""Stop's baselines."""

from functools import partial
from typing import cast

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.kinds.heuristic import Heuristic
from trevite.agents.mixture import Mixture
from trevite.agents.protocol import CompiledPolicy
from trevite.common.compute.jit import kernel, rule
from trevite.common.compute.primitives import opaque
from trevite.common.types import Floats, Integers, Masks
from trevite.envs.engine.layout import MAX_PLAYERS, PLAYERS, PLAYERS_UNIT
from trevite.envs.spec import Spec
from trevite.envs.stop.observation import CARD, GAVE, HEAD, RUN, SWAPS, WAITING
from trevite.envs.stop.table import CALLS_UNIT, KEEP, SWAP, StopRules

# One dot product with the head's last 32 features, which are whole vectors, decodes two one-hot ranks: the
# rank held counts once, and the rank given away 16 times.
RANKS = np.arange(1, 14, dtype=np.float32)
RANK_WEIGHTS = np.zeros(32, np.float32)
RANK_WEIGHTS[CARD - HEAD :][:13] = RANKS
RANK_WEIGHTS[GAVE - HEAD :][:12] = 16 * RANKS[:12]

# The highest of 10 ranks that the expert swaps, from this many players in:
# in the first half of the round, in the second half, and once an earlier player is stuck with a low card.
SWAP_UP_TO = {
    2: (5, 6, 3),
    3: (4, 5, 3),
    6: (3, 4, 2),
    10: (3, 3, 2),
    15: (2, 2, 1),
    25: (1, 2, 1),
}
STUCK = 2  # the last of those three columns
THRESHOLDS = range(3, 7)  # from which `threshold` draws


@rule
def _ranks(observation: Floats) -> tuple[int, int]:
    """The rank held, and the one given away or 0."""
    start = np.uint64(HEAD - len(RANK_WEIGHTS))
    both = np.float32(0)
    for feature in range(opaque(len(RANK_WEIGHTS))):
        both += RANK_WEIGHTS[feature] * observation[start + feature]
    return int(both) & 15, int(both) >> 4


@partial(kernel, fastmath=True)
def _swap_up_to(highest: int, observations: Floats, masks: Masks, probabilities: Floats) -> None:
    for row in range(len(observations)):
        held, _ = _ranks(observations[row])
        probabilities[row, SWAP] = held <= highest
        probabilities[row, KEEP] = held > highest


class Casual(Heuristic):
    """Swaps a 4 or less."""

    slots_read = 0
    highest = 4

    def compiled(self, max_rows: int) -> CompiledPolicy:
        return CompiledPolicy(_swap_up_to, self.highest)

    def decide(self, observations: Floats, masks: Masks) -> Floats:
        return self.compiled(len(masks)).probabilities(observations, masks)


class Threshold(Casual):
    """Swaps up to the rank `highest`, whatever else it has seen."""

    def __init__(self, spec: Spec, highest: int) -> None:
        super().__init__(spec)
        self.highest = highest
        self.name = f"threshold {highest}"

    def for_table(self, spec: Spec) -> Agent:
        if spec.game is self.spec.game:
            return self
        return Casual(self.spec).for_table(spec)  # which refuses another game


def thresholds(spec: Spec) -> Agent:
    """All its seats share one threshold, drawn for each game. A player with a memory can work it out."""
    return Mixture([Threshold(spec, highest) for highest in THRESHOLDS], together=True)


@partial(kernel, fastmath=True)
def _expert(
    parameters: tuple[Integers, bool], observations: Floats, masks: Masks, probabilities: Floats
) -> None:
    """The expert's policy: swap a low card, unless the card that it gave away already loses to it."""
    limits, safe_on_a_tie = parameters
    for row in range(len(observations)):
        observation = observations[row]
        held, gave = _ranks(observation)
        players = min(max(int(observation[PLAYERS] * PLAYERS_UNIT + 0.5), 0), MAX_PLAYERS)
        waiting = int(observation[WAITING] * CALLS_UNIT)
        run = int(observation[RUN] * CALLS_UNIT)
        second_half = int(2 * waiting <= players + 1)
        # A run of swaps that has ended left a low card behind: it met a King, or fetched a lower one.
        someone_is_stuck = observation[SWAPS] > observation[RUN]
        is_low = held <= limits[players, max(second_half, STUCK * someone_is_stuck)]
        is_covered = (gave > 0) & (held + safe_on_a_tie > gave)
        refused_by_all = (held < gave) & (run == players - 1)
        swaps = (is_low & (not is_covered)) | refused_by_all
        probabilities[row, SWAP] = swaps
        probabilities[row, KEEP] = not swaps


class Expert(Heuristic):
    """Swaps a card within `SWAP_UP_TO`, unless the card that it gave away already covers it."""

    slots_read = 0

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        rules = cast(StopRules, spec.rules)
        self.safe_on_a_tie = rules.ties == "first_loses"  # whoever took the card is earlier in the round
        self.limits = np.zeros((MAX_PLAYERS + 1, 3), np.int64)
        for players, limits in SWAP_UP_TO.items():
            self.limits[players:] = np.rint(np.array(limits) * rules.ranks / 10)

    def compiled(self, max_rows: int) -> CompiledPolicy:
        return CompiledPolicy(_expert, (self.limits, self.safe_on_a_tie))

    def decide(self, observations: Floats, masks: Masks) -> Floats:
        return self.compiled(len(masks)).probabilities(observations, masks)


BASELINES = {"casual-v0": Casual, "expert-v0": Expert, "threshold-v0": thresholds}
