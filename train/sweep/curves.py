"""The learning curves of a sweep's trials, read back from their logs."""

import csv
import logging
from collections.abc import Iterator
from pathlib import Path

from trevite.common.files import read_text
from trevite.common.types import Json
from trevite.train.runs.folder import CSV_FILE
from trevite.train.sweep.summary import Summary, choice_columns

MAX_BYTES = 64 << 20
# The columns of a trial's progress.csv that a curve has, and their names there.
COLUMNS = {
    "steps": "decisions",
    "time/seconds": "seconds",
    "time/cpu_seconds": "cpu_seconds",
    "eval/win_rate": "win_rate",
    "eval/ci95_low": "low",
    "eval/ci95_high": "high",
    "eval/exploitability": "exploitability",
}
SCORES = ("win_rate", "exploitability")

Curve = list[dict[str, float]]  # a row for each evaluation
Curves = dict[Path, Curve]  # by the trial's folder

log = logging.getLogger(__name__)


def read_curves(summary: Summary) -> Curves:
    """A log that is gone or cannot be read is named, and gives an empty curve."""
    folders = (trial.folder for point in summary.points for trial in point.trials if trial.folder)
    return {folder: _read_curve(folder / CSV_FILE) for folder in folders}


def curve_rows(summary: Summary, curves: Curves) -> Iterator[Json]:
    """The rows of `curves.csv`: one for each evaluation of each trial."""
    for number, point in enumerate(summary.points):
        for trial in point.trials:
            if trial.folder is None or point.spec is None:
                continue
            shared = choice_columns(number, point) | {"seed": trial.seed}
            shared.setdefault("game", point.spec.game.name)
            shared.setdefault("players", point.spec.players)
            shared["fair_share"] = point.spec.fair_share
            shared["against"] = point.against[-1] if point.against else None
            for evaluation in curves[trial.folder]:
                row = shared | {name: evaluation.get(name) for name in COLUMNS.values()}
                row["decisions"] = int(evaluation["decisions"])
                win_rate = evaluation.get("win_rate")
                row["lead"] = None if win_rate is None else win_rate - point.spec.fair_share
                yield row


def _read_curve(path: Path) -> Curve:
    """A spreadsheet may have saved the log with semicolons and decimal commas, or in another order."""
    try:
        lines = read_text(path, "log", MAX_BYTES).splitlines() or [""]
        reader = csv.DictReader(lines, delimiter=csv.Sniffer().sniff(lines[0], ",;\t").delimiter)
        rows = [_numbers_in(row) for row in reader if any(row.values())]
        if not all("decisions" in row and all(abs(row.get(name, 0)) <= 1 for name in SCORES) for row in rows):
            raise ValueError("it needs a column of steps, and scores from 0 to 1")
    except (ValueError, csv.Error) as error:
        log.warning("%s is left out of the curves: %s", path, error)
        return []
    return sorted((row for row in rows if row.keys() & SCORES), key=lambda row: row["decisions"])


def _numbers_in(row: dict[str, str]) -> dict[str, float]:
    return {name: float(row[column].replace(",", ".")) for column, name in COLUMNS.items() if row.get(column)}
