"""Action values at any table with turns, by rollouts on deals that are weighed by how the others played."""

from trevite.agents.search.agent import Search
from trevite.agents.search.grader import Estimate, Grader, estimate
from trevite.agents.search.opponents import why_not

__all__ = ["Estimate", "Grader", "Search", "estimate", "why_not"]
