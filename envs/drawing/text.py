"""A scene as plain ASCII text, which any terminal or log can show."""

import math
import textwrap
from collections.abc import Sequence

from trevite.envs.drawing.scene import Card, Place, Scene

WIDTH = 100
SINGLE_COLUMN = 12  # larger tables are set in columns
GUTTER = "  |  "


def write_scene(scene: Scene, names: Sequence[str] = ()) -> str:
    """The title, a line for each seat, and then what lies in the middle.

    :param names: what to call each seat, besides its number
    """
    spreads = [spread for spread in scene.spreads if spread.cards]
    middle = [f"{spread.label}: {' '.join(map(_card, spread.cards))}" for spread in spreads]
    middle += scene.lines
    if scene.result:
        middle.append(f"{scene.result}.")
    lines = [*_wrapped([f"{scene.title} ({scene.status})"]), *_seats(scene, names), *_wrapped(middle)]
    return "\n".join(line.rstrip() for line in lines)


def _wrapped(lines: list[str]) -> list[str]:
    return [part for line in lines for part in textwrap.wrap(line, WIDTH, subsequent_indent="  ")]


def _card(card: Card) -> str:
    caption = f"{card.caption}=" if card.caption else ""
    return f"{caption}{card.name}{'!' if card.marked else ''}"


def _cells(seat: int, shown_seat: Place, names: Sequence[str]) -> list[str]:
    holding = "" if shown_seat.holding is None else str(shown_seat.holding)
    return [
        f"{'>' if shown_seat.to_move else ' '}{seat:>2}{'d' if shown_seat.dealer else ' '}",
        names[seat] if names else "",
        holding if shown_seat.playing else "out",
        shown_seat.card or "",
        shown_seat.note,
    ]


def _seats(scene: Scene, names: Sequence[str]) -> list[str]:
    """A heading and a row for each seat, in as many columns as a large table needs and the width allows."""
    cells = [["seat", "", scene.unit, "", ""]]
    cells += [_cells(seat, shown_seat, names) for seat, shown_seat in enumerate(scene.places)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    heading, *rows = (
        " ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width) for row in cells
    )
    columns = max(1, min(math.ceil(len(rows) / SINGLE_COLUMN), WIDTH // len(heading + GUTTER)))
    height = math.ceil(len(rows) / columns)
    return [GUTTER.join([heading] * columns), *(GUTTER.join(rows[top::height]) for top in range(height))]
