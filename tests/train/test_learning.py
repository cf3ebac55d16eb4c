import random

import numpy as np
import pytest
import torch
from training import tiny, weights_hash

from trevite import agents, envs
from trevite.agents import exact
from trevite.arena import evaluate
from trevite.train.config import load_config
from trevite.train.ppo.algorithm import SelfPlayPPO
from trevite.train.ppo.best_reply import learn_best_reply


@pytest.mark.parametrize("algorithm", ["ppo", "mmd"])
def test_self_play_cuts_exploitability(algorithm):
    settings = {"game": "stop", "players": 2, "algorithm": algorithm}
    model = SelfPlayPPO(load_config(settings, {"ppo.rollout": 4096, "ppo.batch_size": 512}))
    before = exact.exploit(model.snapshot(), model.spec).gain
    after = exact.exploit(model.learn(120_000).snapshot(), model.spec).gain
    assert before > 0.25
    assert after < 0.02


def test_a_learned_reply_beats_its_target():
    target = agents.load("random", "stop", 5)
    reply = learn_best_reply(target, target.spec, 150_000)
    assert evaluate(reply, target, games=4000).ci95[0] > 0.3


def test_a_seed_repeats_and_another_differs():
    first, again, other = (weights_hash(SelfPlayPPO(tiny(seed=s)).learn(3000).snapshot()) for s in (1, 1, 2))
    assert first == again != other


def test_training_leaves_the_global_generators_alone():
    def states():
        return random.getstate(), np.random.get_state()[1].tobytes(), torch.get_rng_state().numpy().tobytes()

    before = states()
    SelfPlayPPO(tiny()).learn(2000)
    assert states() == before


@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize("hidden", [[], [16, 8]])
def test_the_numpy_network_agrees_with_the_sb3_policy(activation, hidden):
    config = tiny(game="giardino_fiorito", network__activation=activation, network__hidden=hidden)
    model = SelfPlayPPO(config).learn(3000)
    observations, masks = model.collector.hall.rows(np.arange(32))
    theirs = model.policy.get_distribution(torch.tensor(observations), masks).distribution.probs
    assert model.snapshot().probabilities(observations, masks) == pytest.approx(
        theirs.detach().numpy(), abs=1e-6
    )


def test_training_that_diverges_stops_and_says_so():
    model = SelfPlayPPO(tiny(ppo__learning_rate=1e6, network__hidden=[16] * 8))
    with pytest.raises(envs.InputError, match="diverged"):
        model.learn(6000)
