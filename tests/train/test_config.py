from pathlib import Path

import numpy as np
import pytest
from cli import trevite

from trevite.configs import shipped
from trevite.train.config import load_config
from trevite.train.config.schedule import Ramp


@pytest.mark.parametrize("name", shipped())
def test_a_shipped_config_loads_and_survives_being_resolved(name):
    config = load_config(name)
    assert load_config(config) == config


def test_the_game_alone_is_a_config_however_it_is_spelt():
    configs = [load_config({"game": name}) for name in ("Giardino Fiorito", "giardino-fiorito")]
    assert configs[0] == configs[1]
    assert (configs[0].game, configs[0].players) == ("giardino_fiorito-v0", 4)


def test_players_may_be_a_range():
    assert [spec.players for spec in load_config({"game": "stop", "players": "2-4"}).specs] == [2, 3, 4]


@pytest.mark.parametrize(("shape", "middle"), [("linear", 5), ("cosine", 5), ("exponential", 4)])
def test_a_schedule_runs_from_start_to_end(shape, middle):
    ramp = Ramp(start=8, end=2, shape=shape)
    assert [ramp(1), ramp(0.5), ramp(0)] == pytest.approx([8, middle, 2])


def test_paths_are_relative_to_the_config_and_overrides_to_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/c.yaml").write_text(
        "game: stop\nopponents: [expert, old/run]\nstart_from: a.safetensors\n"
    )
    monkeypatch.chdir(tmp_path)
    config = load_config("sub/c.yaml", {"start_from": "b.safetensors"})
    assert list(config.opponents) == ["expert", str(tmp_path / "sub/old/run")]
    assert config.start_from == str(tmp_path / "b.safetensors")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("game: stop\nstesp: 5", ["line 2", "stesp", "did you mean 'steps'"]),
        ("game: stop\nppo:\n  learning_rat: 1e-3", ["line 3", "did you mean 'learning_rate'"]),
        ("game: stop\nsteps: many", ["line 2", "steps", "must be a number"]),
        ("game: stop\nplayers: 40", ["line 2", "2 to 39 players"]),
        ("game: stop\nrules:\n  live: 2", ["line 3", "did you mean 'lives'"]),
        ("game: stop\ngamma: 0.99", ["line 2", "did you mean 'ppo.gamma'"]),
        ("game: stop\nppo:\n  n_steps: 128", ["line 3", "did you mean 'ppo.rollout'"]),
        ("game: stop\nn_envs: 8", ["line 2", "did you mean 'tables'"]),
        ("game: stop\nppo: {seed: 8}", ["ppo.seed", "did you mean 'seed'"]),
        ("game: stop\nnormalize: true", ["line 2", "no counterpart"]),
        ("game: stop\nppo: {learning_rate: lin_3e-4}", ["{start: 3e-4, end: 0}"]),
        ("game: stop\nstart_from: expert", ["start_from", "has no weights"]),
        ("game: stop\nstart_from: expert@9", ["start_from: level: must be"]),
        ("game: stopp", ["did you mean 'stop'"]),
        ("players: 3", ["game", "is required"]),
        ("game: salta_cavallo", ["no decisions", "trevite eval", "trevite solve"]),
        ("game: stop\nformat: 2", ["format"]),
        ("game: stop\nopponents: exprt", ["opponents", "did you mean 'expert'"]),
        ("game: stop\nopponents: py:os:getcwd", ["opponents", "code"]),
        ("game: stop\ndevice: abacus", ["device", "abacus"]),
        ("game: stop\ntables: 1e9", ["tables"]),
        ("game: stop\nnetwork: {hidden: [4096, 4096, 4096]}", ["network.hidden", "limit"]),
    ],
)
def test_a_bad_config_gets_one_message_and_leaves_no_folder(tmp_path, text, words):
    (tmp_path / "c.yaml").write_text(text)
    outcome = trevite("train", tmp_path / "c.yaml", "--out", tmp_path / "run")
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert [word for word in words if word not in outcome.err] == []
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("name", "words"), [("nowhere.yaml", "no such file"), ("stopp", "did you mean 'stop'")]
)
def test_a_missing_config_is_named(name, words):
    outcome = trevite("train", name)
    assert outcome.status == 2
    assert name in outcome.err
    assert words in outcome.err


def test_part_of_a_schedule_keeps_the_rest_of_the_default():
    config = load_config({"game": "stop"}, {"ppo.ent_coef.start": 0.2})
    assert config.ppo.ent_coef == Ramp(start=0.2, end=0.003, shape="exponential")


def test_setting_one_opponents_share_keeps_the_others():
    assert load_config("stop_memory", {"opponents.pool": 2}).opponents == {"threshold": 1, "pool": 2}
    assert load_config({"game": "stop"}, {"opponents.pool": 2}).opponents == {"self": 1, "pool": 2}


@pytest.mark.parametrize(
    ("key", "given", "meant"),
    [
        ("players", np.int64(3), 3),
        ("players", "3", 3),
        ("players", np.arange(2, 5), [2, 3, 4]),
        ("players", range(2, 5), [2, 3, 4]),
        ("ppo", {"learning_rate": np.float32(1e-3)}, {"learning_rate": 1e-3}),
        ("ppo", {"normalize_advantage": np.False_}, {"normalize_advantage": False}),
        ("rules", {"lives": np.int8(2)}, {"lives": 2}),
        ("start_from", Path("a/b"), "a/b"),
    ],
)
def test_pythons_and_numpys_own_types_mean_what_a_file_would(key, given, meant):
    wanted = load_config({"game": "stop", key: meant}).model_dump_json()
    assert load_config({"game": "stop", key: given}).model_dump_json() == wanted
    assert load_config({"game": "stop"}, {key: given}).model_dump_json() == wanted
