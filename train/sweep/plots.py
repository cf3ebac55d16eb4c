"""A sweep's two pictures: the score of each point, and the learning curves of the best."""

import csv
import logging
import statistics
import textwrap
from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure

from trevite.common.files import png_of, read_text
from trevite.train.runs.folder import CSV_FILE
from trevite.train.sweep.summary import Summary, mean_interval

MAX_POINTS, MAX_CURVES = 40, 6
MAX_BYTES = 64 << 20
CURVES = ("eval/win_rate", "eval/exploitability")

Log = list[dict[str, float]]

log = logging.getLogger(__name__)


def scores_png(summary: Summary) -> bytes:
    points = summary.ranked[:MAX_POINTS]
    labels = [_wrapped(point.label, 44) for point in points]
    lines = max(label.count("\n") + 1 for label in labels)
    figure = Figure(figsize=(9, 1.5 + len(points) * (0.15 + 0.17 * lines)), layout="constrained")
    axes = figure.subplots()
    for row, point in enumerate(points):
        if point.ci95:
            axes.plot(point.ci95, [row, row], color="C0", marker="|")
        seeds = [trial.score or 0 for trial in point.trials]
        axes.plot(seeds, [row + 0.2] * len(seeds), ".", color="grey", alpha=0.6)
        axes.plot(point.score or 0, row, "o", color="C0")
    axes.set_yticks(range(len(points)), labels, parse_math=False, fontsize="small")
    axes.set(ylim=(len(points) - 0.4, -0.6), xlabel=summary.score.replace("_", " "))
    axes.set_title("Mean and 95% interval over seeds; each seed in grey", fontsize="medium")
    axes.grid(axis="x", alpha=0.3)
    return png_of(figure)


def curves_png(summary: Summary) -> bytes | None:
    """The score during training, or else the win rate if only that was logged. None if neither was."""
    best = summary.ranked[:MAX_CURVES]
    logs = [[_logged(trial.folder / CSV_FILE) for trial in point.trials if trial.folder] for point in best]
    for measure in summary.score, "win_rate":
        curves = [(point, _curve(seeds, f"eval/{measure}")) for point, seeds in zip(best, logs, strict=True)]
        if curves := [(point, curve) for point, curve in curves if curve]:
            break
    else:
        return None
    figure = Figure(figsize=(9, 4.5 + 0.3 * len(curves)), layout="constrained")
    axes = figure.subplots()
    for point, curve in curves:
        millions = [steps / 1e6 for steps in curve]
        means = [statistics.fmean(each) for each in curve.values()]
        (line,) = axes.plot(millions, means, marker=".", label=_wrapped(point.label, 110))
        intervals = [mean_interval(each) or (each[0], each[0]) for each in curve.values()]
        low, high = zip(*intervals, strict=True)
        axes.fill_between(millions, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    axes.set(xlabel="million decisions", ylabel=measure.replace("_", " "))
    axes.set_title("Mean and 95% interval over seeds", fontsize="medium")
    axes.grid(alpha=0.3)
    for text in figure.legend(loc="outside lower left", fontsize="small", frameon=False).get_texts():
        text.set_parse_math(False)
    return png_of(figure)


def _logged(path: Path) -> Log:
    """The rows of a progress.csv. A spreadsheet may have saved it with semicolons and decimal commas."""
    try:
        lines = read_text(path, "log", MAX_BYTES).splitlines() or [""]
        reader = csv.DictReader(lines, delimiter=csv.Sniffer().sniff(lines[0], ",;\t").delimiter)
        rows = [
            {name: float(row[name].replace(",", ".")) for name in ("steps", *CURVES) if row.get(name)}
            for row in reader
            if any(row.values())
        ]
        if not all("steps" in row and all(abs(row.get(name, 0)) <= 1 for name in CURVES) for row in rows):
            raise ValueError("it needs a column of steps, and scores from 0 to 1")
        return sorted(rows, key=lambda row: row["steps"])
    except (ValueError, csv.Error) as error:
        log.warning("%s is left out of the curves: %s", path, error)
        return []


def _curve(seeds: list[Log], column: str) -> dict[float, list[float]]:
    """Each seed's value at each measurement. Updates end at slightly different counts, which are averaged."""
    by_place = defaultdict(list)
    for rows in seeds:
        for place, row in enumerate(row for row in rows if column in row):
            by_place[place].append((row["steps"], row[column]))
    return {statistics.fmean(s for s, _ in each): [value for _, value in each] for each in by_place.values()}


def _wrapped(label: str, width: int) -> str:
    return textwrap.fill(label, width, max_lines=6, placeholder=" ...")
