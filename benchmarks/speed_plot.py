"""Draws the comparisons in the tables of docs/speed.md, so that the picture and the page always agree.

python benchmarks/speed_plot.py
"""

import re
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

DOCS = Path(__file__).parents[1] / "docs"
RATE = r"(\d{1,3}(?:,\d{3})+)"
ROW = re.compile(rf"^\| ([^|]+) \| {RATE} \| ([^|]+) \| {RATE} \| [\d.]+ \|$", re.MULTILINE)
OURS = "#1f6feb"
THEIRS = "#9aa4b1"


def main() -> None:
    rows = ROW.findall((DOCS / "speed.md").read_text().replace("`", ""))
    figure = Figure(figsize=(7.5, 0.55 * len(rows) + 0.7), layout="constrained")
    axes = figure.subplots()
    for index, (_, our_rate, peer, peer_rate) in enumerate(rows):
        for offset, name, rate, colour in (-0.2, "trevite", our_rate, OURS), (0.2, peer, peer_rate, THEIRS):
            bars = axes.barh(index + offset, int(rate.replace(",", "")), height=0.38, color=colour)
            axes.bar_label(bars, [name], padding=3, fontsize=8)
    axes.set_yticks(range(len(rows)), [row[0] for row in rows], fontsize=9)
    axes.invert_yaxis()
    axes.set(xscale="log", xlim=(1e3, 3e8), xlabel="Decisions a second on one thread (log scale)")
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.hashsalt": "speed", "svg.fonttype": "none"}):
        figure.savefig(DOCS / "images" / "speed.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
