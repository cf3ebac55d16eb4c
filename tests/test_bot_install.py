"""requirements-bot.txt is enough for a bot. `make wheel-check` also installs it for real."""

import importlib.metadata
import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import httpx
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
LISTED = [line for line in (ROOT / "requirements-bot.txt").read_text().splitlines() if line[0] != "#"]
WITHOUT = """
import sys
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split()))
"""
COMMAND = "from trevite.cli import main; main()"
VIEW = {"game": "stop", "seat": 0, "dealer": 1, "lives": [3, 3], "held": [2], "calls": [None, None]}


def brought_by(requirements):
    for each in map(Requirement, requirements):
        if each.marker is None or each.marker.evaluate({"extra": ""}):
            yield canonicalize_name(each.name)
            yield from brought_by(importlib.metadata.requires(each.name) or [])


def as_a_bot_install(*arguments, extras=(), program=COMMAND):
    """The command line that runs `program` with every library hidden that the install lacks."""
    installed = {"trevite", *brought_by([*LISTED, *extras])}
    absent = [
        module
        for module, sources in importlib.metadata.packages_distributions().items()
        if not installed & set(map(canonicalize_name, sources)) and module.isidentifier()
    ]
    assert {"torch", "scipy"} <= set(absent)
    return [sys.executable, "-c", WITHOUT + program, " ".join(absent), *arguments]


def run_as_a_bot_install(*arguments, program=COMMAND, **options):
    command = as_a_bot_install(*arguments, program=program)
    return subprocess.run(command, capture_output=True, text=True, **options)


def test_a_bots_requirements_are_among_the_projects():
    assert set(LISTED) < set(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])


def test_a_bot_plays_a_network_with_its_requirements_alone():
    done = run_as_a_bot_install(
        "bot", "pretrained", "--game", "stop", "--rule", "lives=3", input=json.dumps(VIEW)
    )
    assert (done.returncode, json.loads(done.stdout)["move"]) == (0, "swap")


def test_an_evaluation_runs_there_on_all_cores():
    done = run_as_a_bot_install("eval", "pretrained", "--game", "stop", "--players", "4", "--json")
    assert (done.returncode, json.loads(done.stdout)["games"]) == (0, 100_000), done.stderr


def test_every_built_in_agent_loads_and_plays_there_and_a_bar_can_be_drawn():
    program = """
from trevite import agents, arena
from trevite.common import progress
progress._new_bar()
for name in "random", "casual", "expert", "expert@2", "pretrained":
    arena.evaluate(agents.load(name, game="stop", players=4), games=20, paired=True)
"""
    done = run_as_a_bot_install(program=program)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_the_server_answers_there_with_its_three_further_libraries():
    command = as_a_bot_install("serve", "--port", "0", extras=["fastapi", "fastapi-offline", "uvicorn"])
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            answer = httpx.post(f"{address}/v1/move", json={"view": VIEW}, timeout=120, trust_env=False)
        finally:
            server.terminate()
    assert answer.json()["move"] == "swap"


def test_training_there_says_what_to_install(tmp_path):
    done = run_as_a_bot_install("train", "stop", cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert done.stderr.endswith("error: this needs torch: in the trevite folder, run pip install .\n")
