import csv
import errno
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from cli import trevite
from filelock import FileLock
from stable_baselines3.common.callbacks import BaseCallback, ConvertCallback
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from training import TINY, tiny, weights_hash

from trevite import agents
from trevite.envs import InputError
from trevite.train import train
from trevite.train.config import load_config
from trevite.train.config.document import dump_yaml
from trevite.train.runs.run import Interrupted

FIXTURES = Path(__file__).parents[1] / "fixtures"
EVERYTHING = {
    "algorithm": "mmd",
    "players": [2, 4],
    "opponents": ["self", "pool", "casual"],
    "pool__every": 1000,
}


class After(BaseCallback):
    def __init__(self, steps, action):
        super().__init__()
        self.steps, self.action = steps, action

    def _on_step(self):
        if self.action and self.num_timesteps >= self.steps:
            action, self.action = self.action, None
            action()
        return True


@pytest.fixture(scope="module")
def left_alone(tmp_path_factory):
    return train(tiny(**EVERYTHING), tmp_path_factory.mktemp("alone"), progress=False)


@pytest.fixture
def config_file(tmp_path):
    path = tmp_path / "tiny.yml"
    path.write_text(dump_yaml(TINY))
    return path


def test_a_run_leaves_its_config_logs_curve_and_agent(tmp_path, config_file):
    out = tmp_path / "città con spazi"
    changes = "--set", "evaluation.points=2", "--set", "evaluation.against=[random, casual, expert]"
    printed = trevite("train", config_file, "--out", out, "--json", *changes).json
    assert printed["run"] == str(out)
    assert printed["steps"] >= 6000
    assert list(printed["results"]) == ["random", "casual", "expert"]
    assert load_config(out).evaluation.points == 2
    assert json.loads((out / "run.json").read_text())["versions"]["torch"]
    assert json.loads((out / "results.json").read_text())["results"] == printed["results"]
    assert (out / "curve.png").read_bytes().startswith(b"\x89PNG")
    logged = EventAccumulator(str(out / "tensorboard")).Reload().Scalars("eval/win_rate")
    assert (len(logged), logged[-1].step) == (2, printed["steps"])
    rows = list(csv.DictReader((out / "progress.csv").read_text().splitlines()))
    assert len([row for row in rows if row["eval/exploitability"]]) == 2
    again = trevite("eval", out, "--against", "casual", "--games", 60, "--json").json
    assert again["win_rate"] == printed["results"]["casual"]["win_rate"]


