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
from unittest.mock import Mock

import pytest
from cli import trevite
from filelock import FileLock
from numba.core.compiler_lock import global_compiler_lock
from stable_baselines3.common.callbacks import BaseCallback, ConvertCallback, LogEveryNTimesteps
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.summary.writer.record_writer import RecordWriter
from training import TINY, newer_versions, tiny, weights_hash

from trevite import agents
from trevite.common.compute import cpu_clock
from trevite.envs import InputError
from trevite.train import SelfPlayPPO, train
from trevite.train.config import load_config
from trevite.train.config.document import dump_yaml
from trevite.train.runs import warm_up
from trevite.train.runs.recorder import Recorder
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


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def ctrl_c_after(steps):
    return After(steps, lambda: signal.raise_signal(signal.SIGINT))


@pytest.fixture(scope="module")
def left_alone(tmp_path_factory):
    return train(tiny(**EVERYTHING), tmp_path_factory.mktemp("alone"), progress=False)


@pytest.fixture
def config_file(tmp_path):
    path = tmp_path / "tiny.yml"
    path.write_text(dump_yaml(TINY))
    return path


@pytest.mark.slow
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
    again = trevite("eval", out, "--against", "casual", "--games", 60, "--paired", "--json").json
    assert again["win_rate"] == printed["results"]["casual"]["win_rate"]


def test_a_run_pairs_its_deals_and_without_a_verdict_says_how_many_games_would_give_one(
    tmp_path, config_file
):
    changes = "--set", "steps=100", "--set", "evaluation.games=5"
    printed = trevite("train", config_file, "--out", tmp_path / "run", *changes).out
    result = json.loads((tmp_path / "run/results.json").read_text())["results"]["casual"]
    assert (result["paired"], result["verdict"]) == (True, "not distinguishable")
    assert f"about {result['games_needed']:,} games would show it" in printed
    unpaired = train(tiny(steps=100, evaluation__paired=False), tmp_path / "plain", progress=False)
    assert not unpaired.results["casual"].to_json()["paired"]


@pytest.mark.slow
def test_a_helper_process_warms_up_the_caches_on_first_use_alone(left_alone, monkeypatch):
    config = tiny(steps=10**6, threads=2)
    with warm_up.warming_up(config) as wait:
        assert wait() is None
    monkeypatch.setattr(warm_up, "_is_first_use", lambda _: True)
    with warm_up.warming_up(config) as wait:
        assert wait() == 0


def test_a_runs_cpu_time_leaves_out_compiling(tmp_path, monkeypatch):
    """The clock stands still, but for 100 s of compiling and 1 s of work in the one update."""
    clock = [0.0]
    update = SelfPlayPPO.update

    def compiling_update(algorithm, collector):
        with global_compiler_lock, global_compiler_lock:
            clock[0] += 100
        clock[0] += 1
        return update(algorithm, collector)

    monkeypatch.setattr(SelfPlayPPO, "update", compiling_update)
    monkeypatch.setattr(cpu_clock, "time", Mock(process_time=lambda: clock[0], thread_time=lambda: clock[0]))
    train(tiny(steps=1, evaluation__against=[]), tmp_path, progress=False)
    (row,) = csv.DictReader((tmp_path / "progress.csv").read_text().splitlines())
    assert float(row["time/cpu_seconds"]) == pytest.approx(1)


