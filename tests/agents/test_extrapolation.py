"""A network at a larger table than it was trained at."""

import pickle

import numpy as np
import pytest
from cli import trevite
from training import tiny

from trevite import agents, arena, envs
from trevite.envs import InputError
from trevite.train import Collector

REMARK = " (extrapolated from 4 players)"


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    path = tmp_path_factory.mktemp("agents") / "small.safetensors"
    agents.load("pretrained-v0", "stop", 4).save(path)
    return str(path)


def test_the_refusal_of_a_larger_table_names_the_flag_in_any_process(small):
    with pytest.raises(
        InputError, match=r"up to 4 players, not 6.*--extrapolate.*extrapolate=True"
    ) as refusal:
        agents.load(small, players=6)
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)


def test_an_extrapolated_network_reads_the_slots_that_it_was_trained_on(small):
    agent = agents.load(small, players=6, extrapolate=True)
    batch = envs.Batch("stop", tables=20, players=6)
    batch.reset()
    observations, masks = batch.observations[:, 0], batch.masks[:, 0]
    expected = agents.load(small).probabilities(observations[:, : agent.inputs], masks)
    assert np.array_equal(agent.probabilities(observations, masks), expected)
    assert agent.move(batch.view(0, batch.seats[0, 0]))["probabilities"] == pytest.approx(expected[0])
    assert agent.act({"observation": observations[0], "action_mask": masks[0]}) in (0, 1)


def test_a_result_says_extrapolated_just_where_the_table_is_larger(small):
    agent = agents.load(small, players=6, extrapolate=True)
    large = arena.evaluate(agent, games=50)
    assert (large.agent, large.spec.players, large.to_json()["extrapolated"]) == (small + REMARK, 6, True)
    familiar = arena.evaluate(agent, players=4, games=50)
    assert (familiar.agent, familiar.extrapolated) == (small, False)


def test_levels_mixtures_and_opponents_extrapolate_and_the_original_still_refuses(small):
    original = agents.load(small)
    for against in f"{small}@3", agents.Mixture([original, "expert"]):
        result = arena.evaluate("expert", against, players=6, games=50, extrapolate=True)
        assert result.extrapolated
        assert "extrapolated" in result.against
    with pytest.raises(InputError, match="--extrapolate"):
        agents.load(original, players=6)


def test_a_built_in_name_extrapolates_from_its_largest_network():
    with pytest.raises(InputError, match="--extrapolate"):
        agents.load("pretrained-v0", "stop", 35)
    agent = agents.load("pretrained-v0", "stop", 35, extrapolate=True)
    assert agent.name == "pretrained-v0 (extrapolated from 30 players)"


def test_other_rules_are_still_refused(small):
    with pytest.raises(InputError, match="lives=3, not lives=1"):
        agents.load(small, players=6, rules={"lives": 1}, extrapolate=True)


@pytest.mark.parametrize(
    "command",
    ["eval {} --games 50", "chart {}", "replay game.json --record {}"],
)
def test_a_command_that_advises_the_flag_takes_it_and_says_so(command, small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arguments = [*command.format(small).split(), "--players", 6]
    assert "add --extrapolate" in trevite(*arguments).err
    printed = trevite(*arguments, "--extrapolate").out
    assert REMARK in " ".join(printed.split())  # a replay wraps its lines


def test_a_config_is_not_advised_a_flag_that_training_lacks(small):
    with pytest.raises(InputError, match=r"^opponents: .* up to 4 players, not 6$"):
        Collector(tiny(players=6, opponents=small), "expert")
