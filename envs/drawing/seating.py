"""Where the seats and the middle of the table lie in a picture. It depends on the number of seats alone."""

import functools
import math
from dataclasses import dataclass

HEADER = 36
TILE = (112, 58)  # a seat, at scale 1
GAP = 6
SMALL_TABLE, LARGEST_RING = 10, 40
GRID_COLUMNS, GRID_MIDDLE = 8, 340

Point = tuple[float, float]
Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Seating:
    size: tuple[int, int]
    scale: float  # of the seats
    felt: Box
    middle: Box
    spots: list[Point]  # round a ring: from the bottom, anticlockwise. In a grid: as text is read
    ring: bool = True


@functools.cache
def seating(players: int) -> Seating:
    if players <= SMALL_TABLE:
        return _oval(players)
    return _ring(players) if players <= LARGEST_RING else _grid(players)


def _oval(players: int) -> Seating:
    width, height, reach, depth = 880, 640, 350, 248
    x, y = width / 2, (height + HEADER) / 2
    spots = []
    for seat in range(players):
        across, down = math.sin(2 * math.pi * seat / players), math.cos(2 * math.pi * seat / players)
        stretch = (across**8 + down**8) ** (-1 / 8)  # out to a rounded square, which leaves the middle free
        spots.append((x + reach * stretch * across, y + depth * stretch * down))
    middle = (x - 245, y - 185, x + 245, y + 185)
    return Seating((width, height), 1.4, (x - reach, y - depth, x + reach, y + depth), middle, spots)


def _ring(players: int) -> Seating:
    wide, tall = TILE[0] + GAP, TILE[1] + GAP
    columns = max(8, math.ceil(players / 4) - 1)
    rows = max(9, math.ceil(players / 2) + 2 - columns)
    last, lowest = columns - 1, rows - 1
    cells = [(column, lowest) for column in range(last)] + [(last, row) for row in range(lowest, 0, -1)]
    cells += [(column, 0) for column in range(last, 0, -1)] + [(0, row) for row in range(lowest)]
    chosen = (cells[(last // 2 + seat * len(cells) // players) % len(cells)] for seat in range(players))
    spots = [(GAP + wide * (column + 0.5), HEADER + tall * (row + 0.5)) for column, row in chosen]
    width, height = 2 * GAP + wide * columns, HEADER + GAP + tall * rows
    felt = (wide / 2, HEADER + tall / 2, width - wide / 2, height - tall / 2)
    return Seating(
        (width, height),
        1,
        felt,
        (wide + 24, HEADER + tall + 10, width - wide - 24, height - tall - 16),
        spots,
    )


def _grid(players: int) -> Seating:
    """A ring of so many would be too wide to read."""
    wide, tall, top = TILE[0] + GAP, TILE[1] + GAP, HEADER + GRID_MIDDLE + GAP
    cells = (divmod(seat, GRID_COLUMNS) for seat in range(players))
    spots = [(GAP + wide * (column + 0.5), top + tall * (row + 0.5)) for row, column in cells]
    width, height = 2 * GAP + wide * GRID_COLUMNS, top + GAP + tall * math.ceil(players / GRID_COLUMNS)
    felt = (GAP, HEADER, width - GAP, top - GAP)
    return Seating((width, height), 1, felt, (40, HEADER + 14, width - 40, top - 20), spots, ring=False)
