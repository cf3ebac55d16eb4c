"""Runs a sweep's trials on a cluster, keeping each as it finishes."""

import functools
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from trevite.arena.cluster import Cluster, open_cluster
from trevite.arena.sheets import write_csv
from trevite.common.errors import InputError, need_extra
from trevite.common.folders import last_folder, reserve
from trevite.common.interrupts import on_interrupt
from trevite.common.progress import counting, doing, say
from trevite.train.config.loading import code_file
from trevite.train.runs.inputs import built_in_versions
from trevite.train.runs.own_code import AlgorithmSettings, read_code
from trevite.train.runs.run import Interrupted
from trevite.train.sweep import store
from trevite.train.sweep.curves import curve_rows, read_curves
from trevite.train.sweep.plan import Choice, SweepPlan, SweepSource, read_plan
from trevite.train.sweep.summary import Point, Summary, TrialResult
from trevite.train.sweep.trial import FinishedTrial, Measures, Trial, code_digests, run_trial

TRIALS_CSV = "trials.csv"
POINTS_CSV = "points.csv"
CURVES_CSV = "curves.csv"


def run_sweep(
    sweep: SweepSource,
    out: Path | str | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    resume: bool = False,
    workers: int = 1,
    scheduler: str | None = None,
    progress: bool = True,
    allow_code: bool = False,
) -> Summary:
    """Train every point of a sweep with every seed, and write the tables and plots.

    :param sweep: a shipped sweep's name, a path, a sweep's folder, or the sweep as a dict
    :param out: the sweep's folder; by default a new one under `runs/`
    :param overrides: changes to the training config, by dotted key
    :param resume: keep the trials in `out` that the sweep still asks for, and run the rest
    :param workers: local processes, or else `scheduler`, a Dask address. Neither changes the results.
    :param progress: report the decisions made, and each trial's score, on standard error
    :param allow_code: permit the config to name code, as in `train`
    """
    with doing("Checking the sweep", progress):
        plan = read_plan(sweep, overrides, allow_code)
    if plan.settings.search:
        need_extra("sweep", "optuna")
    name = f"sweep-{plan.path.stem if plan.path else 'sweep'}"
    if resume and out is None:
        out = _folder_to_resume(plan, name)
    with reserve(out, name) as folder:
        record = store.check_folder(folder, resume)
        try:
            with on_interrupt(_stop), open_cluster(workers, scheduler) as cluster:
                summary = _TrialRunner(plan, folder, record, cluster, progress).run_all()
                with doing("Writing the tables and plots", progress):
                    _write_results(summary, plan, record)
        except KeyboardInterrupt:
            again = f"--out {shlex.quote(str(folder))} --resume"
            message = f"Stopped; finished trials are kept. To go on, run this again with {again}"
            raise Interrupted(message) from None
    return summary


def _folder_to_resume(plan: SweepPlan, name: str) -> Path:
    """The sweep's folder that the plan's file lies in, or else the newest one of its name."""
    if plan.path and plan.path.name == store.SWEEP_FILE and (plan.path.parent / store.RECORD_FILE).exists():
        return plan.path.parent
    return last_folder(name)


def _stop() -> None:
    raise KeyboardInterrupt


class _PlannedPoint(NamedTuple):
    point: Point  # whose results are still to be filled in
    trials: list[Trial]


