"""Stop's chart: when to swap, by card and position."""

from collections.abc import Iterator

import numpy as np

from trevite.arena.charts.chart import ChartDesign, Grid, blank_grid
from trevite.common.types import Records
from trevite.envs.engine.cards import SUITS
from trevite.envs.spec import Spec
from trevite.envs.stop.table import KEPT, STOPPED, SWAP, SWAPPED


def _grids(spec: Spec) -> Iterator[Grid]:
    everyone = list(range(spec.players))
    dealer = everyone[-1]
    yield _by_seat(spec, "Everyone before you has kept", everyone)
    if spec.options["lives"] > 1:
        grid = _by_seat(spec, "The same, and you alone are on your last life", everyone)
        for seat in everyone:
            grid.tables["lives"][seat, :, seat] = 1
        yield grid
    if spec.players > 2:
        yield _by_seat(spec, "The player before you has shown a King", everyone[2:], (SWAPPED, STOPPED))
    for seat in sorted({1, dealer}):
        yield _by_card_taken(spec, seat)


def _by_seat(spec: Spec, title: str, seats: list[int], last_calls: tuple[int, ...] = ()) -> Grid:
    rows = [_seat_name(spec, seat) for seat in seats]
    return Grid(title, "you are", rows, "card held", _rank_names(spec), _tables(spec, seats, last_calls))


def _by_card_taken(spec: Spec, seat: int) -> Grid:
    """A row for each rank that the previous player can take, which is any but the King."""
    ranks_taken = _rank_names(spec)[:-1]
    tables = _tables(spec, [seat] * len(ranks_taken), (SWAPPED,))
    tables["gave"][..., seat] = len(SUITS) * np.arange(1, len(ranks_taken) + 1)[:, None]
    name = "the dealer" if seat == spec.players - 1 else _seat_name(spec, seat)
    title = f"As {name}, when the round's first swap takes your card"
    return Grid(title, "card taken", ranks_taken, "card held", _rank_names(spec), tables)


def _tables(spec: Spec, seats: list[int], last_calls: tuple[int, ...]) -> Records:
    """A row for each of `seats`, and a column for each rank held. All calls before `last_calls` are keeps."""
    ranks = np.arange(1, spec.options["ranks"] + 1)
    tables = blank_grid(spec, len(seats), len(ranks))
    tables["lives"][..., : spec.players] = spec.options["lives"]
    for row, seat in zip(tables, seats, strict=True):
        row["turn"] = seat
        row["card"][:, seat] = len(SUITS) * ranks
        row["call"][:, :seat] = (KEPT,) * (seat - len(last_calls)) + last_calls
    return tables


def _seat_name(spec: Spec, seat: int) -> str:
    return "dealer" if seat == spec.players - 1 else f"player {seat + 1}"


def _rank_names(spec: Spec) -> list[str]:
    return [str(rank) for rank in range(1, spec.options["ranks"] + 1)]


CHART = ChartDesign(
    legend="The chance to swap, in percent. Unless it says otherwise, nobody has lost a life.",
    grids=_grids,
    figure=lambda probabilities, _: 100 * probabilities[:, SWAP],
)
