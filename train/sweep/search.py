"""Optuna's choice of points, made a batch at a time so that it cannot depend on which trial ends first."""

import functools
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import optuna

from trevite.train.sweep.plan import Axis, Choice, SweepPlan
from trevite.train.sweep.settings import SearchSettings
from trevite.train.sweep.store import SweepRecord
from trevite.train.sweep.summary import Point

MAX_RANDOM_POINTS = 10

Measure = Callable[[list[Choice]], list[Point]]


class _Retraced(NamedTuple):
    trials: int  # that the folder has
    points: int  # up to the last one that led to such a trial


def search_points(
    plan: SweepPlan, search: SearchSettings, record: SweepRecord, measure: Measure, recall: Measure
) -> None:
    """Run a tree-structured Parzen estimator (TPE) search, calling `measure` on each batch of points.

    The same scores bring the same choices, so a resumed search retraces its finished trials. A search opens
    with random points, and how many depends on `points`. So that `points` may change, it takes the number
    that retraces the most of what `recall` finds in the folder. A search of format 1 ignored its failures,
    and is retraced in that way as far as it went.
    """
    ignoring_failures = search.points if record.format == 1 else 0

    @functools.cache
    def retraced(random_points: int) -> _Retraced:
        stored: set[Path] = set()
        missing_points = 0
        last_new = 0
        for number, point in enumerate(_search(plan, search, random_points, ignoring_failures, recall), 1):
            folders = {trial.folder for trial in point.trials if trial.folder}
            if folders - stored:
                last_new = number
            stored |= folders
            missing_points += not folders
            explained_by_failures = search.batch + MAX_RANDOM_POINTS + len(stored) // 4
            if not ignoring_failures and missing_points > explained_by_failures:
                break
        return _Retraced(len(stored), last_new)

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        candidates = [min(MAX_RANDOM_POINTS, search.points // 2), *range(MAX_RANDOM_POINTS, -1, -1)]
        random_points = max(candidates, key=lambda candidate: retraced(candidate).trials)
        ignored_so_far = min(ignoring_failures, retraced(random_points).points)
        for _ in _search(plan, search, random_points, ignored_so_far, measure):
            pass
    finally:
        optuna.logging.set_verbosity(verbosity)


def _search(
    plan: SweepPlan, search: SearchSettings, random_points: int, ignoring_failures: int, measure: Measure
) -> Iterator[Point]:
    """The first `ignoring_failures` points are chosen without regard to those that failed."""
    sampler = optuna.samplers.TPESampler(seed=search.seed, n_startup_trials=random_points, constant_liar=True)
    higher_is_better = plan.settings.score == "win_rate"
    study = optuna.create_study(sampler=sampler, direction="maximize" if higher_is_better else "minimize")
    worst = -math.inf if higher_is_better else math.inf
    failures: list[optuna.trial.FrozenTrial] = []
    has_a_score = False
    for done in range(0, search.points, search.batch):
        # Optuna passes over a failure, so its region looks untried and draws the search. Count it as the
        # worst of scores, once there is a better one: among failures alone, some would pass for the best.
        while failures and has_a_score and done >= ignoring_failures:
            failure = failures.pop()
            study.add_trial(
                optuna.create_trial(params=failure.params, distributions=failure.distributions, value=worst)
            )
        batch = [study.ask() for _ in range(min(search.batch, search.points - done))]
        choices = [{key: _suggest(asked, key, axis) for key, axis in plan.axes.items()} for asked in batch]
        for asked, point in zip(batch, measure(choices), strict=True):
            objective = point.lead(plan.settings.score)
            if objective is None:
                failures.append(study.tell(asked, state=optuna.trial.TrialState.FAIL))
            else:
                study.tell(asked, objective)
                has_a_score = True
            yield point


def _suggest(asked: optuna.Trial, key: str, axis: Axis) -> object:
    if isinstance(axis, list):
        # Optuna takes only scalars as choices, and a value here may be a list of widths or a schedule.
        return axis[asked.suggest_categorical(key, list(range(len(axis))))]
    if axis.whole:
        return asked.suggest_int(key, int(axis.low), int(axis.high), log=axis.log)
    return asked.suggest_float(key, axis.low, axis.high, log=axis.log)
