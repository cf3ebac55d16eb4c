import csv
import itertools
import json
import shutil
import threading
from pathlib import Path

import pytest
from cli import trevite
from dask_cluster import separate_cluster, wait_for
from scipy import stats
from training import newer_versions

from trevite import agents
from trevite.arena.tournament import run_tournament
from trevite.common.errors import InputError
from trevite.common.folders import reserve
from trevite.configs.sweeps import shipped
from trevite.train.config import Config
from trevite.train.config.document import dump_yaml
from trevite.train.config.settings import NetworkSettings
from trevite.train.runs.inputs import Inputs
from trevite.train.sweep import run, run_sweep, store
from trevite.train.sweep.plan import read_plan
from trevite.train.sweep.trial import KEPT, Finished, Measures, Trial, run_trial

TINY = {
    "game": "stop",
    "players": 2,
    "steps": 1024,
    "tables": 32,
    "network": {"hidden": [8]},
    "ppo": {"rollout": 512, "batch_size": 256},
    "evaluation": {"against": ["expert"], "games": 200, "points": 2},
}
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

    def score(trial):
        if len(trained) == trained.stop_after:
            raise KeyboardInterrupt
        trained.append(trial.config)
        if trial.config.shaping == 2 and trial.config.seed == 1:
            return "training diverged"
        rate = 1 - abs(trial.config.ppo.gae_lambda - 0.7)
        measures = Measures(steps=1, steps_per_second=1, win_rates=[(rate, 0, 1)], exploitability=1 - rate)
        return Finished(measures, dict.fromkeys(KEPT, b""))

    trained = Trained()
    monkeypatch.setattr(run, "run_trial", score)
    monkeypatch.setattr("trevite.train.sweep.plots.scores_png", lambda summary: b"")
    return trained


def test_a_grid_gives_tables_plots_and_agents(local):
    trials, points = table(local.folder / "trials.csv"), table(local.folder / "points.csv")
    assert [(row["ppo.learning_rate"], row["seed"]) for row in trials] == [
        (rate, seed) for rate in ("0.001", "0.1") for seed in "01"
    ]
    scores = [float(row["exploitability"]) for row in trials]
    assert len(set(scores)) == 4
    interval = stats.ttest_1samp(scores[:2], 0).confidence_interval()
    assert (float(points[0]["low"]), float(points[0]["high"])) == pytest.approx(tuple(interval))
    assert local.ranked[0].score == pytest.approx(min(sum(scores[:2]), sum(scores[2:])) / 2)
    assert all(
        (local.folder / name).read_bytes().startswith(b"\x89PNG") for name in ("scores.png", "curves.png")
    )
    assert trevite("exploit", local.folder / trials[0]["run"], "--json").json["gain"] == pytest.approx(
        scores[0]
    )


def test_a_separate_scheduler_gives_the_local_results_and_survives_a_killed_worker(
    local, tmp_path, monkeypatch
):
    entrants = [local.points[0].trials[0].folder, "casual"]
    with separate_cluster(tmp_path) as cluster:
        remote = run_sweep(GRID, tmp_path / "both", scheduler=cluster.address, progress=False)
        assert results(remote) == results(local)
        there = run_tournament(entrants, games=400, scheduler=cluster.address)
        assert there.to_json() == run_tournament(entrants, games=400).to_json()

        home, victim = next(iter(cluster.workers.items()))
        killer = threading.Thread(
            target=lambda: (wait_for(lambda: any(home.glob("trevite-trial-*"))), victim.kill())
        )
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
    with pytest.raises(InputError, match="The first failure: training diverged"):
        run_sweep(GRID | {"set": {"shaping": 2}}, tmp_path / "all")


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
        ("set:\n  rules: {lives: 0}", "line 3: set.rules: rules.lives"),
        ("seeds: [1, 1]", "line 2: seeds: a seed is repeated"),
        ("seeds: 1e9", "line 2: seeds: .*1 to 10,000"),
        ("seeds: 6000\ngrid: {shaping: [0, 1]}", "line 2: .*limit of 10,000 trials"),
        ("set: {players: 30}\nscore: exploitability", "line 3: score: there is no exact best reply"),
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
    assert read_plan(name).points > 1


def test_a_trial_stored_in_format_1_is_still_read(tmp_path):
    fixture = Path(__file__).parents[1] / "fixtures" / "sweep" / "trial.json"
    shutil.copy(fixture, tmp_path)
    for name in KEPT:
        (tmp_path / name).touch()
    assert store.stored_measures(tmp_path).model_dump(mode="json") == json.loads(fixture.read_text())


@pytest.mark.parametrize(("before", "after"), [(16, 20), (7, 30), (22, 25)])
def test_raising_a_searchs_points_does_only_new_work(pretend, tmp_path, before, after):
    def search(points):
        return run_sweep(SEARCH | {"search": SEARCH["search"] | {"points": points}}, tmp_path, resume=True)

    first, second = search(before), search(after)
    assert [point.choice for point in second.points[:before]] == [point.choice for point in first.points]
    assert (second.trained, search(after).trained) == (after - before, 0)


def test_a_sweep_of_the_first_release_knows_its_trials_and_its_agents(pretend, tmp_path, monkeypatch):
    fixtures = Path(__file__).parents[1] / "fixtures"
    shutil.copytree(fixtures / "sweep-1" / "trials", tmp_path / "out" / "trials")
    shutil.copy(fixtures / "sweep-1" / "sweep.yaml", tmp_path)
    shutil.copy(fixtures / "run-1" / "agent.safetensors", tmp_path / "rival.safetensors")
    for trial, name in itertools.product((tmp_path / "out" / "trials").iterdir(), KEPT):
        (trial / name).touch()
    newer_versions(monkeypatch, "pretrained-v9")
    summary = run_sweep(tmp_path / "sweep.yaml", tmp_path / "out", resume=True)
    assert (summary.trained, len(summary.ranked)) == (0, 2)
    assert "win_rate against pretrained" in table(summary.folder / "trials.csv")[0]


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
