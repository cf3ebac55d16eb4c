"""Stop's chart: when to swap, by card and position."""

from collections.abc import Iterator

import numpy as np

from trevite.arena.charts.chart import Grid, Plan, blank_grid
from trevite.envs.engine.cards import SUITS
from trevite.envs.spec import Spec
from trevite.envs.stop.table import KEPT, STOPPED, SWAP, SWAPPED


def _grids(spec: Spec) -> Iterator[Grid]:
    lives, dealer, cards = spec.options["lives"], spec.players - 1, np.arange(1, spec.options["ranks"] + 1)
    names = [*(f"player {position + 1}" for position in range(dealer)), "dealer"]

    def grid(
        title: str, positions: list[int], last_calls: tuple[int, ...] = (), own_lives: int = lives
    ) -> Grid:
        """A row for each position. With a swap as the last call, the rows count the card taken."""
        taken = last_calls[-1:] == (SWAPPED,)
        tables = blank_grid(spec, len(positions), len(cards))
        tables["lives"][..., : spec.players] = lives
        for place, (row, seat) in enumerate(zip(tables, positions, strict=True), 1):
            row["turn"], row["lives"][:, seat] = seat, own_lives
            row["card"][:, seat], row["gave"][:, seat] = len(SUITS) * cards, len(SUITS) * place * taken
            row["call"][:, :seat] = (KEPT,) * (seat - len(last_calls)) + last_calls
        rows = [str(rank) for rank in cards[:-1]] if taken else [names[seat] for seat in positions]
        return Grid(
            title, "card taken" if taken else "you are", rows, "card held", [*map(str, cards)], tables
        )

    everyone = list(range(spec.players))
    yield grid("Everyone before you has kept", everyone)
    if lives > 1:
        yield grid("The same, and you alone are on your last life", everyone, own_lives=1)
    if spec.players > 2:
        yield grid("The player before you has shown a King", everyone[2:], (SWAPPED, STOPPED))
    for seat in sorted({1, dealer}):
        title = f"As {'the ' * (seat == dealer)}{names[seat]}, when the round's first swap takes your card"
        yield grid(title, [seat] * (len(cards) - 1), (SWAPPED,))


PLAN = Plan(
    legend="The chance to swap, in percent. Unless it says otherwise, nobody has lost a life.",
    grids=_grids,
    figure=lambda probabilities, _: 100 * probabilities[:, SWAP],
)
