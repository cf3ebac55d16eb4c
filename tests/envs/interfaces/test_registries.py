import importlib
import subprocess
import sys

import gymnasium
import pettingzoo
import pytest

from trevite import envs

GAMES = ["stop", "giardino_fiorito", "salta_cavallo", "manaccia"]


@pytest.mark.parametrize("game", GAMES)
def test_each_version_is_a_module_that_makes_every_interface(game):
    module = importlib.import_module(f"trevite.envs.{game}_v0")
    assert module is getattr(envs, f"{game}_v0")
    for make in module.env, module.raw_env, module.parallel_env:
        env = make(players=3)
        assert (env.metadata["name"], len(env.possible_agents)) == (f"{game}_v0", 3)
    assert module.gym_env(players=3).spec.id == f"trevite/{game}-v0"


def test_a_version_can_be_the_first_import_and_does_not_load_torch_or_the_agents():
    loaded = "{'torch', 'trevite.agents'} & set(sys.modules)"
    code = f"import sys, trevite.envs.stop_v0 as stop; print(stop.env(), {loaded})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "stop_v0 set()\n"


@pytest.mark.parametrize("game", GAMES)
def test_both_registries_make_each_game_with_its_options(game):
    name, options = f"trevite/{game}-v0", {"players": 5, "max_steps": 77}
    for kind, base in ("aec", pettingzoo.AECEnv), ("parallel", pettingzoo.ParallelEnv):
        env = pettingzoo.make(kind, name, **options)
        env.reset(seed=0)
        assert isinstance(env, base)
        assert (len(env.agents), env.view("player_0")["rules"]["max_steps"]) == (5, 77)
    single, many = gymnasium.make(name, **options), gymnasium.make_vec(name, 3, **options)
    assert type(many) is type(envs.vector_env(game, 1))
    assert many.reset(seed=1)[0][0].tolist() == single.reset(seed=1)[0].tolist()