class _TrialRunner:
    """Runs the trials that the folder lacks, and none twice."""

    def __init__(
        self, plan: SweepPlan, folder: Path, record: store.SweepRecord, cluster: Cluster, progress: bool
    ) -> None:
        self._plan = plan
        self._folder = folder
        self._record = record
        self._cluster = cluster
        self._progress = progress
        self._results: dict[str, TrialResult] = {}  # by the trial's name
        self._points: dict[str, Point] = {}  # by their first trial, so that a repeated point counts once
        self._trained = 0
        self._settled = 0  # trained, found in the folder, or repeated
        self._stored_measures = functools.cache(store.stored_measures)

    def run_all(self) -> Summary:
        settings = self._plan.settings
        if settings.search:
            from trevite.train.sweep.search import search_points

            search_points(self._plan, settings.search, self._record, self.measure, self.recall)
        else:
            self.measure(list(self._plan.grid()))
        return Summary(self._folder, settings.score, list(self._points.values()), self._trained)

    def recall(self, choices: list[Choice]) -> list[Point]:
        """The points as the folder has them, with a failure for each trial that it lacks."""
        planned = [self._planned(choice) for choice in choices]
        for point, trials in planned:
            point.trials.extend(self._known(trial) or TrialResult(trial.config.seed) for trial in trials)
        return [point for point, _ in planned]

    def measure(self, choices: list[Choice]) -> list[Point]:
        """The points with all their results, after training what is missing."""
        planned = [self._planned(choice) for choice in choices]
        missing: dict[str, Trial] = {}
        labels: dict[str, str] = {}
        for point, trials in planned:
            for trial in trials:
                if not self._known(trial):
                    missing.setdefault(trial.name, trial)
                    labels.setdefault(trial.name, point.label)
        self._settled += len(choices) * len(self._plan.settings.seeds) - len(missing)
        if missing:
            self._train(list(missing.values()), labels)
        for point, trials in planned:
            point.trials.extend(self._results[trial.name] for trial in trials)
            self._points.setdefault(trials[0].name if trials else repr(point.choice), point)
        return [point for point, _ in planned]

    def _train(self, trials: list[Trial], labels: Mapping[str, str]) -> None:
        self._say(f"{len(trials)} to train now")
        decisions = sum(trial.config.steps for trial in trials)
        with counting("Training the trials", decisions, self._progress, "decisions") as count:
            for trial, finished in self._cluster.run(run_trial, trials, count):
                result = self._results[trial.name] = self._keep(trial, finished)
                self._trained += 1
                self._settled += 1
                self._say(f"{labels[trial.name]}, seed {result.seed}: {_verdict(trial, result)}")

    def _keep(self, trial: Trial, finished: FinishedTrial | str) -> TrialResult:
        if isinstance(finished, str):
            return TrialResult(trial.config.seed, error=finished)
        store.describe(self._folder, self._plan.resolved, self._record)
        store.save_trial(self._folder, trial, finished)
        return self._result(trial, finished.measures)

    def _known(self, trial: Trial) -> TrialResult | None:
        trial_folder = store.trial_folder(self._folder, trial)
        if trial_folder.name not in self._results and (measures := self._stored_measures(trial_folder)):
            self._results[trial_folder.name] = self._result(trial, measures)
        return self._results.get(trial_folder.name)

    def _planned(self, choice: Choice) -> _PlannedPoint:
        settings = self._plan.settings
        try:
            config = self._plan.config(choice)
        except InputError as error:  # a search can combine values that are valid only apart
            failures = [TrialResult(seed, error=str(error)) for seed in settings.seeds]
            return _PlannedPoint(Point(choice, [], failures), [])
        versions = built_in_versions(config.spec.game) | self._record.versions.get(config.game, {})
        algorithm_file = code_file(config.algorithm)
        with_seed = functools.partial(
            Trial,
            inputs=self._plan.inputs.named_by(config).add(config, versions),
            exploit=settings.score == "exploitability",
            allow_code=self._plan.allow_code,
            code_digests=code_digests(config),
            algorithm_code=read_code(algorithm_file) if algorithm_file else None,
            algorithm=AlgorithmSettings.of(config, self._plan.allow_code),
        )
        trials = [with_seed(config.model_copy(update={"seed": seed})) for seed in settings.seeds]
        opponents = list(dict.fromkeys(config.evaluation.against))
        return _PlannedPoint(Point(choice, opponents, [], config.spec), trials)

    def _result(self, trial: Trial, measures: Measures) -> TrialResult:
        if trial.exploit:
            score = measures.exploitability
        else:
            score, _, _ = measures.win_rates[-1]
        return TrialResult(trial.config.seed, store.trial_folder(self._folder, trial), score, measures)

    def _say(self, line: str) -> None:
        if self._progress:
            say(f"[{self._settled}/{self._plan.points * len(self._plan.settings.seeds)}] {line}")


def _verdict(trial: Trial, result: TrialResult) -> str:
    """In the units of the sweep's summary."""
    if result.score is None:
        return f"failed: {result.error}"
    if trial.exploit:
        return f"exploitable by {100 * result.score:.3f} points"
    lead = result.score - trial.config.spec.fair_share
    return f"wins {result.score:.4f}, a lead of {100 * lead:+.3f} points"


def _write_results(summary: Summary, plan: SweepPlan, record: store.SweepRecord) -> None:
    from trevite.train.sweep.plots import write_plots

    folder = summary.folder
    curves = read_curves(summary)
    if (folder / store.TRIALS).exists():
        store.describe(folder, plan.resolved, record)
        write_csv(folder / TRIALS_CSV, list(summary.trial_rows()))
        write_csv(folder / POINTS_CSV, list(summary.point_rows()))
        if rows := list(curve_rows(summary, curves)):
            write_csv(folder / CURVES_CSV, rows)
        else:
            (folder / CURVES_CSV).unlink(missing_ok=True)  # from before the sweep's file was changed
    if not summary.ranked:
        raise InputError(
            f"no point of the sweep finished all its seeds. The first failure: {summary.errors[0]}"
        )
    write_plots(summary, curves)
