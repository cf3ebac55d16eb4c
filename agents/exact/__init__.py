"""Exact ground truth at small tables: solutions, and best responses to any agent."""

from trevite.agents.exact.exploitability import exploit, prepare, why_no_values, why_not_exploitable
from trevite.agents.exact.reach import can_exploit, can_solve, is_cheap
from trevite.agents.exact.replies import Exploitability
from trevite.agents.exact.solutions import Solution, solve, solved_agent

__all__ = [
    "Exploitability",
    "Solution",
    "can_exploit",
    "can_solve",
    "exploit",
    "is_cheap",
    "prepare",
    "solve",
    "solved_agent",
    "why_no_values",
    "why_not_exploitable",
]
