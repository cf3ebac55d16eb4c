"""requirements-bot.txt is enough for a bot. `make wheel-check` also installs it for real."""

import importlib.metadata
import json
import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
LISTED = [line for line in (ROOT / "requirements-bot.txt").read_text().splitlines() if line[0] != "#"]
WITHOUT = """
import sys
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split()))
from trevite.cli import main
main()
"""


def brought_by(requirements):
    for each in map(Requirement, requirements):
        if each.marker is None or each.marker.evaluate({"extra": ""}):
            yield canonicalize_name(each.name)
            yield from brought_by(importlib.metadata.requires(each.name) or [])


def run_as_a_bot_install(*arguments, **options):
    installed = {"trevite", *brought_by(LISTED)}
    absent = [
        module
        for module, sources in importlib.metadata.packages_distributions().items()
        if not installed & set(map(canonicalize_name, sources)) and module.isidentifier()
    ]
    assert {"torch", "scipy"} <= set(absent)
    command = [sys.executable, "-c", WITHOUT, " ".join(absent), *arguments]
    return subprocess.run(command, capture_output=True, text=True, **options)


def test_a_bots_requirements_are_among_the_projects():
    assert set(LISTED) < set(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])


def test_a_bot_plays_a_network_with_its_requirements_alone():
    view = {"game": "stop", "seat": 0, "dealer": 1, "lives": [3, 3], "held": [2], "calls": [None, None]}
    done = run_as_a_bot_install(
        "bot", "pretrained", "--game", "stop", "--rule", "lives=3", input=json.dumps(view)
    )
    assert (done.stderr, json.loads(done.stdout)["move"]) == ("", "swap")


def test_training_there_says_what_to_install(tmp_path):
    done = run_as_a_bot_install("train", "stop", cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert done.stderr == "error: this needs torch: in the trevite folder, run pip install .\n"
