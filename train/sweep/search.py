"""Optuna's choice of points, made a batch at a time so that it cannot depend on which trial ends first."""

import functools
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import optuna

from trevite.train.sweep.plan import Choice, Plan
from trevite.train.sweep.settings import Range, Search
from trevite.train.sweep.store import Record
from trevite.train.sweep.summary import Point

MAX_RANDOM_POINTS = 10

Measure = Callable[[list[Choice]], list[Point]]


def search_points(plan: Plan, search: Search, record: Record, measure: Measure, recall: Measure) -> None:
    """The same scores bring the same choices, so a resumed search retraces its finished trials.

    A search opens with random points, and how many depends on `points`. So that `points` may change,
    it takes the opening that retraces the most of what `recall` finds in the folder.
    A search of format 1 passed over its failures, and is retraced in that way as far as it went.
    """
    lenient = search.points if record.format == 1 else 0

    @functools.cache
    def retraced(opening: int) -> tuple[int, int]:
        """How many trials are found, and within how many points."""
        found: set[Path] = set()
        missed = last = 0
        for number, point in enumerate(_search(plan, search, opening, lenient, recall), 1):
            folders = {trial.folder for trial in point.trials if trial.folder}
            last = number if folders - found else last
            found, missed = found | folders, missed + (not folders)
            if not lenient and missed > search.batch + MAX_RANDOM_POINTS + len(found) // 4:
                break  # more than failures explain
        return len(found), last

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        usual = min(MAX_RANDOM_POINTS, search.points // 2)
        opening = max([usual, *range(MAX_RANDOM_POINTS, -1, -1)], key=lambda each: retraced(each)[0])
        list(_search(plan, search, opening, min(lenient, retraced(opening)[1]), measure))
    finally:
        optuna.logging.set_verbosity(verbosity)


def _search(plan: Plan, search: Search, opening: int, lenient: int, measure: Measure) -> Iterator[Point]:
    """`opening` points are random. The first `lenient` are chosen without regard to those that failed."""
    sampler = optuna.samplers.TPESampler(seed=search.seed, n_startup_trials=opening, constant_liar=True)
    higher_is_better = plan.settings.score == "win_rate"
    study = optuna.create_study(sampler=sampler, direction="maximize" if higher_is_better else "minimize")
    worst = -math.inf if higher_is_better else math.inf
    failed: list[optuna.trial.FrozenTrial] = []
    scored = False
    for done in range(0, search.points, search.batch):
        # Optuna passes over a failure, so its region looks untried and draws the search. Count it as the
        # worst of scores, once there is a better one: among failures alone, some would pass for the best.
        while failed and scored and done >= lenient:
            same = failed.pop()
            study.add_trial(
                optuna.create_trial(params=same.params, distributions=same.distributions, value=worst)
            )
        asked = [study.ask() for _ in range(min(search.batch, search.points - done))]
        choices = [{key: _suggest(each, key, axis) for key, axis in plan.axes.items()} for each in asked]
        for each, point in zip(asked, measure(choices), strict=True):
            if point.score is None:
                failed.append(study.tell(each, state=optuna.trial.TrialState.FAIL))
            else:
                study.tell(each, point.score)
                scored = True
            yield point


def _suggest(asked: optuna.Trial, key: str, axis: list[Any] | Range) -> Any:
    if isinstance(axis, list):
        # Optuna takes only scalars as choices, and a value here may be a list of widths or a schedule.
        return axis[asked.suggest_categorical(key, list(range(len(axis))))]
    if axis.whole:
        return asked.suggest_int(key, int(axis.low), int(axis.high), log=axis.log)
    return asked.suggest_float(key, axis.low, axis.high, log=axis.log)
