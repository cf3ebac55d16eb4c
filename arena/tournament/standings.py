"""A tournament's results, and their forms as JSON, rows and text."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from trevite.arena.stats.ratings import Estimate
from trevite.common.types import Json
from trevite.common.words import counted
from trevite.envs.spec import Spec

FORMAT = 1


@dataclass(frozen=True)
class Entrant:
    name: str
    rating: Estimate
    against: dict[str, Estimate]  # its win rate among copies of each other agent
    mixed: Estimate | None  # its win rate per seat at mixed tables
    by_position: list[Estimate]  # win rates among its own copies, from the first to act to the dealer
    gain: float | None  # of an exact best reply, over the fair share
    chart: bytes | None = field(repr=False)  # PNG


@dataclass(frozen=True)
class Standings:
    """`entrants` runs from the highest rating down. Each pairing played `deals` deals from every seat."""

    spec: Spec
    seed: int
    deals: int
    games: int
    truncated: int
    entrants: list[Entrant]

    @property
    def lead(self) -> str:
        """A sentence on who leads, and whether the games played make that certain."""
        if not self.spec.game.has_decisions:
            return f"{self.spec.game.title} has no decisions: no agent can have an edge."
        first, *others = self.entrants
        close = [each.name for each in others if each.rating.high >= first.rating.low]
        if not close:
            return f"{first.name} leads, and that is certain at 95%: its interval lies above all others."
        if math.isclose(first.rating.value, others[0].rating.value, abs_tol=1e-3):
            return f"{first.name} and {others[0].name} share the lead."
        rivals = close[0] if len(close) == 1 else f"{len(close)} other agents"
        return f"{first.name} leads, but that is not certain: its 95% interval overlaps with {rivals}."

    def to_json(self) -> Json:
        return {
            "format": FORMAT,
            **self.spec.keywords,
            "seed": self.seed,
            "deals": self.deals,
            "games": self.games,
            "truncated": self.truncated,
            "fair_share": self.spec.fair_share,
            "agents": [
                {
                    "name": each.name,
                    "rating": _json(each.rating),
                    "against": {name: _json(rate) for name, rate in each.against.items()},
                    "mixed": _json(each.mixed),
                    "by_position": [_json(rate) for rate in each.by_position],
                    "gain": each.gain,
                }
                for each in self.entrants
            ],
        }

    def rows(self) -> Iterator[Json]:
        """One row for each figure."""
        for each in self.entrants:
            figures: list[tuple[str, str | None, int | None, Estimate | None]] = [
                ("rating", None, None, each.rating),
                *(("win_rate", name, None, rate) for name, rate in each.against.items()),
                ("mixed_win_rate", None, None, each.mixed),
                *(("position_win_rate", None, place, rate) for place, rate in enumerate(each.by_position, 1)),
                ("gain", None, None, None if each.gain is None else Estimate(*[each.gain] * 3)),
            ]
            for measure, against, position, estimate in figures:
                if estimate is not None:
                    keys = {"agent": each.name, "measure": measure, "against": against, "position": position}
                    yield keys | estimate._asdict()

    def __str__(self) -> str:
        lines = [
            f"{self.spec}: {counted(self.games, 'game')}, seed {self.seed}",
            "rating  95% interval      agent",
        ]
        for each in self.entrants:
            rating, low, high = each.rating
            lines.append(f"{rating:+6.0f}  {f'{low:+.0f} to {high:+.0f}':<16}  {each.name}")
        lines.append(self.lead)
        if self.truncated:
            lines.append(
                f"{self.truncated:,} of the games reached max_steps, and were shared by those still in."
            )
        return "\n".join(lines)


def _json(estimate: Estimate | None) -> Json | None:
    return None if estimate is None else {"value": estimate.value, "ci95": [estimate.low, estimate.high]}
