"""A sweep's two figures: the score of each point, and the learning curves of the best."""

import io
import math
import statistics
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from trevite.common.files import write_atomically
from trevite.envs.spec import Spec
from trevite.train.runs.curve import plain_log_ticks
from trevite.train.sweep.curves import Curve, Curves
from trevite.train.sweep.settings import Score
from trevite.train.sweep.summary import Point, Summary, label_of, margin_of_mean, mean_interval

MAX_POINTS = 40
MAX_TABLES = 6
MAX_CURVES = 6  # at one table
PERCENT = 100
MIN_LOG_RATIO = 15  # from the least time to the most, for a log scale
METADATA = {"png": None, "svg": {"Date": None}, "pdf": {"CreationDate": None}}  # by format; no dates
# Text stays text in SVG and PDF, a user's "$" starts no formula, and the same results give the same bytes.
STYLE: Any = {"svg.fonttype": "none", "pdf.fonttype": 42, "text.parse_math": False, "svg.hashsalt": "trevite"}
FAIR_SHARE_LINE: dict[str, Any] = {"color": "grey", "linestyle": "--", "linewidth": 1}
CAPTION = "Mean and 95% interval over seeds"
X_AXES = {"decisions": ("million decisions", 1e-6), "cpu_seconds": ("CPU seconds of training", 1.0)}


class Panel(NamedTuple):
    measure: Score
    x: Literal["decisions", "cpu_seconds"]


def write_plots(summary: Summary, curves: Curves) -> None:
    """`scores` and `curves` in each format. Curves that the sweep no longer has are removed."""
    with matplotlib.rc_context(STYLE):
        _save(scores_figure(summary), summary.folder / "scores")
        _save(curves_figure(summary, curves), summary.folder / "curves")


def _save(figure: Figure | None, stem: Path) -> None:
    for suffix, metadata in METADATA.items():
        path = stem.with_suffix(f".{suffix}")
        if figure is None:
            path.unlink(missing_ok=True)
            continue
        content = io.BytesIO()
        figure.savefig(content, format=suffix, dpi=110, metadata=metadata)
        figure.set_layout_engine("none")  # laying it out takes longer than drawing it
        write_atomically(path, content.getvalue())


def scores_figure(summary: Summary) -> Figure:
    """A row for each of the best points."""
    points = summary.ranked[:MAX_POINTS]
    labels = [_wrapped(point.label, 44) for point in points]
    lines = max(label.count("\n") + 1 for label in labels)
    figure = Figure(figsize=(9, 1.7 + len(points) * (0.15 + 0.17 * lines)), layout="constrained")
    axes = figure.subplots()
    for row, point in enumerate(points):
        baseline = point.baseline(summary.score)
        seeds = [PERCENT * (score - baseline) for score in point.seed_scores]
        if point.ci95:
            axes.plot([PERCENT * (end - baseline) for end in point.ci95], [row, row], color="C0", marker="|")
        axes.plot(seeds, [row + 0.2] * len(seeds), ".", color="grey", alpha=0.6)
        axes.plot(statistics.fmean(seeds), row, "o", color="C0")
    axes.set_yticks(range(len(points)), labels, fontsize="small")
    axes.set_ylim(len(points) - 0.4, -0.6)
    axes.set_xlabel(_axis_label(summary.score, points, " "))
    if summary.score == "win_rate":
        axes.axvline(0, label="fair share", **FAIR_SHARE_LINE)
        axes.legend(loc="lower right", fontsize="small")
    axes.set_title(f"{CAPTION}; each seed in grey{_failures_note(summary)}", fontsize="medium")
    axes.grid(axis="x", alpha=0.3)
    return figure


def curves_figure(summary: Summary, curves: Curves) -> Figure | None:
    """A row of panels for each table. None if no trial was evaluated during its training."""
    tables = _best_by_table(summary)
    shown = [point for points in tables.values() for point in points]
    logged = {
        name for point in shown for curve in _seed_curves(point, curves) for row in curve for name in row
    }
    panels = [Panel(summary.score, "decisions"), Panel(summary.score, "cpu_seconds")]
    if summary.score != "win_rate":
        panels.append(Panel("win_rate", "decisions"))
    panels = [panel for panel in panels if {panel.measure, panel.x} <= logged]
    if not panels:
        return None

    labels = _labels_within_tables(tables)
    colours = {label: f"C{number}" for number, label in enumerate(dict.fromkeys(labels.values()))}
    legend_columns = min(len(colours), 4) if max(map(len, colours)) < 25 else 1
    height = 0.7 + 3.0 * len(tables) + 0.25 * len(colours) / legend_columns
    figure = Figure(figsize=(max(8.0, 4.0 * len(panels)), height), layout="constrained")
    geometric = " (geometric, for the gain)" if summary.score == "exploitability" else ""
    figure.suptitle(CAPTION + geometric + _failures_note(summary), fontsize="medium")
    grid = figure.subplots(len(tables), len(panels), squeeze=False)
    for row, (spec, points) in zip(grid, tables.items(), strict=True):
        for axes, panel in zip(row, panels, strict=True):
            for point in points:
                _draw_curve(axes, panel, point, _seed_curves(point, curves), colours[labels[id(point)]])
            _label_panel(axes, panel, spec, points)
    handles = [Line2D([], [], color=colour, marker=".") for colour in colours.values()]
    texts = [_wrapped(label, 100) for label in colours]
    figure.legend(handles, texts, loc="outside lower center", ncols=legend_columns, frameon=False)
    return figure