def test_runs_without_a_folder_get_new_ones(tmp_path, config_file, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = [train(config_file, overrides={"steps": 1}, progress=False).folder for _ in range(2)]
    assert folders == [Path("runs/tiny-1"), Path("runs/tiny-2")]


def test_a_folder_that_holds_a_run_is_refused_and_untouched(left_alone, config_file):
    before = {path: path.read_bytes() for path in left_alone.folder.rglob("*") if path.is_file()}
    fresh = trevite("train", config_file, "--out", left_alone.folder)
    other = trevite("train", config_file, "--out", left_alone.folder, "--resume")
    assert (fresh.status, other.status) == (2, 2)
    assert "already holds a run" in fresh.err
    assert "was started with players: [2, 4], not 3" in other.err
    assert {path: path.read_bytes() for path in before} == before


def test_resuming_never_replaces_an_agent_that_has_no_checkpoint(tmp_path, left_alone):
    folder = shutil.copytree(
        left_alone.folder, tmp_path / "run", ignore=shutil.ignore_patterns("checkpoints")
    )
    with pytest.raises(InputError, match="no checkpoint"):
        train(folder, resume=True)


def test_a_run_that_a_callback_stops_is_saved_where_it_stopped(tmp_path):
    run = train(tiny(), tmp_path, progress=False, callback=[ConvertCallback(lambda *_: False)])
    assert [int(path.stem) for path in (tmp_path / "checkpoints").iterdir()] == [run.steps] == [1024]


def test_two_processes_cannot_share_a_folder(tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(InputError, match="another process"):
        train(tiny(), tmp_path, progress=False)


def test_ctrl_c_saves_and_resuming_needs_no_pickle(tmp_path, left_alone, monkeypatch):
    with pytest.raises(Interrupted, match="--resume"):
        ctrl_c = After(2000, lambda: signal.raise_signal(signal.SIGINT))
        train(tiny(**EVERYTHING), tmp_path, progress=False, callback=ctrl_c)
    assert weights_hash(agents.load(tmp_path)) != weights_hash(left_alone.agent)
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.setattr(pickle, name, None)
    resumed = train(tmp_path, resume=True, progress=False)
    assert (resumed.steps, weights_hash(resumed.agent)) == (left_alone.steps, weights_hash(left_alone.agent))
    steps = [
        [line.split(",")[0] for line in (run.folder / "progress.csv").open()] for run in (resumed, left_alone)
    ]
    assert steps[0] == steps[1]


KILLED_IN_MID_CHECKPOINT = """
import os, pathlib, signal, sys
from trevite.train import train
replace = pathlib.Path.replace
def die_at_the_second(partial, path):
    if path.parent.name == "checkpoints" and any(path.parent.glob("0*")):
        os.truncate(partial, 1000)
        os.kill(os.getpid(), signal.SIGKILL)
    return replace(partial, path)
pathlib.Path.replace = die_at_the_second
train(sys.argv[1], sys.argv[2], progress=False)
"""


def test_a_run_killed_in_mid_checkpoint_resumes_to_the_same_weights(tmp_path, left_alone):
    killed = subprocess.run([sys.executable, "-c", KILLED_IN_MID_CHECKPOINT, left_alone.folder, tmp_path])
    assert killed.returncode == -signal.SIGKILL
    assert weights_hash(train(tmp_path, resume=True, progress=False).agent) == weights_hash(left_alone.agent)
    assert not list(tmp_path.rglob("*.partial"))


@pytest.mark.parametrize("damage", [lambda data: data[:-100], lambda data: data[:-1] + bytes([data[-1] ^ 1])])
def test_a_damaged_last_checkpoint_is_named_and_the_one_before_is_used(tmp_path, left_alone, damage, capsys):
    folder = shutil.copytree(left_alone.folder, tmp_path / "run")
    last = max((folder / "checkpoints").iterdir())
    last.write_bytes(damage(last.read_bytes()))
    assert weights_hash(train(folder, resume=True, progress=False).agent) == weights_hash(left_alone.agent)
    assert f"{last} is" in capsys.readouterr().err


def test_a_full_disk_is_named_and_loses_no_checkpoint(tmp_path, left_alone, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.raises(InputError, match="No space left"):
        fill_disk = After(3000, lambda: monkeypatch.setattr(os, "fsync", full))
        train(tiny(**EVERYTHING), tmp_path, progress=False, callback=fill_disk)
    monkeypatch.undo()
    assert len(list((tmp_path / "checkpoints").iterdir())) == 1
    assert weights_hash(train(tmp_path, resume=True, progress=False).agent) == weights_hash(left_alone.agent)


def test_a_run_can_start_from_an_agent(tmp_path, left_alone):
    still = tiny(players=4, steps=1000, start_from=str(left_alone.folder), ppo__learning_rate=0)
    assert weights_hash(train(still, tmp_path / "a", progress=False).agent) == weights_hash(left_alone.agent)
    with pytest.raises(InputError, match=r"needs network.hidden: \[16\]"):
        train(still, tmp_path / "b", overrides={"network.hidden": [8]})
    assert not (tmp_path / "b").exists()


def test_a_run_folder_of_format_1_opens_and_goes_on(tmp_path):
    folder = shutil.copytree(FIXTURES / "run-1", tmp_path / "run")
    stored = agents.load(folder)
    assert str(stored.spec) == "Stop, 4 players"
    assert weights_hash(train(folder, resume=True, progress=False).agent) == weights_hash(stored)
    assert train(folder, overrides={"steps": 500}, resume=True, progress=False).steps >= 500
