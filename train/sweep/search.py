"""Optuna's choice of points, made a batch at a time so that it cannot depend on which trial ends first."""

from collections.abc import Callable
from typing import Any

import optuna

from trevite.train.sweep.plan import Choice, Plan
from trevite.train.sweep.settings import Range, Search
from trevite.train.sweep.summary import Point

MOST_RANDOM_POINTS = 10


def search_points(plan: Plan, search: Search, measure: Callable[[list[Choice]], list[Point]]) -> list[Point]:
    """The same scores bring the same choices, so a resumed search retraces its finished trials."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        sampler = optuna.samplers.TPESampler(
            seed=search.seed, n_startup_trials=min(MOST_RANDOM_POINTS, search.points // 2), constant_liar=True
        )
        higher_is_better = plan.settings.score == "win_rate"
        study = optuna.create_study(sampler=sampler, direction="maximize" if higher_is_better else "minimize")
        points: list[Point] = []
        while len(points) < search.points:
            asked = [study.ask() for _ in range(min(search.batch, search.points - len(points)))]
            choices = [{key: _suggest(each, key, axis) for key, axis in plan.axes.items()} for each in asked]
            for each, point in zip(asked, measure(choices), strict=True):
                points.append(point)
                if point.score is None:
                    study.tell(each, state=optuna.trial.TrialState.FAIL)
                else:
                    study.tell(each, point.score)
        return points
    finally:
        optuna.logging.set_verbosity(verbosity)


def _suggest(asked: optuna.Trial, key: str, axis: list[Any] | Range) -> Any:
    if isinstance(axis, list):
        # Optuna takes only scalars as choices, and a value here may be a list of widths or a schedule.
        return axis[asked.suggest_categorical(key, list(range(len(axis))))]
    if axis.whole:
        return asked.suggest_int(key, int(axis.low), int(axis.high), log=axis.log)
    return asked.suggest_float(key, axis.low, axis.high, log=axis.log)
