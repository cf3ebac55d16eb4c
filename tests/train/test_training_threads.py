"""Training on several threads."""

import numpy as np
import pytest
from training import tiny, weights_hash

from trevite.train import Collector, train
from trevite.train.ppo.algorithm import SelfPlayPPO
from trevite.train.ppo.fused import by_hand
from trevite.train.ppo.minibatches import minibatches
from trevite.train.rollout import collector

MIXED = {"players": [2, 3], "opponents": ["self", "pool", "threshold"], "pool__every": 1000}


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(collector, "MIN_ROWS", 8)
    for kind in by_hand.ByHand, by_hand.ByHandWithGru:
        monkeypatch.setattr(kind, "part_rows", 40)
    monkeypatch.setattr(by_hand, "VALUES_A_PART", 200)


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
    one, *more = (SelfPlayPPO(tiny(threads=threads, **changes)).learn(3000) for threads in (1, 2, 3))
    for model in more:
        assert len(model.collector._python_parts._parts) == model.config.threads
        assert weights_hash(model.snapshot()) == weights_hash(one.snapshot())
        assert [each["r"] for each in model.ep_info_buffer] == [each["r"] for each in one.ep_info_buffer]


@pytest.mark.parametrize(
    "changes",
    [
        {"players": [2, 3], "network__critic": ["lives", "dealer"]},
        {"game": "giardino_fiorito", "ppo__less_luck": True},
    ],
    ids=str,
)
def test_compiled_self_play_gives_the_weights_of_the_one_play_loop(changes, monkeypatch):
    plain = SelfPlayPPO(tiny(threads=1, **changes)).learn(3000)
    monkeypatch.setattr(collector, "MIN_STEPS_TO_COMPILE", 0)
    monkeypatch.setattr(collector, "COMPILED_PART_ROWS", 6)
    monkeypatch.setattr(collector, "PlayLoop", None)
    compiled = SelfPlayPPO(tiny(threads=3, **changes)).learn(3000)
    assert weights_hash(compiled.snapshot()) == weights_hash(plain.snapshot())
    for name, values in plain.collector.state().items():
        assert np.array_equal(compiled.collector.state()[name], values), name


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
    found = minibatches(rows, 4, np.random.default_rng(0))
    assert [list(each) for each in found] == [sorted(each, reverse=True) for each in expected]
