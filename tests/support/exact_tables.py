"""Tables and agents that the tests of exact play share."""

import numpy as np

from trevite.agents import Agent
from trevite.envs.spec import Spec

LE_HER_RULES = {"lives": 1, "ranks": 13, "ties": "first_loses"}
LE_HER = Spec.of("stop", 2, LE_HER_RULES)


class Whimsical(Agent):
    """Its moves depend on every feature, so a state that is observed wrongly gets other moves."""

    def probabilities(self, observations, masks):
        weights = np.random.default_rng(0).normal(size=(observations.shape[1], masks.shape[1]))
        odds = np.exp(2 * np.sin(observations @ weights)) * masks
        return (odds / odds.sum(axis=1, keepdims=True)).astype(np.float32)


def within_chance(rate, expected, games):
    """Four standard errors: a correct figure fails once in 16,000 seeds."""
    return abs(rate - expected) < 4 * np.sqrt(expected * (1 - expected) / games)
