"""The picture of a run's learning curve."""

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from trevite.common.files import png_of
from trevite.train.config.settings import Config

WIN_RATE = "eval/win_rate"
EXPLOITABILITY = "eval/exploitability"
MAX_PANELS = 3

History = list[dict[str, float]]


def curve_png(history: History, config: Config) -> bytes:
    """Panels for the win rate and the exploitability, where they were logged, and for training figures."""
    logged = list(dict.fromkeys(name for row in history for name in row))
    of_training = [name for name in logged if name.startswith("train/")]
    of_training = ["train/entropy"] if "train/entropy" in logged else of_training or ["time/steps_per_second"]
    names = [*(name for name in (WIN_RATE, EXPLOITABILITY) if name in logged), *of_training][:MAX_PANELS]
    figure = Figure(figsize=(4.4 * len(names), 3.6), layout="constrained")
    figure.suptitle(f"{config.spec} ({config.algorithm_label}, seed {config.seed})")
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        rows = [row for row in history if name in row]
        millions = [row["steps"] / 1e6 for row in rows]
        if name == WIN_RATE:
            _draw_win_rate(axes, millions, rows, config)
        elif name == EXPLOITABILITY:
            _draw_exploitability(axes, millions, rows)
        else:
            axes.plot(millions, [row[name] for row in rows])
            axes.set_ylabel("policy entropy (nats)" if name == "train/entropy" else name, parse_math=False)
        axes.set_xlabel("million decisions")
        axes.grid(alpha=0.3)
    return png_of(figure)


def _draw_win_rate(axes: Axes, millions: list[float], rows: History, config: Config) -> None:
    axes.plot(millions, [row[WIN_RATE] for row in rows], marker=".")
    lows = [row["eval/ci95_low"] for row in rows]
    highs = [row["eval/ci95_high"] for row in rows]
    axes.fill_between(millions, lows, highs, alpha=0.2)
    axes.axhline(config.spec.fair_share, color="grey", linestyle="--", label="fair share")
    axes.set_ylabel("win rate, with 95% interval")
    for opponent in config.evaluation.against[-1:]:  # a resumed run may have none left
        axes.set_title(f"against {opponent[-40:]}", fontsize="medium", parse_math=False)
    axes.legend(loc="lower right")


def _draw_exploitability(axes: Axes, millions: list[float], rows: History) -> None:
    percentage_points = [100 * row[EXPLOITABILITY] for row in rows]
    axes.plot(millions, percentage_points, marker=".")
    axes.set_ylabel("exact exploitability (percentage points)")
    if 0 < 10 * min(percentage_points) < max(percentage_points):
        axes.set_yscale("log")
        plain_log_ticks(axes.yaxis)


def plain_log_ticks(axis: Axis) -> None:
    """At 0.1, 0.3, 1, 3 and so on, written as such."""
    axis.set_major_locator(LogLocator(subs=(1, 3)))
    axis.set_major_formatter(FormatStrFormatter("%g"))
    axis.set_minor_formatter(NullFormatter())
