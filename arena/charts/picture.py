"""A chart as a PNG."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Rectangle

from trevite.arena.charts.chart import Chart, ChartPanel
from trevite.common.files import PNG_DPI, png_of

# In inches.
WIDTH = 9.0
ROW_HEIGHT = 0.27
PANEL_MARGIN = 1.0
HEADING_HEIGHT = 0.9

DEPARTURE_COLOUR = "#d95f02"


def as_png(chart: Chart) -> bytes:
    """The panels as heat maps, one below another."""
    rows = [len(panel.grid.rows) for panel in chart.panels]
    height = HEADING_HEIGHT + ROW_HEIGHT * sum(rows) + PANEL_MARGIN * len(rows)
    figure = Figure((WIDTH, height), PNG_DPI)
    figure.suptitle("\n".join([chart.title, *chart.notes]), fontsize=10, parse_math=False)
    layout = figure.add_gridspec(len(rows), 1, height_ratios=rows)
    for number, panel in enumerate(chart.panels):
        _draw(figure.add_subplot(layout[number]), panel, *chart.scale)
    # A figure that kept its layout engine would be drawn twice, and its cells take most of that time.
    ConstrainedLayoutEngine().execute(figure)
    return png_of(figure)


def _draw(axes: Axes, panel: ChartPanel, low: float, high: float) -> None:
    """Draw a panel as a heat map from `low` to `high`, with a frame on each cell of `panel.departs`."""
    grid = panel.grid
    axes.imshow(abs(panel.figures), cmap="Blues", vmin=low, vmax=high, aspect="auto")
    axes.set_title(grid.title, fontsize=10, loc="left")
    axes.set(xlabel=grid.column_name, ylabel=grid.row_name)
    axes.set_xticks(range(len(grid.columns)), grid.columns)
    axes.set_yticks(range(len(grid.rows)), grid.rows)
    axes.tick_params(length=0, labelsize=9)
    for row, cells in enumerate(panel.cells):
        for column, cell in enumerate(cells):
            colour = "white" if abs(panel.figures[row, column]) > low + 0.6 * (high - low) else "black"
            axes.text(column, row, cell, ha="center", va="center", fontsize=8, color=colour, in_layout=False)
            if panel.departs[row, column]:
                frame = Rectangle(
                    (column - 0.47, row - 0.44), 0.94, 0.88, fill=False, color=DEPARTURE_COLOUR, lw=1.5
                )
                axes.add_patch(frame)
