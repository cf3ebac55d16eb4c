"""A tournament's results, and their forms as JSON, rows and text."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from trevite.arena.replies import invalid_sentence
from trevite.arena.stats.ratings import IntervalEstimate
from trevite.common.types import Json
from trevite.envs.spec import Spec

FORMAT = 1


@dataclass(frozen=True)
class Entrant:
    """One agent's results. Each `IntervalEstimate` is a value with its 95% interval.

    :param name: what the report calls it
    :param rating: on Elo's scale, averaging 0 over the entrants
    :param against: by name, its win rate among copies of each other agent
    :param mixed: its win rate per seat at mixed tables, or None with two seats
    :param by_position: win rates among its own copies, from the first to act to the dealer
    :param gain: of an exact best response, over the fair share, or None if that was not worked out
    :param chart: its strategy chart as a PNG, or None
    :param invalid_rate: for a language model, the share of its replies that named no legal move
    """

    name: str
    rating: IntervalEstimate
    against: dict[str, IntervalEstimate]
    mixed: IntervalEstimate | None
    by_position: list[IntervalEstimate]
    gain: float | None
    chart: bytes | None = field(repr=False)
    invalid_rate: float | None = None

    def to_json(self) -> Json:
        """Its entry in the JSON of the standings."""
        return {
            "name": self.name,
            "rating": _json(self.rating),
            "against": {name: _json(rate) for name, rate in self.against.items()},
            "mixed": _json(self.mixed),
            "by_position": [_json(rate) for rate in self.by_position],
            "gain": self.gain,
            "invalid_rate": self.invalid_rate,
        }

    def rows(self) -> Iterator[Json]:
        """A row of `results.csv` for each of its figures."""
        yield self._row("rating", self.rating)
        for name, rate in self.against.items():
            yield self._row("win_rate", rate, against=name)
        if self.mixed is not None:
            yield self._row("mixed_win_rate", self.mixed)
        for position, rate in enumerate(self.by_position, 1):
            yield self._row("position_win_rate", rate, position=position)
        for measure, value in ("gain", self.gain), ("invalid_rate", self.invalid_rate):
            if value is not None:
                yield self._row(measure, IntervalEstimate(value, low=value, high=value))

    def _row(
        self,
        measure: str,
        estimate: IntervalEstimate,
        against: str | None = None,
        position: int | None = None,
    ) -> Json:
        keys = {"agent": self.name, "measure": measure, "against": against, "position": position}
        return keys | estimate._asdict()


@dataclass(frozen=True)
class Standings:
    """What `run_tournament` returns. Printing it gives the ratings.

    :param spec: the game, the number of players and the rules
    :param seed: of the deals
    :param deals: each pairing played so many, each from every seat
    :param games: in all
    :param truncated: the games that reached `max_steps`
    :param entrants: from the highest rating down
    :param folder: where the report was written, if anywhere
    """

    spec: Spec
    seed: int
    deals: int
    games: int
    truncated: int
    entrants: list[Entrant]
    folder: Path | None = field(default=None, compare=False)

    @property
    def lead(self) -> str:
        """A sentence on who leads, and whether the games played make that certain."""
        if not self.spec.game.has_decisions:
            return f"{self.spec.game.title} has no decisions: no agent can have an edge."
        first, *others = self.entrants
        overlapping = [other.name for other in others if other.rating.high >= first.rating.low]
        if not overlapping:
            return f"{first.name} leads, and that is certain at 95%: its interval lies above all others."
        if math.isclose(first.rating.value, others[0].rating.value, abs_tol=1e-3):
            return f"{first.name} and {others[0].name} share the lead."
        rivals = overlapping[0] if len(overlapping) == 1 else f"{len(overlapping)} other agents"
        return f"{first.name} leads, but that is not certain: its 95% interval overlaps with {rivals}."

    @property
    def remarks(self) -> list[str]:
        """A sentence on each language model's invalid replies, and one on any truncated games."""
        remarks = [
            f"{entrant.name}: {invalid_sentence(entrant.invalid_rate, 'its')}"
            for entrant in self.entrants
            if entrant.invalid_rate is not None
        ]
        if self.truncated:
            remarks.append(
                f"{self.truncated:,} of the games reached max_steps, and were shared by those still in."
            )
        return remarks

    def to_json(self) -> Json:
        """What `trevite tournament --json` prints."""
        return {
            "format": FORMAT,
            **self.spec.keywords,
            "seed": self.seed,
            "deals": self.deals,
            "games": self.games,
            "truncated": self.truncated,
            "fair_share": self.spec.fair_share,
            "agents": [entrant.to_json() for entrant in self.entrants],
        }

    def rows(self) -> Iterator[Json]:
        """The rows of `results.csv`, one for each figure."""
        for entrant in self.entrants:
            yield from entrant.rows()

    def __str__(self) -> str:
        lines = [f"{self.spec}: {self.games:,} games, seed {self.seed}", "rating  95% interval      agent"]
        for entrant in self.entrants:
            interval = f"{entrant.rating.low:+.0f} to {entrant.rating.high:+.0f}"
            lines.append(f"{entrant.rating.value:+6.0f}  {interval:<16}  {entrant.name}")
        return "\n".join([*lines, self.lead, *self.remarks])


def _json(estimate: IntervalEstimate | None) -> Json | None:
    return None if estimate is None else {"value": estimate.value, "ci95": [estimate.low, estimate.high]}
