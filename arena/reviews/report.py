"""A review as one HTML page, with each mistake drawn as its seat saw the table."""

import io
import itertools
from typing import NamedTuple

import numpy as np

from trevite.arena.pages import render_page
from trevite.arena.reviews.result import Decision, Review, points
from trevite.envs.drawing.artists import stage_for
from trevite.envs.drawing.rulebook import rules_of
from trevite.envs.drawing.scene import BACK, Prompt, Scene
from trevite.envs.drawing.words import card_name
from trevite.envs.live import LiveTable

MAX_COLUMNS = 5  # of the chart
CARD_PIXELS = 112  # twice the width of a large card on the page


class Drawn(NamedTuple):
    """A decision in the table's own words."""

    decision: Decision
    names: list[str]
    scene: Scene
    asked: Prompt

    @property
    def cards(self) -> set[str]:
        held = {seat.card for seat in self.scene.places if seat.card}
        return held | {card.name for spread in self.scene.spreads for card in spread.cards}


class ChartRow(NamedTuple):
    """One kind of move, in the chart of where the wins went."""

    name: str
    moves: int
    cost: float
    margin: float
    cells: list[float]  # its cost in each column


def report_page(review: Review) -> str:
    """The whole page. It needs no other file."""
    spec = review.spec
    mistakes = [_drawn(decision) for decision in _worth_drawing(review)]
    columns = _columns(review)
    return render_page(
        __package__,
        "report.html",
        review=review,
        rules=rules_of(spec),
        mistakes=mistakes,
        columns=[
            str(column[0]) if len(column) == 1 else f"{column[0]} to {column[-1]}" for column in columns
        ],
        chart=_chart(review, columns),
        pictures={card: _picture(card, drawn.scene) for drawn in mistakes for card in sorted(drawn.cards)},
        card_name=lambda card: "a card face down" if card == BACK else card_name(card, spec),
        points=points,
    )


def _worth_drawing(review: Review) -> list[Decision]:
    """A replay's mistakes, or else the worst of each situation, since many games repeat the same one."""
    if review.seat is not None or not review.situations:
        return review.mistakes
    examples = [situation.worst for situation in review.situations if situation.worst]
    return examples + [mistake for mistake in review.mistakes[:1] if mistake not in examples]


def _columns(review: Review) -> list[range]:
    """Runs of the numbers of players left, from the most down. Few players get narrow ones."""
    edges = np.unique(np.rint(np.geomspace(2, review.spec.players + 1, MAX_COLUMNS + 1))).astype(int)
    return [range(low, high) for low, high in itertools.pairwise(edges.tolist())][::-1]


def _chart(review: Review, columns: list[range]) -> list[ChartRow]:
    """A row for each of the review's situations, and one for all other moves."""

    def cells(cost_by_players: dict[int, float]) -> list[float]:
        return [sum(cost_by_players.get(players, 0.0) for players in column) for column in columns]

    rows = [
        ChartRow(kind.name, kind.moves, kind.cost, kind.margin, cells(kind.cost_by_players))
        for kind in review.situations
    ]
    rest = np.array(cells(review.cost_by_players)) - np.sum([row.cells for row in rows], axis=0)
    moves = review.moves - sum(row.moves for row in rows)
    return [*rows, ChartRow("All other moves", moves, max(rest.sum(), 0.0), 0.0, rest.tolist())]


def _drawn(decision: Decision) -> Drawn:
    """Only what the seat knew is drawn, so the hidden cards that this table makes up never show."""
    live = LiveTable.from_view(decision.view, seed=0)
    stage = stage_for(live.spec.game)(live, decision.seat)
    scene = stage.still(decision.events)
    scene.lines = [stage.retell(line) for line in scene.lines]
    return Drawn(decision, stage.names, scene, stage.ask(decision.seat))


def _picture(card: str, scene: Scene) -> bytes:
    from trevite.envs.drawing.cards import card_sprite

    content = io.BytesIO()
    card_sprite(card, scene.faces, scene.king, CARD_PIXELS).save(content, "WEBP")
    return content.getvalue()
