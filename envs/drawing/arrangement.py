"""Where the seats and the middle of the table lie in a picture. It depends on the number of seats alone.

All lengths are in pixels.
"""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

HEADER = 36  # the height of the title's line
TILE_WIDTH = 112  # of a seat, at scale 1
TILE_HEIGHT = 58
GAP = 6
CELL_WIDTH = TILE_WIDTH + GAP
CELL_HEIGHT = TILE_HEIGHT + GAP
LARGEST_OVAL = 10  # players
LARGEST_RING = 40
GRID_COLUMNS = 8
GRID_MIDDLE_HEIGHT = 340


class Centre(NamedTuple):
    x: float
    y: float


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True)
class Arrangement:
    """The parts of a picture."""

    size: tuple[int, int]
    scale: float  # of the seats
    felt: Box
    middle: Box
    centres: list[Centre]  # of the seats. Round a ring: from the bottom, anticlockwise. In a grid: row by row
    is_ring: bool = True


@functools.cache
def arrangement(players: int) -> Arrangement:
    """An oval for a small table, a rectangular ring for a larger one, and a grid for the largest."""
    if players <= LARGEST_OVAL:
        return _oval(players)
    return _ring(players) if players <= LARGEST_RING else _grid(players)


def _oval(players: int) -> Arrangement:
    """The seats around the edge of a felt, with seat 0 at the bottom."""
    width = 880
    height = 640
    radius_x = 350
    radius_y = 248
    x = width / 2
    y = (height + HEADER) / 2
    centres = []
    for seat in range(players):
        angle = 2 * math.pi * seat / players
        across = math.sin(angle)
        down = math.cos(angle)
        reach = (across**8 + down**8) ** (-1 / 8)  # out to a rounded square, which leaves the middle free
        centres.append(Centre(x + radius_x * reach * across, y + radius_y * reach * down))
    return Arrangement(
        size=(width, height),
        scale=1.4,
        felt=Box(x - radius_x, y - radius_y, x + radius_x, y + radius_y),
        middle=Box(x - 245, y - 185, x + 245, y + 185),
        centres=centres,
    )


def _ring(players: int) -> Arrangement:
    """The seats are spread evenly over the border cells of a grid."""
    columns = max(8, math.ceil(players / 4) - 1)
    rows = max(9, math.ceil(players / 2) + 2 - columns)
    last_column = columns - 1
    last_row = rows - 1
    border = [
        *((column, last_row) for column in range(last_column)),
        *((last_column, row) for row in range(last_row, 0, -1)),
        *((column, 0) for column in range(last_column, 0, -1)),
        *((0, row) for row in range(last_row)),
    ]
    cells = [
        border[(last_column // 2 + seat * len(border) // players) % len(border)] for seat in range(players)
    ]
    width = 2 * GAP + CELL_WIDTH * columns
    height = HEADER + GAP + CELL_HEIGHT * rows
    return Arrangement(
        size=(width, height),
        scale=1,
        felt=Box(CELL_WIDTH / 2, HEADER + CELL_HEIGHT / 2, width - CELL_WIDTH / 2, height - CELL_HEIGHT / 2),
        middle=Box(
            CELL_WIDTH + 24, HEADER + CELL_HEIGHT + 10, width - CELL_WIDTH - 24, height - CELL_HEIGHT - 16
        ),
        centres=[_centre(column, row, HEADER) for column, row in cells],
    )


def _grid(players: int) -> Arrangement:
    """A ring of so many would be too wide to read, so the seats lie in rows below the felt."""
    top = HEADER + GRID_MIDDLE_HEIGHT + GAP
    width = 2 * GAP + CELL_WIDTH * GRID_COLUMNS
    height = top + GAP + CELL_HEIGHT * math.ceil(players / GRID_COLUMNS)
    return Arrangement(
        size=(width, height),
        scale=1,
        felt=Box(GAP, HEADER, width - GAP, top - GAP),
        middle=Box(40, HEADER + 14, width - 40, top - 20),
        centres=[_centre(seat % GRID_COLUMNS, seat // GRID_COLUMNS, top) for seat in range(players)],
        is_ring=False,
    )


def _centre(column: int, row: int, top: float) -> Centre:
    return Centre(GAP + CELL_WIDTH * (column + 0.5), top + CELL_HEIGHT * (row + 0.5))
