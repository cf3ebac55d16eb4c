"""Runs a sweep's trials on a cluster, keeping each as it finishes."""

import functools
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from trevite.arena.cluster import Cluster, open_cluster
from trevite.arena.sheets import write_csv
from trevite.common.errors import InputError, need_extra
from trevite.common.files import write_atomically
from trevite.common.folders import last_folder, reserve
from trevite.common.interrupts import on_interrupt
from trevite.train.runs.inputs import built_in_versions
from trevite.train.runs.run import Interrupted
from trevite.train.sweep import store
from trevite.train.sweep.plan import Choice, Plan, Source, code_digests, read_plan
from trevite.train.sweep.summary import Outcome, Point, Summary
from trevite.train.sweep.trial import Measures, Trial, run_trial

TRIALS_CSV, POINTS_CSV, SCORES_PNG, CURVES_PNG = "trials.csv", "points.csv", "scores.png", "curves.png"


def run_sweep(
    sweep: Source,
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
    :param progress: print a line for each trial on standard error
    :param allow_code: permit the config to name code, as in `train`
    """
    plan = read_plan(sweep, overrides, allow_code)
    search = plan.settings.search
    if search:
        need_extra("sweep", "optuna")
    name = f"sweep-{plan.path.stem if plan.path else 'sweep'}"
    if resume and out is None:
        home = plan.path.parent if plan.path and plan.path.name == store.SWEEP_FILE else None
        out = home if home and (home / store.RECORD_FILE).exists() else last_folder(name)
    with reserve(out, name) as folder:
        record = store.check_folder(folder, resume)
        try:
            with on_interrupt(_stop), open_cluster(workers, scheduler) as cluster:
                runner = _Runner(plan, folder, record, cluster, progress)
                if search:
                    from trevite.train.sweep.search import search_points

                    search_points(plan, search, record, runner.measure, runner.recall)
                else:
                    runner.measure(list(plan.grid()))
                summary = Summary(folder, plan.settings.score, list(runner.points.values()), runner.trained)
                if (folder / store.TRIALS).exists():
                    store.describe(folder, plan.resolved, record)
                    write_csv(folder / TRIALS_CSV, list(summary.trial_rows()))
                    write_csv(folder / POINTS_CSV, list(summary.point_rows()))
                _write_plots(summary)
        except KeyboardInterrupt:
            again = f"--out {shlex.quote(str(folder))} --resume"
            raise Interrupted(
                f"Stopped; finished trials are kept. To go on, run this again with {again}"
            ) from None
    return summary


def _stop() -> None:
    raise KeyboardInterrupt


class _Runner:
    def __init__(
        self, plan: Plan, folder: Path, record: store.Record, cluster: Cluster, progress: bool
    ) -> None:
        self.plan, self.folder, self.record = plan, folder, record
        self.cluster, self.progress = cluster, progress
        self.outcomes: dict[str, Outcome] = {}  # by the trial's name
        self.points: dict[str, Point] = {}  # by their trials, so that one that comes up twice counts once
        self.trained = self.met = 0
        self._stored = functools.cache(store.stored_measures)

    def recall(self, choices: list[Choice]) -> list[Point]:
        """The points as the folder has them, with a failure for each trial that it lacks."""
        planned = [self._trials(choice) for choice in choices]
        for point, trials in planned:
            point.trials.extend(self._known(trial) or Outcome(trial.config.seed) for trial in trials)
        return [point for point, _ in planned]

    def measure(self, choices: list[Choice]) -> list[Point]:
        planned = [self._trials(choice) for choice in choices]
        waiting: dict[str, tuple[Trial, Point]] = {}
        for point, trials in planned:
            for trial in trials:
                if not self._known(trial):
                    waiting.setdefault(trial.name, (trial, point))
        self.met += len(choices) * len(self.plan.settings.seeds) - len(waiting)
        if waiting:
            self._say(f"{len(waiting)} to train now")
        for trial, result in self.cluster.run(run_trial, [trial for trial, _ in waiting.values()]):
            if isinstance(result, str):
                outcome = Outcome(trial.config.seed, error=result)
            else:
                store.describe(self.folder, self.plan.resolved, self.record)
                store.save_trial(self.folder, trial, result)
                outcome = self._finished(trial, result.measures)
            self.outcomes[trial.name] = outcome
            self.trained, self.met = self.trained + 1, self.met + 1
            found = f"failed: {outcome.error}" if outcome.score is None else f"scores {outcome.score:.4f}"
            self._say(f"{waiting[trial.name][1].label}, seed {outcome.seed}, {found}")
        for point, trials in planned:
            point.trials.extend(self.outcomes[trial.name] for trial in trials)
            self.points.setdefault(trials[0].name if trials else repr(point.choice), point)
        return [point for point, _ in planned]

    def _known(self, trial: Trial) -> Outcome | None:
        own = store.trial_folder(self.folder, trial)
        if own.name not in self.outcomes and (measures := self._stored(own)):
            self.outcomes[own.name] = self._finished(trial, measures)
        return self.outcomes.get(own.name)

    def _trials(self, choice: Choice) -> tuple[Point, list[Trial]]:
        settings = self.plan.settings
        try:
            config = self.plan.config(choice)
        except InputError as error:  # a search can combine values that are valid only apart
            return Point(choice, [], [Outcome(seed, error=str(error)) for seed in settings.seeds]), []
        configs = [config.model_copy(update={"seed": seed}) for seed in settings.seeds]
        plain = built_in_versions(config.spec.game) | self.record.versions.get(config.game, {})
        inputs = self.plan.inputs.named_by(config).add(config, plain)
        exploit, code = settings.score == "exploitability", code_digests(config)
        trials = [Trial(each, inputs, exploit, self.plan.allow_code, code) for each in configs]
        return Point(choice, list(dict.fromkeys(config.evaluation.against)), []), trials

    def _finished(self, trial: Trial, measures: Measures) -> Outcome:
        score = measures.exploitability if trial.exploit else measures.win_rates[-1][0]
        return Outcome(trial.config.seed, store.trial_folder(self.folder, trial), score, measures)

    def _say(self, line: str) -> None:
        if self.progress:
            total = self.plan.points * len(self.plan.settings.seeds)
            print(f"[{self.met}/{total}] {line}", file=sys.stderr, flush=True)


def _write_plots(summary: Summary) -> None:
    from trevite.train.sweep.plots import curves_png, scores_png

    if not summary.ranked:
        raise InputError(
            f"no point of the sweep finished all its seeds. The first failure: {summary.errors[0]}"
        )
    write_atomically(summary.folder / SCORES_PNG, scores_png(summary))
    if curves := curves_png(summary):
        write_atomically(summary.folder / CURVES_PNG, curves)
    else:
        (summary.folder / CURVES_PNG).unlink(missing_ok=True)  # from before the sweep's file was changed
