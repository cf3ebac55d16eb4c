import csv
import json
import os
import shutil
import signal
import threading
from pathlib import Path

import numpy as np
import optuna
import own_algorithms
import pytest
from cli import trevite
from dask_cluster import separate_cluster, wait_for
from scipy import stats
from training import newer_versions

from trevite import agents
from trevite.arena.cluster import open_cluster
from trevite.arena.tournament import run_tournament
from trevite.common import progress
from trevite.common.errors import InputError
from trevite.common.folders import reserve
from trevite.configs.sweeps import shipped
from trevite.train.config import Config, load_config
from trevite.train.config.document import dump_yaml
from trevite.train.config.settings import NetworkSettings
from trevite.train.runs.inputs import Inputs
from trevite.train.sweep import plots, run, run_sweep, store
from trevite.train.sweep.curves import read_curves
from trevite.train.sweep.plan import read_plan
from trevite.train.sweep.summary import Point, TrialResult
from trevite.train.sweep.trial import FinishedTrial, Measures, Trial, run_trial

pytestmark = pytest.mark.slow

TINY = {
    "game": "stop",
    "players": 2,
    "steps": 1024,
    "tables": 32,
    "network": {"hidden": [8]},
    "ppo": {"rollout": 512, "batch_size": 256},
    "evaluation": {"against": ["expert"], "games": 200, "points": 2},
}
FIXTURES = Path(__file__).parents[1] / "fixtures"
AGENT = (FIXTURES / "run-1" / "agent.safetensors").read_bytes()
LOG = b"steps,train/entropy,eval/win_rate\n500.0,0.6,0.25\n1000.0,0.5,\n1500.0,0.4,0.625\n"
GRID = {"config": TINY, "seeds": 2, "grid": {"ppo.learning_rate": [1e-3, 1e-1]}, "score": "exploitability"}
SPACE = {"ppo.gae_lambda": {"low": 0, "high": 1}, "network.hidden": [[8], [8, 8]]}
SEARCH = {"config": TINY, "seeds": 1, "search": {"points": 30, "batch": 3, "space": SPACE}}


def results(summary):
    """Everything but speeds and places on disk."""
    return [
        (
            point.choice,
            trial.score,
            trial.measures.win_rates,
            (trial.folder / "agent.safetensors").read_bytes(),
        )
        for point in summary.points
        for trial in point.trials
    ]


