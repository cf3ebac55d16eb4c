"""Train a shipped config on several seeds: its CPU time, its strength, and the plot in docs/training.md.

Each run is the whole command `trevite train CONFIG`, in a process of its own. Warm the caches first.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from stopwatch import children_cpu

from trevite.train.config import load_config

EXPLOITABILITY = "eval/exploitability"


def curve_of_run(config, seed, changes):
    """Prints the run's figures, and returns its (million decisions, exploitability in percentage points)."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "run")
        command = [Path(sys.executable).with_name("trevite"), "train", config, "--out", folder, "--json"]
        for change in f"seed={seed}", *changes:
            command += ["--set", change]
        before = children_cpu()
        summary = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        seconds = children_cpu() - before
        rows = list(csv.DictReader((folder / "progress.csv").read_text().splitlines()))
    curve = [
        (float(row["steps"]) / 1e6, 100 * float(row[EXPLOITABILITY]))
        for row in rows
        if row.get(EXPLOITABILITY)
    ]
    line = f"seed {seed}: {seconds:.1f} s of CPU"
    if training_seconds := rows[-1].get("time/cpu_seconds"):
        line += f", {float(training_seconds):.1f} s of them in training"
    if curve:
        line += f"; exploitable by {curve[-1][1]:.4f} points"
    for opponent, result in summary["results"].items():
        low, high = result["ci95"]
        line += f"; against {opponent} {result['win_rate']:.5f} ({low:.5f} to {high:.5f})"
    print(line, flush=True)
    return curve


def plot(curves, title, path):
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for seed, curve in curves.items():
        axes.plot(*zip(*curve, strict=True), marker=".", label=f"seed {seed}")
    axes.set(
        title=title, xlabel="million decisions", ylabel="exploitability (percentage points)", yscale="log"
    )
    axes.set_xlim(left=0)
    axes.yaxis.set_minor_locator(LogLocator(subs=(2, 3, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("{x:g}")
    axes.grid(alpha=0.3, which="both")
    axes.legend()
    figure.savefig(path, metadata={"Date": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument(
        "--plot", type=Path, help="an SVG file; it needs a table with an exact exploitability"
    )
    options = parser.parse_args()
    curves = {seed: curve_of_run(options.config, seed, options.set) for seed in options.seeds}
    if options.plot:
        plot(curves, f"trevite train {options.config}: {load_config(options.config).spec}", options.plot)


if __name__ == "__main__":
    main()