def test_runs_without_a_folder_get_new_ones(tmp_path, config_file, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = [train(config_file, overrides={"steps": 1}, progress=False).folder for _ in range(2)]
    assert folders == [Path("runs/tiny-1"), Path("runs/tiny-2")]


def test_a_folder_that_holds_a_run_is_refused_and_untouched(left_alone, config_file):
    before = files_in(left_alone.folder)
    fresh = trevite("train", config_file, "--out", left_alone.folder)
    other = trevite("train", config_file, "--out", left_alone.folder, "--resume")
    assert (fresh.status, other.status) == (2, 2)
    assert "already holds a run" in fresh.err
    assert "was started with players: [2, 4], not 3" in other.err
    assert files_in(left_alone.folder) == before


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
        train(tiny(**EVERYTHING), tmp_path, progress=False, callback=ctrl_c_after(2000))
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


@pytest.mark.slow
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


def test_resuming_without_a_whole_checkpoint_is_refused_and_touches_nothing(tmp_path, left_alone):
    folder = shutil.copytree(left_alone.folder, tmp_path / "run")
    for path in (folder / "checkpoints").iterdir():
        os.truncate(path, 1000)
    before = files_in(folder)
    outcome = trevite("train", folder, "--resume", "--set", "steps=9000")
    assert (outcome.status, files_in(folder)) == (2, before)
    assert "no whole checkpoint" in outcome.err


@pytest.mark.slow
def test_a_run_goes_on_with_its_own_copies_when_its_agents_change_or_move(tmp_path, left_alone, capsys):
    project = tmp_path / "project"
    shutil.copytree(left_alone.folder, project / "rival")
    named = {"opponents": ["self", "rival"], "start_from": "rival", "evaluation": {"games": 60, "points": 0}}
    named["evaluation"]["against"] = ["rival"]
    (project / "c.yaml").write_text(dump_yaml(TINY | named | {"players": 4, "steps": 2000}))
    whole = train(project / "c.yaml", tmp_path / "whole", progress=False)
    assert [(name, result.against) for name, result in whole.results.items()] == [
        (str(project / "rival"),) * 2
    ]
    with pytest.raises(Interrupted):
        train(project / "c.yaml", project / "run", progress=False, callback=ctrl_c_after(1))

    moved = shutil.copytree(project, tmp_path / "moved")
    shutil.copy(FIXTURES / "run-1/agent.safetensors", project / "rival")
    retrained = train(project / "run", resume=True, progress=False)
    assert f"{project / 'rival'} has changed" in capsys.readouterr().err
    shutil.rmtree(project)
    by_config = train(moved / "c.yaml", shutil.copytree(moved / "run", moved / "copy"), resume=True)
    shutil.rmtree(moved / "rival")
    for run in retrained, by_config, train(moved / "run", resume=True, progress=False):
        assert weights_hash(run.agent) == weights_hash(whole.agent)
        assert [result.ci95 for result in run.results.values()] == [
            result.ci95 for result in whole.results.values()
        ]


def test_a_run_of_the_first_release_says_that_its_opponent_is_gone(tmp_path):
    folder = shutil.copytree(FIXTURES / "run-1", tmp_path / "run")
    text = (folder / "config.yaml").read_text()
    (folder / "config.yaml").write_text(text.replace("  pool: 1.0", f"  {tmp_path / 'gone'}: 1.0"))
    with pytest.raises(InputError, match=r"opponents: .*gone.*holds no copy"):
        train(folder, resume=True)
    (folder / "config.yaml").write_text(text.replace("start_from: null", f"start_from: {tmp_path / 'gone'}"))
    assert train(folder, resume=True, progress=False).steps == 200


def test_a_run_keeps_the_version_of_a_built_in_agent_that_it_met(tmp_path, monkeypatch):
    def met(folder):
        return train(folder, resume=True, progress=False).results["casual"].against

    old = shutil.copytree(FIXTURES / "run-1", tmp_path / "old")
    newer_versions(monkeypatch, "casual-v8")
    train(tiny(steps=100), tmp_path / "new", progress=False)
    newer_versions(monkeypatch, "casual-v9")
    assert [met(old), met(old), met(tmp_path / "new")] == ["casual-v0", "casual-v0", "casual-v8"]


def test_logs_that_cannot_be_written_do_not_end_a_run(tmp_path, left_alone, monkeypatch, capsys):
    replace = Path.replace

    def as_on_windows(partial, path):
        if path.name in ("progress.csv", "curve.png"):
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(partial, path)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_on_windows)
        run = train(tiny(**EVERYTHING), tmp_path, progress=False)
    assert weights_hash(run.agent) == weights_hash(left_alone.agent)
    assert capsys.readouterr().err.count("warning: progress.csv") == 1
    train(tmp_path, resume=True, progress=False)
    assert (tmp_path / "progress.csv").read_text().splitlines()[-1].startswith(f"{run.steps},")


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("from_step", [0, 2000])
def test_tensorboard_on_a_full_disk_gets_one_warning_and_no_traceback(
    tmp_path, from_step, monkeypatch, capsys
):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def fill_disk():
        monkeypatch.setattr(RecordWriter, "write", full)

    if not from_step:
        fill_disk()
    run = train(
        tiny(), tmp_path, progress=False, callback=[After(from_step, fill_disk), LogEveryNTimesteps(1)]
    )
    assert run.steps >= 6000
    assert capsys.readouterr().err.count("warning: tensorboard") == 1


def test_only_the_newest_checkpoints_are_kept_where_a_config_says_so(tmp_path, left_alone):
    train(tiny(**EVERYTHING, keep_checkpoints=2), tmp_path, progress=False)
    kept, every = (
        sorted(path.name for path in run.glob("checkpoints/*")) for run in (tmp_path, left_alone.folder)
    )
    assert kept == every[-2:] != every


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_the_final_evaluation_says_how_to_go_on(tmp_path, config_file, monkeypatch, number):
    monkeypatch.setattr(Recorder, "evaluate", lambda *_: signal.raise_signal(number))
    outcome = trevite("train", config_file, "--out", tmp_path / "run", "--set", "steps=100")
    assert outcome.status == 130
    assert "config.yaml --resume" in outcome.err


FLUSHED_AFTER_TRAINING = """
import torch
from trevite.train.networks.process_state import torch_turn, training_limits
def flushed():
    return int((torch.full((1 << 18,), 1e-30) * 1e-10).view(torch.int32).eq(0).sum())
with training_limits(), torch_turn(0, threads=2):
    during = flushed()
torch.set_num_threads(2)
print(during, flushed())
"""


@pytest.mark.slow
def test_training_leaves_no_thread_flushing_tiny_numbers_to_zero():
    printed = subprocess.check_output([sys.executable, "-c", FLUSHED_AFTER_TRAINING], text=True)
    assert printed.split() == [str(1 << 18), "0"]


def test_a_run_holds_its_own_copies_of_a_line_up_at_any_level(tmp_path, left_alone):
    other = shutil.copytree(left_alone.folder, tmp_path / "other")
    config = tiny(opponents=f"{other}@2,expert@3", steps=1000)
    train(config, tmp_path / "run", progress=False)
    shutil.rmtree(other)
    index = json.loads((tmp_path / "run/inputs/index.json").read_text())
    assert (list(index["copies"]), index["versions"]["expert"]) == ([str(other)], "expert-v0")
    assert train(tmp_path / "run", overrides={"steps": 2000}, resume=True, progress=False).steps >= 2000


def test_a_comma_in_the_path_of_an_opponent_that_has_gone_makes_no_line_up(tmp_path, left_alone):
    other = shutil.copytree(left_alone.folder, tmp_path / "Rossi, Mario" / "other")
    train(tiny(opponents=str(other), steps=1000), tmp_path / "run", progress=False)
    shutil.rmtree(other.parent)
    assert train(tmp_path / "run", overrides={"steps": 2000}, resume=True, progress=False).steps >= 2000