def table(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return run_sweep(GRID, tmp_path_factory.mktemp("sweep"), progress=False)


@pytest.fixture
def pretend(monkeypatch):
    """Replaces training by a known score, best at a lambda of 0.7. Gives the list of configs trained."""

    class Trained(list):
        stop_after = None
        fails_below = 0  # a lambda

    def score(trial):
        if len(trained) == trained.stop_after:
            raise KeyboardInterrupt
        trained.append(trial.config)
        if (trial.config.shaping, trial.config.seed) == (
            2,
            1,
        ) or trial.config.ppo.gae_lambda < trained.fails_below:
            return "training diverged"
        rate = 1 - abs(trial.config.ppo.gae_lambda - 0.7)
        if trial.config.spec.players >= 10:  # each loses, and the smallest table by most
            rate = 0.8 / trial.config.spec.players
        measures = Measures(steps=1, steps_per_second=1, win_rates=[(rate, 0, 1)], exploitability=1 - rate)
        return FinishedTrial(measures, {"agent.safetensors": AGENT, "progress.csv": LOG, "curve.png": b""})

    trained = Trained()
    monkeypatch.setattr(run, "run_trial", score)
    monkeypatch.setattr(plots, "write_plots", lambda *_: None)
    return trained


def test_a_grid_gives_tables_plots_and_agents(local):
    trials, points = table(local.folder / "trials.csv"), table(local.folder / "points.csv")
    assert [(row["ppo.learning_rate"], row["seed"]) for row in trials] == [
        (rate, seed) for rate in ("0.001", "0.1") for seed in "01"
    ]
    scores = [float(row["exploitability"]) for row in trials]
    assert len(set(scores)) == 4
    interval = stats.ttest_1samp(scores[:2], 0).confidence_interval()
    assert (float(points[0]["low"]), float(points[0]["high"])) == pytest.approx(np.clip(interval, 0, 1))
    assert local.ranked[0].score == pytest.approx(min(sum(scores[:2]), sum(scores[2:])) / 2)
    assert all(
        (local.folder / name).read_bytes().startswith(b"\x89PNG") for name in ("scores.png", "curves.png")
    )
    assert trevite("exploit", local.folder / trials[0]["run"], "--json").json["gain"] == pytest.approx(
        scores[0]
    )


def test_the_curves_come_as_one_tidy_table_and_as_figures_for_a_paper(local):
    rows = table(local.folder / "curves.csv")
    assert [(row["ppo.learning_rate"], row["seed"], row["decisions"]) for row in rows] == [
        (rate, seed, steps) for rate in ("0.001", "0.1") for seed in "01" for steps in ("512", "1024")
    ]
    last = rows[-1]
    assert (last["game"], last["players"], last["against"]) == ("stop", "2", "expert")
    assert float(last["lead"]) == pytest.approx(float(last["win_rate"]) - 0.5)
    assert float(last["exploitability"]) == pytest.approx(local.points[-1].trials[-1].score)
    assert 0 < float(rows[-2]["cpu_seconds"]) < float(last["cpu_seconds"])
    svg = (local.folder / "curves.svg").read_text()
    assert all(text in svg for text in ("fair share, 0.5", "against expert", "CPU seconds", "FillBetween"))
    assert (local.folder / "scores.pdf").read_bytes().startswith(b"%PDF")


def test_tables_of_several_sizes_are_ranked_and_plotted_by_the_lead_over_the_fair_share(pretend, tmp_path):
    summary = run_sweep({"config": TINY, "seeds": 1, "grid": {"players": [10, 20, 30]}}, tmp_path)
    assert [point.choice["players"] for point in summary.ranked] == [30, 20, 10]
    assert str(summary).splitlines()[1] == "  -0.667 (one seed)  players=30: wins 0.0267 against expert"
    assert float(table(tmp_path / "points.csv")[0]["lead"]) == pytest.approx(-0.02)
    means = [
        line.get_xdata()[0] for line in plots.scores_figure(summary).axes[0].lines if line.get_marker() == "o"
    ]
    assert means == pytest.approx([-2 / 3, -1, -2])
    curves = plots.curves_figure(summary, read_curves(summary))
    assert [axes.lines[0].get_ydata()[0] for axes in curves.axes] == pytest.approx([15, 20, 25 - 10 / 3])


def test_a_search_over_table_sizes_seeks_the_lead_and_not_the_smallest_table(pretend, tmp_path, monkeypatch):
    told = []
    monkeypatch.setattr(optuna.Study, "tell", lambda _, asked, score=None, state=None: told.append(score))
    run_sweep({"config": TINY, "seeds": 1, "search": {"points": 1, "space": {"players": [10]}}}, tmp_path)
    assert told[-1] == pytest.approx(0.08 - 0.1)


def test_cases_change_several_keys_at_once_and_an_override_holds_for_them_all(pretend, tmp_path):
    methods = {
        "PPO": {"ppo": {"learning_rate": {"start": 1, "end": 1}}},
        "MMD": {"algorithm": "mmd", "steps": 9},
    }
    sweep = {"config": TINY, "seeds": 1, "cases": {"method": methods}, "grid": {"players": [2, 3]}}
    summary = run_sweep(sweep, tmp_path, overrides={"steps": 77, "ppo.learning_rate.start": 0.5})
    assert summary.points[1].label == "method=PPO, players=3"
    rates = [(config.ppo.learning_rate.start, config.ppo.learning_rate.end) for config in pretend]
    assert rates == [(0.5, 1), (0.5, 1), (0.5, 0), (0.5, 0)]
    assert [(config.algorithm, config.steps) for config in pretend[1:3]] == [("ppo", 77), ("mmd", 77)]
    assert run_sweep(tmp_path, resume=True).trained == 0


def test_a_sweep_across_algorithms_reports_progress_within_a_trial(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(progress, "SECONDS_A_LINE", 0)
    monkeypatch.setattr(plots, "write_plots", lambda *_: None)
    sweep = {"config": TINY, "seeds": 1, "set": {"algorithm_kwargs.learning_rate": 0.1}}
    sweep["grid"] = {"algorithm": ["ppo", "py:own_algorithms:Reinforce"]}
    summary = run_sweep(sweep, tmp_path, allow_code=True)
    assert [point.label for point in summary.points if point.score] == [
        "algorithm=ppo",
        "algorithm=Reinforce",
    ]
    printed = capsys.readouterr().err
    assert printed.index("512 of 2,048 decisions") < printed.index("[1/2]")
    assert "warning" not in printed


def killed_in_a_trial(worker, home):
    """The worker is held still for a second look, so that its trial cannot end just before the kill."""
    if not any(home.glob("trevite-trial-*")):
        return False
    worker.send_signal(signal.SIGSTOP)
    os.waitpid(worker.pid, os.WUNTRACED)
    in_a_trial = any(home.glob("trevite-trial-*"))
    worker.send_signal(signal.SIGKILL if in_a_trial else signal.SIGCONT)
    return in_a_trial


def test_a_separate_scheduler_gives_the_local_results_and_survives_a_killed_worker(
    local, tmp_path, monkeypatch
):
    entrants = [local.points[0].trials[0].folder, "casual"]
    with separate_cluster(tmp_path) as cluster:
        remote = run_sweep(GRID, tmp_path / "both", scheduler=cluster.address, progress=False)
        assert results(remote) == results(local)
        there = run_tournament(entrants, games=400, scheduler=cluster.address)
        assert there.to_json() == run_tournament(entrants, games=400).to_json()

        file = shutil.copy(own_algorithms.__file__, tmp_path / "carried.py")
        config = {key: TINY[key] for key in TINY.keys() - {"ppo", "network"}} | {
            "algorithm": f"py:{file}:Reinforce"
        }
        trial = Trial(load_config(config), Inputs(), False, True, algorithm_code=file.read_bytes())
        here = run_trial(trial)
        file.unlink()
        counted = []
        with open_cluster(scheduler=cluster.address) as workers:
            [(_, there)] = workers.run(run_trial, [trial], counted.append)
            wait_for(lambda: sum(counted) == there.measures.steps)
        assert there.files["agent.safetensors"] == here.files["agent.safetensors"]

        home, victim = next(iter(cluster.workers.items()))
        killer = threading.Thread(target=wait_for, args=[lambda: killed_in_a_trial(victim, home)])
        killer.start()
        survived = run_sweep(GRID, tmp_path / "killed", scheduler=cluster.address, progress=False)
        killer.join()
        assert victim.wait() != 0
        assert any(home.glob("trevite-trial-*")), "the worker died in the middle of a trial"
        assert results(survived) == results(local)

        monkeypatch.setattr("trevite.arena.cluster.VERSION", "0.0.1")
        with pytest.raises(InputError, match=r"has trevite .*; install trevite 0\.0\.1 there"):
            run_sweep(GRID, tmp_path / "old", scheduler=cluster.address)


def test_a_trial_carries_the_agents_that_it_names_beside_the_sweep_file(local, tmp_path):
    shutil.copytree(local.points[0].trials[0].folder, tmp_path / "città")
    changes = {"opponents": ["self", "città"], "start_from": "città", "evaluation": {"against": ["città"]}}
    (tmp_path / "s.yml").write_text(dump_yaml({"config": TINY, "set": changes}), "utf-8")
    plan = read_plan(tmp_path / "s.yml")
    trial = Trial(plan.config({}), plan.inputs, exploit=False)
    shutil.rmtree(tmp_path / "città")
    assert trial.config.evaluation.games == 200
    (tmp_path / "a.safetensors").write_bytes(run_trial(trial).files["agent.safetensors"])
    assert agents.load(tmp_path / "a.safetensors").spec.players == 2


@pytest.mark.parametrize("score", ["win_rate", "exploitability"])
def test_a_search_closes_in_on_the_best_value(pretend, tmp_path, score):
    summary = run_sweep(SEARCH | {"score": score}, tmp_path, progress=False)
    misses = [abs(point.choice["ppo.gae_lambda"] - 0.7) for point in summary.points]
    assert sum(misses[-12:]) < sum(misses[:12]) / 2
    assert summary.ranked[0] is summary.points[misses.index(min(misses))]


def test_a_stopped_search_goes_on_without_repeating_a_trial_and_ends_the_same(pretend, tmp_path):
    (tmp_path / "s.yaml").write_text(dump_yaml(SEARCH))
    command = ["sweep", tmp_path / "s.yaml", "--json", "--out"]
    assert trevite(*command, tmp_path / "whole").json["trained"] == 30
    whole = pretend.copy()
    pretend.clear()
    pretend.stop_after = 17
    stopped = trevite(*command, tmp_path / "parts")
    assert stopped.status == 130
    assert f"--out {tmp_path / 'parts'} --resume" in stopped.err
    assert "add --resume" in trevite(*command, tmp_path / "parts").err
    pretend.stop_after = None
    assert trevite(*command, tmp_path / "parts", "--resume").json["trained"] == 13
    assert pretend == whole
    assert table(tmp_path / "parts" / "trials.csv") == table(tmp_path / "whole" / "trials.csv")


def test_resuming_runs_only_what_is_new_changed_or_damaged(pretend, tmp_path):
    first = run_sweep(GRID, tmp_path)
    assert run_sweep(GRID | {"seeds": 3}, tmp_path, resume=True).trained == 2
    assert run_sweep(GRID, tmp_path, resume=True, overrides={"steps": 2048}).trained == 4
    (first.points[0].trials[0].folder / "trial.json").write_text("{")
    assert run_sweep(GRID, tmp_path, resume=True).trained == 1


def test_a_failed_trial_is_recorded_and_its_point_is_not_ranked(pretend, tmp_path):
    summary = run_sweep(GRID | {"grid": {"shaping": [1, 2]}}, tmp_path / "some")
    assert [point.choice for point in summary.ranked] == [{"shaping": 1}]
    assert [row["error"] for row in table(summary.folder / "trials.csv")] == ["", "", "", "training diverged"]
    assert "since a seed failed: shaping=2" in plots.scores_figure(summary).axes[0].get_title()
    with pytest.raises(InputError, match="The first failure: training diverged"):
        run_sweep(GRID | {"set": {"shaping": 2}}, tmp_path / "all")


def test_a_trial_is_finished_while_its_agent_is_whole_whatever_else_is_deleted(pretend, tmp_path):
    trials = [trial.folder for point in run_sweep(GRID, tmp_path).points for trial in point.trials]
    for name in "curve.png", "progress.csv", "config.yaml":
        (trials[0] / name).unlink()
    assert run_sweep(GRID, tmp_path, resume=True).trained == 0

    (trials[1] / "agent.safetensors").write_bytes(AGENT[:-4])
    (trials[2] / "trial.json").unlink()
    (trials[2] / "agent.safetensors").write_bytes(b"the only copy")
    assert run_sweep(GRID, tmp_path, resume=True).trained == 2
    assert {(trial / "agent.safetensors").read_bytes() for trial in trials} == {AGENT}
    kept = {path.read_bytes() for path in tmp_path.glob("damaged/*/agent.safetensors")}
    assert kept == {AGENT[:-4], b"the only copy"}


def test_a_log_that_a_spreadsheet_saved_again_gives_the_same_curves_or_is_left_out(local, tmp_path, caplog):
    shutil.copytree(local.folder, tmp_path, dirs_exist_ok=True)
    logs = [tmp_path / "trials" / t.folder.name / "progress.csv" for p in local.points for t in p.trials]
    forms = [(";", ",", "utf-8-sig"), ("\t", ".", "utf-16"), (",", ",", "cp1252"), (",", ".", "utf-8-sig")]
    for path, (delimiter, point, encoding) in zip(logs, forms, strict=True):
        header, *rows = csv.reader(path.read_text().splitlines())
        with path.open("w", encoding=encoding, newline="") as file:
            rows = [[cell.replace(".", point).upper() for cell in row] + [""] for row in reversed(rows)]
            csv.writer(file, delimiter=delimiter).writerows([[*header, "città"], *rows, [""] * len(header)])
    summary = run_sweep(GRID, tmp_path, resume=True, progress=False)
    assert (summary.trained, caplog.messages) == (0, [])
    assert (tmp_path / "curves.png").read_bytes() == (local.folder / "curves.png").read_bytes()

    logs[0].unlink()
    logs[1].write_bytes(b"PK\x03\x04\xff\x00")
    logs[2].write_bytes(LOG.replace(b"0.625", b"625"))
    assert plots.curves_figure(summary, read_curves(summary)).axes[0].lines
    assert sum("is left out of the curves" in message for message in caplog.messages) == 3


def failing_search(trained, folder, points, resume=False):
    """Whether each point of a search failed, where a quarter of the range does."""
    trained.fails_below = 0.25
    sweep = SEARCH | {"search": SEARCH["search"] | {"points": points}}
    return [point.score is None for point in run_sweep(sweep, folder, resume=resume, progress=False).points]


def test_a_search_keeps_away_from_where_trials_fail(pretend, tmp_path):
    failed = failing_search(pretend, tmp_path, 60)
    assert any(failed[:20]) and sum(failed[20:]) <= 4
    assert failing_search(pretend, tmp_path, 60, resume=True) == failed
    assert len(pretend) == 60 + sum(failed)


def test_a_search_of_format_1_keeps_its_trials_and_avoids_failures_from_there(pretend, tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(optuna.Study, "add_trial", lambda *_: None)
        before = failing_search(pretend, tmp_path, 24)
    (tmp_path / "sweep.json").write_text('{"format": 1, "versions": {}}')
    stored = set((tmp_path / "trials").iterdir())
    after = failing_search(pretend, tmp_path, 45, resume=True)
    assert sum(before[12:]) > sum(after[24:])
    assert stored <= {tmp_path / row["run"] for row in table(tmp_path / "trials.csv")}
    assert failing_search(pretend, tmp_path, 45, resume=True) == after


@pytest.mark.parametrize(
    "varied",
    [
        {"search": {"points": 8, "space": {"ppo.gae_lambda": [0.5, 0.7]}}},
        {"grid": {"ppo.gae_lambda": [0.5, 0.7, 0.5], "algorithm": ["ppo", "PPO"]}},
    ],
)
def test_a_point_that_comes_up_twice_is_ranked_once(pretend, tmp_path, varied):
    summary = run_sweep({"config": TINY, "seeds": 2} | varied, tmp_path)
    assert [point.choice["ppo.gae_lambda"] for point in summary.ranked] == [0.7, 0.5]
    assert [len(table(tmp_path / name)) for name in ("points.csv", "trials.csv")] == [2, 4]


def test_an_interval_stays_between_0_and_1():
    low, high = (
        Point({}, [], [TrialResult(0, score=a), TrialResult(1, score=a + 0.01)]) for a in (0.01, 0.98)
    )
    assert [*low.ci95, *high.ci95] == pytest.approx([0, 0.0785, 0.9215, 1], abs=1e-4)


def test_the_folder_holds_the_sweep_itself_and_goes_on_from_it(pretend, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("plans").mkdir()
    Path("plans/rival.safetensors").write_bytes(AGENT)
    Path("plans/c.yaml").write_text(dump_yaml(TINY))
    Path("plans/s.yaml").write_text(
        "config: c.yaml\nset: {shaping: 0}\ngrid: {opponents: [self, rival.safetensors]}"
    )
    pretend.stop_after = 4
    assert trevite("sweep", "plans/s.yaml", "--set", "steps=2048", "--out", "out").status == 130
    for name in "s.yaml", "c.yaml":
        Path("plans", name).unlink()
    pretend.stop_after = None
    assert trevite("sweep", "out", "--resume", "--json").json["trained"] == 2
    assert {(config.steps, config.shaping) for config in pretend} == {(2048, 0)}
    assert trevite("sweep", "out/sweep.yaml", "--resume", "--json").json["trained"] == 0

    Path("out/sweep.yaml").write_text(own := "# Mine.\n" + dump_yaml(GRID))
    assert trevite("sweep", "out", "--resume", "--json").json["trained"] == 4
    assert Path("out/sweep.yaml").read_text() == own


def test_a_sweep_runs_code_once_it_is_allowed_and_knows_when_the_code_has_changed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "from trevite import agents\nprint('hello')\ndef make(): return agents.load('casual')\n"
    Path("sweep_rival.py").write_text(code)
    config = TINY | {
        "opponents": "py:sweep_rival.py:make",
        "evaluation": {"against": ["casual"], "games": 20, "points": 0},
    }
    Path("s.yaml").write_text(dump_yaml({"config": config, "seeds": 1}))
    command = ["sweep", "s.yaml", "--out", "out", "--json", "--resume"]
    assert "--allow-code" in trevite(*command).err
    assert [trevite(*command, "--allow-code").json["trained"] for _ in range(2)] == [1, 0]
    Path("sweep_rival.py").write_text(code.replace("casual", "expert"))
    assert trevite(*command, "--allow-code").json["trained"] == 1


def test_a_null_in_set_or_in_a_classs_arguments_is_heeded(tmp_path):
    network = "{slots: 1, extractor: 'py:a.py:A', extractor_kwargs: {bias: null, width: }}"
    config = f"config: {{game: stop, rules: {{lives: 1}}, network: {network}}}\n"
    (tmp_path / "s.yaml").write_text(config + "set:\n  rules:\n  network.slots: null")
    config = read_plan(tmp_path / "s.yaml", allow_code=True).config({})
    assert (config.network.slots, config.network.extractor_kwargs) == (None, {"bias": None})
    assert config.rules == {"lives": 1}


def test_a_folder_in_other_use_is_refused(tmp_path):
    with reserve(tmp_path, "sweep"), pytest.raises(InputError, match="another process"):
        run_sweep(GRID, tmp_path, resume=True)
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match="other files"):
        run_sweep(GRID, tmp_path, resume=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gird:\n  algorithm: [ppo]", "line 2: gird: unknown key; did you mean 'grid'"),
        ("grid:\n  ppo.n_epoch: [1]", "line 3: grid.ppo.n_epoch: unknown key; did you mean 'n_epochs'"),
        (
            "grid:\n  ppo:\n    n_epochs: [1, 0]",
            "line 4: grid.ppo.n_epochs: must be greater than or equal to 1",
        ),
        ("grid:\n  algorithm: ppo", "line 3: grid.algorithm: must be a list of values"),
        ("grid:\n  seed: [1, 2]", "line 3: .*`seeds` alone"),
        ("grid:\n  opponents: [self, exprt]", "line 3: .*did you mean 'expert'"),
        ("set:\n  start_from: py:os:getcwd", "line 3: .*run code"),
        ("grid:\n  network.extractor: [py:a.py:A]", "line 3: .*needs --allow-code"),
        ("set:\n  rules: {lives: 0}", "line 3: set.rules: rules.lives"),
        ("cases:\n  size:\n    small: {playrs: 2}", "line 4: cases.size.small: playrs: unknown key"),
        ("cases:\n  a: {x: {seed: 1}}", "line 3: .*`seeds` alone"),
        ("cases:\n  a: {x: {steps: 1}}\n  b: {y: {steps: 2}}", "line 4: .*set it in one group"),
        ("cases: {a: {x: {steps: 1}}}\ngrid: {steps: [2]}", "line 3: grid.steps: is also given elsewhere"),
        ("grid:\n  algorithm: [ppo, py:a.py:A]", "line 3: .*needs --allow-code"),
        ("seeds: [1, 1]", "line 2: seeds: a seed is repeated"),
        ("seeds: 1e9", "line 2: seeds: .*1 to 10,000"),
        ("seeds: 6000\ngrid: {shaping: [0, 1]}", "line 2: .*limit of 10,000 trials"),
        ("set: {players: 30}\nscore: exploitability", "line 3: score: there is no exact best response"),
        (
            "search:\n  space:\n    ppo.gamma: {low: 0, high: 1, log: true}",
            "line 4: .*above 0 on a log scale",
        ),
        ("search:\n  space:\n    ppo.gamma: {low: 0, high: 2}", "line 4: .*less than or equal to 1"),
        ("search:\n  space:\n    ppo.n_epochs: {low: 1, high: 4}", "line 4: .*whole: true"),
    ],
)
def test_a_fault_in_a_sweep_file_is_named_by_line_before_any_training(tmp_path, text, message):
    (tmp_path / "s.yaml").write_text(f"config: {{game: stop}}\n{text}\n")
    with pytest.raises(InputError, match=f"s.yaml, {message}"):
        run_sweep(tmp_path / "s.yaml", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", shipped())
def test_a_shipped_sweep_is_valid(name):
    assert read_plan(name, allow_code=True).points > 1


def test_a_trial_stored_in_format_1_is_still_read(tmp_path):
    fixture = FIXTURES / "sweep" / "trial.json"
    shutil.copy(fixture, tmp_path)
    (tmp_path / "agent.safetensors").write_bytes(AGENT)
    assert store.stored_measures(tmp_path).model_dump(mode="json") == json.loads(fixture.read_text())


@pytest.mark.parametrize(("before", "after"), [(16, 20), (7, 30), (22, 25)])
def test_raising_a_searchs_points_does_only_new_work(pretend, tmp_path, before, after):
    def search(points):
        return run_sweep(SEARCH | {"search": SEARCH["search"] | {"points": points}}, tmp_path, resume=True)

    first, second = search(before), search(after)
    assert [point.choice for point in second.points[:before]] == [point.choice for point in first.points]
    assert (second.trained, search(after).trained) == (after - before, 0)


def test_a_sweep_of_the_first_release_knows_its_trials_and_its_agents(pretend, tmp_path, monkeypatch):
    shutil.copytree(FIXTURES / "sweep-1" / "trials", tmp_path / "out" / "trials")
    shutil.copy(FIXTURES / "sweep-1" / "sweep.yaml", tmp_path)
    shutil.copy(FIXTURES / "run-1" / "agent.safetensors", tmp_path / "rival.safetensors")
    for trial in (tmp_path / "out" / "trials").iterdir():
        (trial / "agent.safetensors").write_bytes(AGENT)
    newer_versions(monkeypatch, "pretrained-v9")
    summary = run_sweep(tmp_path / "sweep.yaml", tmp_path / "out", resume=True)
    assert (summary.trained, len(summary.ranked)) == (0, 2)
    assert "win_rate against pretrained" in table(summary.folder / "trials.csv")[0]


@pytest.mark.parametrize(("name", "version"), [("sweep-2", 1), ("sweep-3", 2)])
def test_a_stored_search_is_retraced_and_keeps_its_format(pretend, tmp_path, name, version):
    folder = shutil.copytree(FIXTURES / name, tmp_path / name)
    summary = run_sweep(folder, resume=True)
    assert (summary.trained, len(summary.ranked)) == (0, 4)
    assert json.loads((folder / "sweep.json").read_text())["format"] == version


def test_a_sweep_keeps_the_version_of_a_built_in_agent_that_it_met(pretend, tmp_path, monkeypatch):
    def names(folder):
        return {
            point.trials[0].folder.name for point in run_sweep(GRID, tmp_path / folder, resume=True).points
        }

    old = names("old")
    newer_versions(monkeypatch, "expert-v8")
    newer = names("newer")
    newer_versions(monkeypatch, "expert-v9")
    assert (names("old"), names("newer"), old & newer) == (old, newer, set())
    assert (
        json.loads((tmp_path / "newer/sweep.json").read_text())["versions"]["stop-v0"]["expert"]
        == "expert-v8"
    )


def test_a_key_added_later_renames_a_trial_only_when_it_is_set():
    class Network(NetworkSettings):
        later: int = 0

    class Later(Config):
        later: int = 0
        network: Network = Network()

    def name(model, **changes):
        return Trial(model.model_validate(TINY | changes), Inputs(), exploit=False).name

    assert name(Later) == name(Later, later=0) == name(Config)
    assert len({name(Later), name(Later, later=1), name(Later, network={"hidden": [8], "later": 1})}) == 3
