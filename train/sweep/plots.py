"""A sweep's two pictures: the score of each point, and the learning curves of the best."""

import csv
import io
import statistics
import textwrap
from collections import defaultdict

from matplotlib.figure import Figure

from trevite.train.runs.folder import CSV_FILE
from trevite.train.sweep.summary import Point, Summary, mean_interval

MOST_POINTS, MOST_CURVES = 40, 6


def scores_png(summary: Summary) -> bytes:
    points = summary.ranked[:MOST_POINTS]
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
    return _png(figure)


def curves_png(summary: Summary) -> bytes | None:
    """The score during training, or else the win rate if only that was logged. None if neither was."""
    for measure in summary.score, "win_rate":
        curves = [(point, _curve(point, f"eval/{measure}")) for point in summary.ranked[:MOST_CURVES]]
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
    return _png(figure)


def _curve(point: Point, column: str) -> dict[float, list[float]]:
    """Each seed's value at each measurement. Updates end at slightly different counts, which are averaged."""
    by_place = defaultdict(list)
    for folder in filter(None, (trial.folder for trial in point.trials)):
        rows = csv.DictReader((folder / CSV_FILE).read_text("utf-8").splitlines())
        for place, row in enumerate(row for row in rows if row.get(column)):
            by_place[place].append((float(row["steps"]), float(row[column])))
    return {statistics.fmean(s for s, _ in each): [value for _, value in each] for each in by_place.values()}


def _wrapped(label: str, width: int) -> str:
    return textwrap.fill(label, width, max_lines=6, placeholder=" ...")


def _png(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110)
    return image.getvalue()
