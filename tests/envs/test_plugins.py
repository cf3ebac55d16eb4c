"""Games that other packages bring, through the entry-point group, and versions side by side."""

import dataclasses
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from registered import own_registry  # noqa: F401

from trevite import agents, envs
from trevite.agents import baselines
from trevite.envs import registry, stop
from trevite.envs.spec import Spec
from trevite.envs.stop.position import StopView
from trevite.serve.table.menu import Menu

pytestmark = pytest.mark.slow

TOY = Path(__file__).parents[2] / "examples" / "alto_basso"


def python(folder, *arguments):
    """Run in `folder`, with the packages that are installed in its `site`."""
    variables = os.environ | {"PYTHONPATH": str(folder / "site")}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def test_the_installed_toy_is_evaluated_trained_and_played_in_a_tournament_on_workers(tmp_path):
    def trevite(command):
        return json.loads(python(tmp_path, "-m", "trevite", *command.split(), "--json").stdout)

    shutil.copytree(TOY, tmp_path / "source")
    offline = "--no-deps", "--no-index", "--no-build-isolation"
    python(tmp_path, "-m", "pip", "install", *offline, "--target", "site", "./source")
    result = trevite("eval expert --game alto_basso --against casual --games 2000")
    assert result["ci95"][0] > result["fair_share"]
    (tmp_path / "toy.yaml").write_text("game: alto_basso\nsteps: 60000\nevaluation: {against: []}\n")
    trevite("train toy.yaml --out run")
    standings = trevite("tournament random run --games 1000 --workers 2")
    assert standings["game"] == "alto_basso-v0"
    assert [each["name"] for each in standings["agents"]] == ["run", "random-v0"]


PLUGINS = {
    "a_base": 'envs.variant("stop-v0", "base")',
    "b_broken": "1 / 0",
    "c_clash": 'envs.variant("stop-v0", "stop")',
    "d_early": 'envs.variant("late", "early")',
    "e_late": 'envs.variant("base-v0", "late")',
}


def test_plugins_may_build_on_each_other_and_a_broken_or_clashing_one_costs_only_a_warning(tmp_path):
    listing = tmp_path / "site" / "mine-1.dist-info"
    listing.mkdir(parents=True)
    (listing / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (listing / "entry_points.txt").write_text(
        "\n".join(["[trevite.games]", *(f"{p} = {p}" for p in PLUGINS)])
    )
    for name, code in PLUGINS.items():
        (tmp_path / "site" / f"{name}.py").write_text(f"from trevite import envs\n{code}\n")
    script = """
import a_base
from trevite.envs import registry, stop
assert registry.find("stop") is stop.GAME
print(*(game.name for game in registry.games()[4:]))
"""
    done = python(tmp_path, "-c", script)
    assert done.stdout.split() == ["base", "late", "early"]
    assert done.stderr.count("cannot import the games of b_broken: ZeroDivisionError") == 1
    assert "another game is already registered as stop-v0" in done.stderr


class NewView(StopView):
    jokers: int


@pytest.mark.usefixtures("own_registry")
def test_a_new_version_gets_no_parts_of_the_old_whose_agents_and_views_go_on_working():
    env, trained = envs.env("stop"), agents.load("pretrained", game="stop")
    env.reset(seed=0)
    view = env.view(env.agent_selection)
    move = trained.move(view, seed=0)
    envs.register(dataclasses.replace(stop.GAME, version=1, view=NewView))

    new = Spec.of("stop", 2)
    assert (new.game.id, list(baselines.makers(new.game))) == ("stop-v1", ["random-v0"])
    assert [registry.part(new.game, kind) for kind in ("drawing", "chart", "solver", "weights")] == [None] * 4
    assert trained.move(view, seed=0) == trained.move(view | {"version": None}, seed=0) == move
    assert agents.load("pretrained").move(view, seed=0) == move
    assert agents.load(trained, game="stop").spec.game is stop.GAME
    menu = Menu(game="stop-v0")
    menu.deal(menu.first)
    with pytest.raises(envs.InputError, match="jokers"):
        envs.from_view(view | {"version": None})


@pytest.mark.usefixtures("own_registry")
def test_a_program_may_put_another_game_under_an_id_and_is_warned_and_loses_the_solver():
    parts = {"baselines": {"casual-v0": None}, "solver": registry.part(stop.GAME, "solver")}
    envs.register(dataclasses.replace(stop.GAME, name="mine", version=2), **parts)
    assert registry.part(registry.find("mine"), "solver")
    with pytest.warns(UserWarning, match="another game is already registered as mine-v2"):
        envs.register(dataclasses.replace(stop.GAME, name="mine", version=2))
    assert not registry.part(registry.find("mine"), "solver")
    assert "casual-v0" in baselines.makers(registry.find("mine"))
