"""Training on several threads."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from training import tiny, weights_hash

from trevite.train import Collector, train
from trevite.train.config import load_config
from trevite.train.learner import Learner
from trevite.train.ppo.batches import random_groups
from trevite.train.ppo.fused import backend
from trevite.train.rollout import collector

MIXED = {"players": [2, 3], "opponents": ["self", "pool", "threshold"], "pool__every": 1000}


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(collector, "MIN_ROWS", 8)
    monkeypatch.setattr(backend, "PART_ROWS", 40)
    monkeypatch.setattr(backend, "RECURRENT_PART_ROWS", 40)
    monkeypatch.setattr(backend, "VALUE_PART_ROWS", 200)


def payoffs(learner):
    return [episode["r"] for episode in learner.algorithm.sb3_model.ep_info_buffer]


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes",
    [
        MIXED | {"algorithm": "mmd", "network__critic": "state"},
        {"network__memory": 4, "ppo__unroll": 3},
        {"game": "giardino_fiorito", "ppo__less_luck": True},
    ],
    ids=str,
)
def test_the_weights_are_the_same_on_any_number_of_threads(changes):
    one, *more = (Learner(tiny(threads=threads, **changes)).learn(3000) for threads in (1, 2, 3))
    for learner in more:
        assert len(learner.collector._python_parts._parts) == learner.config.threads
        assert weights_hash(learner.algorithm.frozen_agent()) == weights_hash(one.algorithm.frozen_agent())
        assert payoffs(learner) == payoffs(one)


@pytest.mark.parametrize(
    "changes",
    [
        {"players": [2, 3], "variants": [{"lives": 1}, {}], "network__critic": ["lives", "dealer"]},
        {"network__critic": ["lives", "dealer"], "ppo__both_actions": True, "ppo__gae_lambda": 0},
        {"game": "giardino_fiorito", "ppo__less_luck": True},
    ],
    ids=str,
)
def test_compiled_self_play_gives_the_weights_of_the_one_play_loop(changes, monkeypatch):
    plain = Learner(tiny(threads=1, **changes)).learn(3000)
    monkeypatch.setattr(collector, "MIN_STEPS_TO_COMPILE", 0)
    monkeypatch.setattr(collector, "COMPILED_PART_ROWS", 6)
    monkeypatch.setattr(collector, "PlayLoop", None)
    compiled = Learner(tiny(threads=3, **changes)).learn(3000)
    assert weights_hash(compiled.algorithm.frozen_agent()) == weights_hash(plain.algorithm.frozen_agent())
    for name, values in plain.collector.state().items():
        assert np.array_equal(compiled.collector.state()[name], values), name


@pytest.mark.slow
def test_a_run_resumed_on_other_threads_ends_as_one_left_alone(tmp_path):
    def run(name, threads, **options):
        config = tiny(**MIXED, network__memory=4, threads=threads, steps=4000, evaluation__against=[])
        return train(config, tmp_path / name, progress=False, **options)

    assert run("stopped", 3, callback=lambda names, _: names["self"].num_timesteps < 2000).steps < 4000
    assert weights_hash(run("stopped", 2, resume=True).agent) == weights_hash(run("alone", 1).agent)


def test_a_dataset_is_the_same_on_any_number_of_threads():
    one, three = (Collector(tiny(threads=threads), "pretrained").collect(2500) for threads in (1, 3))
    assert all(map(np.array_equal, one, three))


def test_minibatches_are_the_pieces_of_a_permutation_in_the_order_of_the_rows():
    rows = np.arange(111, 100, -1)
    expected = np.array_split(np.random.default_rng(0).permutation(rows), 4)
    found = random_groups(rows, 4, np.random.default_rng(0))
    assert [list(each) for each in found] == [sorted(each, reverse=True) for each in expected]


class Drawing(BaseFeaturesExtractor):
    """It draws from every global generator, and lets other threads in between its draws."""

    def __init__(self, observation_space):
        super().__init__(observation_space, features_dim=8)
        time.sleep(0.01)
        self.weight = torch.nn.Parameter(torch.randn(observation_space.shape[0], 8))

    def forward(self, observations):
        features = observations @ self.weight
        if self.training:
            time.sleep(0.002)
            features = torch.nn.functional.dropout(features) + np.random.random() + random.random()
        return features


def test_runs_side_by_side_end_as_they_do_alone_and_give_the_process_back():
    def weights(seed):
        learner = Learner(tiny(seed=seed), policy_kwargs={"features_extractor_class": Drawing}).learn(2000)
        return torch.cat([tensor.flatten() for tensor in learner.algorithm.policy.parameters()]).tolist()

    def process_state():
        with ThreadPoolExecutor(1) as new_thread:
            threads = new_thread.submit(torch.get_num_threads).result()
        return threads, torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()

    threads_before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        before = process_state()
        with ThreadPoolExecutor(2) as pool:
            side_by_side = list(pool.map(weights, (0, 1)))
        assert process_state() == before
    finally:
        torch.set_num_threads(threads_before)
    assert side_by_side == [weights(0), weights(1)]


def test_another_threads_draws_do_not_change_the_built_in_network():
    def weights():
        return weights_hash(Learner(tiny(network__hidden=[256] * 4)).algorithm.frozen_agent())

    def draw():
        while not finished.wait(0.0001):
            torch.rand(3)

    alone = weights()
    finished = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(draw)
        try:
            assert weights() == alone
        finally:
            finished.set()


@pytest.mark.parametrize("name", ["stop", "manaccia"])
def test_the_first_weights_of_a_wide_network_do_not_depend_on_the_threads(name):
    learners = [Learner(load_config(name, {"threads": threads})) for threads in (1, 2, 3)]
    assert len({weights_hash(learner.algorithm.frozen_agent()) for learner in learners}) == 1
