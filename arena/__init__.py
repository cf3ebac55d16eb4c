"""Agents against each other: evaluations, reviews, tournaments and their reports."""

from trevite.arena.evaluation import Evaluation, evaluate
from trevite.arena.lower_bounds import LowerBound, exploit_by_search
from trevite.arena.reviews import review
from trevite.arena.reviews.result import Decision, Review, Situation

__all__ = [
    "Decision",
    "Evaluation",
    "LowerBound",
    "Review",
    "Situation",
    "evaluate",
    "exploit_by_search",
    "review",
]
