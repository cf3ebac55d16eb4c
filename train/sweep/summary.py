"""A sweep's results: each trial, and each point's mean over its seeds."""

import json
import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trevite.common.types import Json
from trevite.envs.spec import Spec
from trevite.train.sweep.settings import Score
from trevite.train.sweep.trial import Measures

MAX_PRINTED = 12


def margin_of_mean(values: Sequence[float]) -> float:
    """Half the width of Student's 95% interval of the mean of two or more values."""
    from scipy.special import stdtrit  # which takes a fraction of the time of scipy.stats to import

    return float(stdtrit(len(values) - 1, 0.975)) * statistics.stdev(values) / math.sqrt(len(values))


def mean_interval(values: Sequence[float]) -> tuple[float, float] | None:
    """The 95% interval of the mean of some fractions, cut to lie from 0 to 1. One value has none."""
    if len(values) < 2:
        return None
    mean = statistics.fmean(values)
    margin = margin_of_mean(values)
    return max(0.0, mean - margin), min(1.0, mean + margin)


@dataclass(frozen=True)
class TrialResult:
    """One training run of a sweep.

    :param folder: where its agent and logs are, if it finished
    :param score: its win rate or exploitability, if it finished
    :param measures: all that it measured, if it finished
    :param error: why it did not
    """

    seed: int
    folder: Path | None = None
    score: float | None = None
    measures: Measures | None = None
    error: str | None = None


@dataclass(frozen=True)
class Point:
    """One choice of values, tried with every seed.

    :param choice: the value of each key that the sweep varies, and the name of each case
    :param against: the opponents of its evaluation. A win rate that is a score is against the last.
    :param trials: one for each seed
    :param spec: its largest table. None if the choice makes no valid config.
    """

    choice: dict[str, Any]
    against: list[str]
    trials: list[TrialResult]
    spec: Spec | None = None

    @property
    def score(self) -> float | None:
        """The mean over seeds. None if any failed, since the others alone would flatter the point."""
        return statistics.fmean(self.seed_scores) if self.seed_scores else None

    @property
    def ci95(self) -> tuple[float, float] | None:
        """Student's 95% interval of `score`. None with one seed."""
        return mean_interval(self.seed_scores)

    @property
    def seed_scores(self) -> list[float]:
        """The score of each seed, or none at all if any failed."""
        scores = [trial.score for trial in self.trials if trial.score is not None]
        return scores if len(scores) == len(self.trials) else []

    @property
    def label(self) -> str:
        """The `choice` as text."""
        return label_of(self.choice) or "the config"

    def baseline(self, score: Score) -> float:
        """What a `score` is measured from: the fair share for a win rate, and 0 for exploitability."""
        return self.spec.fair_share if self.spec and score == "win_rate" else 0.0

    def lead(self, score: Score) -> float | None:
        """Its score less the `baseline`. Unlike a win rate, this compares tables of different sizes."""
        return None if self.score is None else self.score - self.baseline(score)


@dataclass(frozen=True)
class Summary:
    """What `run_sweep` returns.

    :param folder: the sweep's folder
    :param score: `win_rate` or `exploitability`
    :param points: in the order tried, each once
    :param trained: how many trials the folder lacked, and were run
    """

    folder: Path
    score: Score
    points: list[Point]
    trained: int

    @property
    def ranked(self) -> list[Point]:
        """The points that have a score, the best first: by lead over the fair share, or by exploitability."""
        scored = [point for point in self.points if point.score is not None]
        return sorted(scored, key=lambda point: point.lead(self.score) or 0, reverse=self.score == "win_rate")

    @property
    def errors(self) -> list[str]:
        """The message of each trial that failed."""
        return [trial.error for point in self.points for trial in point.trials if trial.error is not None]

    def to_json(self) -> Json:
        """What `trevite sweep --json` prints."""
        return {
            "sweep": str(self.folder),
            "score": self.score,
            "trained": self.trained,
            "failed": len(self.errors),
            "best": self.points.index(self.ranked[0]) if self.ranked else None,
            "points": [self._point_json(point) for point in self.points],
        }

    def _point_json(self, point: Point) -> Json:
        trials = [
            {
                "seed": trial.seed,
                "score": trial.score,
                "run": trial.folder and str(trial.folder),
                "error": trial.error,
            }
            for trial in point.trials
        ]
        scores = {"choice": point.choice, "score": point.score, "ci95": point.ci95 and list(point.ci95)}
        return scores | self._lead_columns(point, point.score) | {"trials": trials}

    def _lead_columns(self, point: Point, win_rate: float | None) -> Json:
        if self.score != "win_rate":
            return {}
        fair_share = point.spec.fair_share if point.spec else None
        lead = None if win_rate is None else win_rate - point.baseline(self.score)
        return {"fair_share": fair_share, "lead": lead}

    def point_rows(self) -> Iterator[Json]:
        """The rows of `points.csv`."""
        for number, point in enumerate(self.points):
            low, high = point.ci95 or (None, None)
            row = choice_columns(number, point) | {self.score: point.score, "low": low, "high": high}
            row["seeds"] = sum(trial.error is None for trial in point.trials)
            yield row | self._lead_columns(point, point.score)

    def trial_rows(self) -> Iterator[Json]:
        """The rows of `trials.csv`."""
        for number, point in enumerate(self.points):
            for trial in point.trials:
                row = choice_columns(number, point)
                row |= {"seed": trial.seed, self.score: trial.score, "error": trial.error}
                if trial.measures and trial.folder:
                    for name, rates in zip(point.against, trial.measures.win_rates, strict=True):
                        columns = (f"{figure} against {name}" for figure in ("win_rate", "low", "high"))
                        row |= dict(zip(columns, rates, strict=True))
                    row["decisions"] = trial.measures.steps
                    row["decisions_per_second"] = round(trial.measures.steps_per_second)
                    row["run"] = trial.folder.relative_to(self.folder).as_posix()
                yield row | self._lead_columns(point, trial.score)

    def __str__(self) -> str:
        measure = "lead over the fair share" if self.score == "win_rate" else "exploitability"
        lines = [f"Mean {measure} in percentage points, with its 95% interval over seeds, the best first:"]
        lines += [self._line(point) for point in self.ranked[:MAX_PRINTED]]
        if self.errors:
            lines.append(f"{len(self.errors)} of the trials failed. The first: {self.errors[0]}")
        return "\n".join([*lines, f"The tables, plots and agents are in {self.folder}"])

    def _line(self, point: Point) -> str:
        number_format = "+.3f" if self.score == "win_rate" else ".3f"

        def in_points(score: float) -> str:
            return format(100 * (score - point.baseline(self.score)), number_format)

        interval = " to ".join(map(in_points, point.ci95)) if point.ci95 else "one seed"
        line = f"  {in_points(point.score or 0)} ({interval})  {point.label}"
        return (
            f"{line}: wins {point.score:.4f} against {point.against[-1]}"
            if self.score == "win_rate"
            else line
        )


def label_of(choice: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={_shown(key, value)}" for key, value in choice.items())


def _shown(key: str, value: object) -> object:
    if key == "algorithm":
        return str(value).rpartition(":")[2]
    return f"{value:.3g}" if isinstance(value, float) else _cell(value)


def _cell(value: object) -> object:
    return json.dumps(value) if isinstance(value, list | dict | bool | None) else value


def choice_columns(number: int, point: Point) -> Json:
    """The columns that each of a sweep's CSV files begins with."""
    return {"point": number} | {key: _cell(value) for key, value in point.choice.items()}
