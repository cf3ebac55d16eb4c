"""A key that has no effect under the config's other settings is refused, or else named in a warning."""

import pytest
from training import TINY

from trevite.configs import shipped
from trevite.envs import InputError
from trevite.train import train
from trevite.train.config import load_config
from trevite.train.config.document import dump_yaml
from trevite.train.config.unused import check_unused_keys
from trevite.train.sweep.plan import read_plan

STOP = {"game": "stop"}
MEMORY = {"memory_class": "py:a.py:A"}


def check(source, overrides=None, **options):
    check_unused_keys(source, overrides or {}, load_config(source, overrides), **options)


@pytest.mark.parametrize(
    ("keys", "unused"),
    [
        ({"mmd": {"magnet_coef": 0.2}}, "mmd.magnet_coef"),
        ({"mmd": {"magnet_rate": 0}}, "mmd.magnet_rate"),
        ({"algorithm": "mmd", "ppo": {"clip_range": 0.1}}, "ppo.clip_range"),
        ({"algorithm_kwargs": {"width": 1}}, "algorithm_kwargs"),
        ({"network": {"tape": "lives"}}, "network.tape"),
        ({"network": MEMORY | {"memory": 8}}, "network.memory"),
        ({"network": MEMORY | {"tape": "lives"}}, "network.tape"),
        ({"network": {"memory_kwargs": {"size": 1}}}, "network.memory_kwargs"),
        ({"network": {"extractor_kwargs": {"size": 1}}}, "network.extractor_kwargs"),
        ({"ppo": {"unroll": 4}}, "ppo.unroll"),
        ({"ppo": {"predict_coef": 1}}, "ppo.predict_coef"),
        ({"ppo": {"predict_after": 0.5}}, "ppo.predict_after"),
        ({"pool": {"size": 2}}, "pool.size"),
        ({"opponents": {"self": 1, "pool": 0}, "pool": {"every": 9}}, "pool.every"),
    ],
)
def test_a_key_without_effect_is_refused_with_its_line_before_any_training(keys, unused, tmp_path):
    (tmp_path / "c.yaml").write_text(dump_yaml(TINY | keys))
    with pytest.raises(InputError, match=rf"c.yaml, line \d+: {unused}: has no effect"):
        train(tmp_path / "c.yaml", tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("name", shipped())
def test_every_key_of_a_shipped_config_has_an_effect(name, capsys):
    check(name)
    assert capsys.readouterr().err == ""


def test_a_memory_in_policy_kwargs_gives_unroll_its_effect(capsys):
    check(STOP | {"ppo": {"unroll": 4}}, policy_kwargs=["memory_class"])
    assert capsys.readouterr().err == ""


def test_a_memory_in_policy_kwargs_may_replace_that_of_a_shipped_config(capsys):
    check("giardino_fiorito_memory", policy_kwargs=["memory_class"])
    assert capsys.readouterr().err.startswith("warning: network.memory has no effect")


def test_a_stored_config_runs_and_warns_only_of_what_was_changed(capsys):
    stored = load_config(STOP).model_dump(mode="json")
    check(stored)
    assert capsys.readouterr().err == ""
    check(stored | {"mmd": {"magnet_coef": 0.2}})
    assert capsys.readouterr().err == "warning: mmd.magnet_coef has no effect without algorithm: mmd\n"
    with pytest.raises(InputError, match="has no effect"):
        check(stored, {"mmd.magnet_coef": 0.2})


@pytest.mark.parametrize(
    ("keys", "overrides", "unused"),
    [
        ({"algorithm": "mmd", "mmd": {"magnet_coef": 0.2}}, {"algorithm": "ppo"}, "mmd.magnet_coef"),
        ({"ppo": {"unroll": 12}}, {}, "ppo.unroll"),
        ({"evaluation": {"points": 0, "point_games": 9}}, {}, "evaluation.point_games"),
    ],
)
def test_a_key_that_cannot_have_misled_gets_a_warning(keys, overrides, unused, capsys):
    check(STOP | keys, overrides)
    assert capsys.readouterr().err.startswith(f"warning: {unused} has no effect")


@pytest.mark.parametrize(
    "sweep",
    [
        {"set": {"mmd.magnet_coef": 0.2}, "grid": {"algorithm": ["ppo", "mmd"]}},
        {"grid": {"algorithm": ["ppo", "mmd"], "mmd.magnet_coef": [0.1, 0.2], "ppo.clip_range": [0.1]}},
        {"search": {"space": {"network.memory": [0, 8], "ppo.unroll": [4, 8]}}},
    ],
)
def test_in_a_sweep_it_is_enough_that_one_point_uses_a_key(sweep, capsys):
    assert read_plan({"config": STOP} | sweep).points > 1
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("sweep", "where"),
    [
        ({"grid": {"mmd.magnet_coef": [0.05, 0.2]}}, "grid.mmd.magnet_coef"),
        (
            {"search": {"space": {"ppo.unroll": {"low": 2, "high": 9, "whole": True}}}},
            "search.space.ppo.unroll",
        ),
        ({"set": {"pool": {"size": 2}}}, "set.pool: pool.size"),
        ({"cases": {"size": {"small": {"pool.size": 2}}}}, "cases.size.small: pool.size"),
        ({"config": STOP | {"ppo": {"unroll": 4}}}, "config.ppo.unroll"),
    ],
)
def test_a_sweep_refuses_a_key_that_no_point_uses(sweep, where):
    with pytest.raises(InputError, match=f"^{where}: has no effect"):
        read_plan({"config": STOP} | sweep)
