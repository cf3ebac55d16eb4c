"""Every move graded by its action values, which takes the luck of the cards out of a win rate."""

from trevite.agents.search import why_not
from trevite.arena.reviews.run import recorded_opponent, review, review_replay

__all__ = ["recorded_opponent", "review", "review_replay", "why_not"]
