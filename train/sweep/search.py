"""Optuna's choice of points, made a batch at a time so that it cannot depend on which trial ends first."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import optuna

from trevite.train.sweep.plan import Choice, Plan
from trevite.train.sweep.settings import Range, Search
from trevite.train.sweep.summary import Point

MOST_RANDOM_POINTS = 10

Measure = Callable[[list[Choice]], list[Point]]


def search_points(plan: Plan, search: Search, measure: Measure, recall: Measure) -> list[Point]:
    """The same scores bring the same choices, so a resumed search retraces its finished trials.

    A search opens with random points, and how many depends on `points`. So that `points` may change,
    it takes the opening that retraces the most of what `recall` finds in the folder.
    """

    def retraced(random_points: int) -> int:
        found: set[Path] = set()
        missed = 0
        for point in _search(plan, search, random_points, recall):
            folders = {trial.folder for trial in point.trials if trial.folder}
            found, missed = found | folders, missed + (not folders)
            if missed > search.batch + MOST_RANDOM_POINTS + len(found) // 4:  # more than failures explain
                break
        return len(found)

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        usual = min(MOST_RANDOM_POINTS, search.points // 2)
        opening = max([usual, *range(MOST_RANDOM_POINTS, -1, -1)], key=functools.cache(retraced))
        return list(_search(plan, search, opening, measure))
    finally:
        optuna.logging.set_verbosity(verbosity)


def _search(plan: Plan, search: Search, random_points: int, measure: Measure) -> Iterator[Point]:
    sampler = optuna.samplers.TPESampler(seed=search.seed, n_startup_trials=random_points, constant_liar=True)
    higher_is_better = plan.settings.score == "win_rate"
    study = optuna.create_study(sampler=sampler, direction="maximize" if higher_is_better else "minimize")
    for done in range(0, search.points, search.batch):
        asked = [study.ask() for _ in range(min(search.batch, search.points - done))]
        choices = [{key: _suggest(each, key, axis) for key, axis in plan.axes.items()} for each in asked]
        for each, point in zip(asked, measure(choices), strict=True):
            if point.score is None:
                study.tell(each, state=optuna.trial.TrialState.FAIL)
            else:
                study.tell(each, point.score)
            yield point


def _suggest(asked: optuna.Trial, key: str, axis: list[Any] | Range) -> Any:
    if isinstance(axis, list):
        # Optuna takes only scalars as choices, and a value here may be a list of widths or a schedule.
        return axis[asked.suggest_categorical(key, list(range(len(axis))))]
    if axis.whole:
        return asked.suggest_int(key, int(axis.low), int(axis.high), log=axis.log)
    return asked.suggest_float(key, axis.low, axis.high, log=axis.log)