def _failures_note(summary: Summary) -> str:
    failed = [point.label for point in summary.points if point.score is None]
    note = f"Left out, since a seed failed: {'; '.join(failed)}"
    return "\n" + textwrap.fill(note, 70, max_lines=2, placeholder=" ...") if failed else ""


def _best_by_table(summary: Summary) -> dict[Spec, list[Point]]:
    """The best points at each table, in the order in which they were tried."""
    best: dict[Spec, list[Point]] = {}
    for point in summary.ranked:
        if point.spec:
            best.setdefault(point.spec.observed("summary"), []).append(point)
    order = {id(point): number for number, point in enumerate(summary.points)}
    tables = {
        spec: sorted(points[:MAX_CURVES], key=lambda point: order[id(point)])
        for spec, points in list(best.items())[:MAX_TABLES]
    }
    return dict(sorted(tables.items(), key=lambda table: order[id(table[1][0])]))


def _labels_within_tables(tables: dict[Spec, list[Point]]) -> dict[int, str]:
    """By each point's id, what tells it from the others at its table. So one method has one colour."""
    varied = {
        key
        for points in tables.values()
        for point in points
        for key, value in point.choice.items()
        if value != points[0].choice[key]
    }
    labels = {}
    for points in tables.values():
        for point in points:
            choice = {key: value for key, value in point.choice.items() if key in varied}
            label = label_of(choice) or "the config"
            is_one_name = [type(value) for value in choice.values()] == [str]
            labels[id(point)] = label.partition("=")[2] if is_one_name else label  # PPO, for method=PPO
    return labels


def _seed_curves(point: Point, curves: Curves) -> list[Curve]:
    return [curves[trial.folder] for trial in point.trials if trial.folder]


def _draw_curve(axes: Axes, panel: Panel, point: Point, seed_curves: list[Curve], colour: str) -> None:
    """The seeds' k-th evaluations come at slightly different times, which are averaged."""
    evaluations: dict[int, Curve] = {}
    for curve in seed_curves:
        for number, row in enumerate(row for row in curve if {panel.measure, panel.x} <= row.keys()):
            evaluations.setdefault(number, []).append(row)
    _, x_scale = X_AXES[panel.x]
    baseline = point.baseline(panel.measure)
    xs, means, lows, highs = [], [], [], []
    for rows in evaluations.values():
        scores = [row[panel.measure] for row in rows]
        mean, low, high = _band(scores, geometric=panel.measure == "exploitability")
        xs.append(x_scale * statistics.fmean(row[panel.x] for row in rows))
        means.append(PERCENT * (mean - baseline))
        lows.append(PERCENT * (low - baseline))
        highs.append(PERCENT * (high - baseline))
    axes.plot(xs, means, marker=".", color=colour)
    axes.fill_between(xs, lows, highs, color=colour, alpha=0.15, linewidth=0)


def _band(scores: list[float], geometric: bool) -> tuple[float, float, float]:
    """The mean and its interval. On a log scale they are geometric, since a plain interval may reach 0."""
    if geometric and len(scores) > 1 and min(scores) > 0:
        mean = statistics.geometric_mean(scores)
        ratio = math.exp(margin_of_mean([math.log(score) for score in scores]))
        return mean, mean / ratio, mean * ratio
    mean = statistics.fmean(scores)
    low, high = mean_interval(scores) or (mean, mean)
    return mean, low, high


def _label_panel(axes: Axes, panel: Panel, spec: Spec, points: Sequence[Point]) -> None:
    axes.set_title(_wrapped(str(spec), 44), fontsize="medium")
    axes.set_xlabel(X_AXES[panel.x][0])
    axes.set_ylabel(_axis_label(panel.measure, points, "\n"))
    axes.grid(alpha=0.3)
    means = [mean for line in axes.lines for mean in np.asarray(line.get_ydata()).tolist()]
    xs = [x for line in axes.lines for x in np.asarray(line.get_xdata()).tolist()]
    if panel.x == "cpu_seconds" and xs and 0 < MIN_LOG_RATIO * min(xs) < max(xs):
        axes.set_xscale("log")
        plain_log_ticks(axes.xaxis)
    if panel.measure == "win_rate":
        axes.axhline(0, label=f"fair share, {spec.fair_share:.3g}", **FAIR_SHARE_LINE)
        axes.legend(loc="best", fontsize="small")
    elif means and min(means) > 0:
        axes.set_yscale("log")
        axes.set_ylim(min(means) / 2, max(means) * 2)  # an interval over few seeds may be far wider
        plain_log_ticks(axes.yaxis)


def _axis_label(measure: Score, points: Sequence[Point], separator: str) -> str:
    if measure == "exploitability":
        return f"gain of an exact best response{separator}(percentage points)"
    opponents = " or ".join(dict.fromkeys(point.against[-1] for point in points if point.against))
    shortened = opponents if len(opponents) <= 30 else f"...{opponents[-27:]}"
    return f"lead over the fair share{separator}against {shortened} (percentage points)"


def _wrapped(label: str, width: int) -> str:
    return textwrap.fill(label, width, max_lines=6, placeholder=" ...")
