"""What a review writes: a report to read, and every decision as a line of JSON."""

import json
from collections.abc import Iterable
from pathlib import Path

from trevite.arena.reviews.report import report_page
from trevite.arena.reviews.result import FORMAT, Decision, Review
from trevite.common.files import write_atomically

REPORT = "report.html"
RESULT = "review.json"
DECISIONS = "decisions.jsonl"


def write_review(folder: Path, review: Review, games: Iterable[tuple[list[Decision], float | None]]) -> None:
    """Each of `games` comes with its seat's payoff, or None if a replay stops before that is known."""
    lines = (
        json.dumps(decision.to_json() | {"return": payoff}).encode() + b"\n"
        for decisions, payoff in games
        for decision in decisions
    )
    write_atomically(folder / DECISIONS, lines)
    write_atomically(folder / RESULT, json.dumps({"format": FORMAT} | review.to_json(), indent=2) + "\n")
    write_atomically(folder / REPORT, report_page(review).encode(errors="replace"))
