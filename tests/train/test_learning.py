import random

import numpy as np
import pytest
import torch
from training import tiny, weights_hash

from trevite import agents, envs
from trevite.agents import exact
from trevite.arena import evaluate
from trevite.envs.engine.lives import LIVES_UNIT
from trevite.train import learn_best_reply, train
from trevite.train.config import load_config
from trevite.train.learner import Learner
from trevite.train.ppo.imitation import Cloning, imitate


@pytest.mark.parametrize("algorithm", ["ppo", "mmd"])
def test_self_play_lowers_exploitability(algorithm):
    settings = {"game": "stop", "players": 2, "algorithm": algorithm, "steps": 120_000}
    learner = Learner(load_config(settings, {"ppo.rollout": 4096, "ppo.batch_size": 512}))
    before = exact.exploit(learner.algorithm.frozen_agent(), learner.config.spec).gain
    after = exact.exploit(learner.learn(120_000).algorithm.frozen_agent(), learner.config.spec).gain
    assert before > 0.25
    assert after < 0.02


def test_a_learned_best_response_beats_its_target_and_the_best_candidate_is_measured_afresh():
    bound = learn_best_reply(agents.load("random", "stop", 5), steps=200_000, games=4000)
    assert bound.candidates["a reply trained from random-v0"] > 0.3
    assert {"expert-v0", "pretrained-v1", "a reply trained from pretrained-v1"} < bound.candidates.keys()
    assert bound.result.win_rate != bound.candidates[bound.reply.name] > max(bound.candidates.values()) - 0.04
    assert (bound.result.verdict, bound.result.paired_variance is None) == ("better", False)


def test_in_manaccia_the_best_response_that_remembers_is_found():
    bound = learn_best_reply(agents.load("expert", "manaccia", 2), steps=1, games=60)
    assert (bound.reply.name, bound.result.verdict) == ("planner-v0", "better")


def test_imitation_starts_a_network_close_to_an_agent_without_weights():
    learner = Learner(tiny(opponents="casual", tables=512, ppo__rollout=8192))
    learner.collector.seat(agents.load("casual", "stop", 3))
    imitate(learner.algorithm.policy, learner.collector, Cloning(60_000))
    assert (
        abs(evaluate(learner.algorithm.frozen_agent(), "casual", games=20_000, paired=True).win_rate - 1 / 3)
        < 0.015
    )


def test_a_run_can_begin_by_imitating_any_agent(tmp_path):
    changes = {"start_from": "casual", "imitation_steps": 60_000, "ppo__n_epochs": 4, "ppo__batch_size": 512}
    config = tiny(opponents="casual", tables=512, steps=1, ppo__rollout=8192, **changes)
    train(config, tmp_path / "run", progress=False)
    assert abs(evaluate(tmp_path / "run", "casual", games=20_000, paired=True).win_rate - 1 / 3) < 0.015
    with pytest.raises(envs.InputError, match="imitation_steps: needs a teacher"):
        tiny(imitation_steps=10)


@pytest.mark.slow
def test_a_memory_learns_to_count_cards():
    """Without the counts, no side is better than the other."""
    changes = {
        "steps": 150_000,
        "ppo.rollout": 4096,
        "ppo.batch_size": 512,
        "tables": 128,
        "network.memory": 16,
    }
    config = load_config("giardino_fiorito_memory", changes)
    agent = Learner(config).learn(config.steps).algorithm.frozen_agent()
    assert evaluate(agent, "expert", games=3000, paired=True).ci95[0] > 0.24


def test_a_seed_repeats_and_another_differs():
    first, again, other = (
        weights_hash(Learner(tiny(seed=s)).learn(3000).algorithm.frozen_agent()) for s in (1, 1, 2)
    )
    assert first == again != other


def test_training_leaves_the_global_generators_alone():
    def states():
        return random.getstate(), np.random.get_state()[1].tobytes(), torch.get_rng_state().numpy().tobytes()

    before = states()
    Learner(tiny()).learn(2000)
    assert states() == before


@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize("hidden", [[], [16, 8]])
def test_the_numpy_network_agrees_with_the_sb3_policy(activation, hidden):
    config = tiny(game="giardino_fiorito", network__activation=activation, network__hidden=hidden)
    learner = Learner(config).learn(3000)
    observations, masks = learner.collector.buffer.observations, learner.collector.buffer.masks
    theirs = learner.algorithm.policy.get_distribution(torch.tensor(observations), masks).distribution.probs
    assert learner.algorithm.frozen_agent().probabilities(observations, masks) == pytest.approx(
        theirs.detach().numpy(), abs=1e-6
    )


def test_training_that_diverges_stops_and_says_so():
    learner = Learner(tiny(ppo__learning_rate=1e6, network__hidden=[16] * 8))
    with pytest.raises(envs.InputError, match="diverged"):
        learner.learn(6000)


def test_the_state_critic_sees_hidden_cards_and_the_actor_does_not():
    learner = Learner(tiny(network__critic="state")).learn(2000)
    assert (
        learner.collector.buffer.critic_inputs.shape[1]
        == learner.algorithm.policy.mlp_extractor.value_net[0].in_features
        > learner.config.spec.size
    )
    assert learner.algorithm.frozen_agent().inputs == learner.config.spec.size


def test_gradients_are_clipped_one_by_one_where_torch_has_no_foreach(monkeypatch):
    learner = Learner(tiny(ppo__backend="autograd"))
    asked = []
    backend = learner.algorithm.backend
    monkeypatch.setattr(torch.nn.utils, "clip_grad_norm_", lambda *_, foreach: asked.append(foreach))
    monkeypatch.setattr(backend, "_device", torch.device("mps"))
    monkeypatch.setattr(torch, "as_tensor", lambda array, device: torch.from_numpy(array))  # on the CPU
    learner.learn(1000)
    assert set(asked) == {False}


def test_a_critic_reads_just_the_features_that_it_is_given():
    learner = Learner(tiny(network__critic=["standing", "lives"], rules={"lives": 2}))
    learner.collector.play(1)
    first = learner.collector.buffer.critic_inputs[0]
    assert first.tolist() == pytest.approx([1, *[2 / LIVES_UNIT] * 3])
    with pytest.raises(envs.InputError, match="did you mean 'holds'"):
        tiny(network__critic=["hold"])


def test_the_temperature_sharpens_the_finished_agent_and_leaves_the_learning_alone():
    plain, cold = (Learner(tiny(temperature=each)).learn(2000) for each in (1, 0.5))
    rows = plain.collector.buffer.observations, plain.collector.buffer.masks
    squared = plain.stored_agent().probabilities(*rows) ** 2
    assert weights_hash(plain.algorithm.frozen_agent()) == weights_hash(cold.algorithm.frozen_agent())
    assert cold.stored_agent().probabilities(*rows) == pytest.approx(
        squared / squared.sum(axis=1)[:, None], abs=1e-6
    )
