"""The learning curve."""

from matplotlib.figure import Figure

from trevite.common.files import png_of
from trevite.train.config.settings import Config

PANELS = {
    "eval/win_rate": "win rate, with 95% interval",
    "eval/exploitability": "exact exploitability (points)",
    "train/entropy": "policy entropy (nats)",
}


def curve_png(history: list[dict[str, float]], config: Config) -> bytes:
    keys = [key for key in PANELS if any(key in row for row in history)] or ["train/entropy"]
    figure = Figure(figsize=(4.4 * len(keys), 3.6), layout="constrained")
    figure.suptitle(f"{config.spec} ({config.algorithm_label}, seed {config.seed})")
    for axes, key in zip(figure.subplots(1, len(keys), squeeze=False)[0], keys, strict=True):
        rows = [row for row in history if key in row]
        millions, scale = [row["steps"] / 1e6 for row in rows], 100 if key == "eval/exploitability" else 1
        axes.plot(millions, [scale * row[key] for row in rows], marker="." if key.startswith("eval") else "")
        axes.set(xlabel="million decisions", ylabel=PANELS[key])
        axes.grid(alpha=0.3)
        if key == "eval/win_rate":
            low, high = ([row[f"eval/ci95_{end}"] for row in rows] for end in ("low", "high"))
            axes.fill_between(millions, low, high, alpha=0.2)
            axes.axhline(config.spec.fair_share, color="grey", linestyle="--", label="fair share")
            axes.set_title(
                f"against {config.evaluation.against[-1][-40:]}", fontsize="medium", parse_math=False
            )
            axes.legend(loc="lower right")
        elif key == "eval/exploitability" and min(row[key] for row in rows) > 0:
            axes.set_yscale("log")
    return png_of(figure)
