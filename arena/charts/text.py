"""A chart as plain text."""

from trevite.arena.charts.chart import Chart, ChartPanel


def as_text(chart: Chart) -> str:
    return "\n\n".join(["\n".join([chart.title, *chart.notes]), *map(_panel, chart.panels)])


def _panel(panel: ChartPanel) -> str:
    grid = panel.grid
    labels = [f"{grid.row_name} \\ {grid.column_name}", *grid.rows]
    rows = [grid.columns, *panel.cells]
    margin = max(map(len, labels))
    widths = [2 + max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    lines = (
        label.ljust(margin) + "".join(map(str.rjust, row, widths))
        for label, row in zip(labels, rows, strict=True)
    )
    return "\n".join([grid.title, *lines])
