"""Exact ground truth at small tables: solutions, and best replies to any agent."""

from trevite.agents.exact.exploitability import exploit
from trevite.agents.exact.reach import can_exploit, can_solve, is_cheap
from trevite.agents.exact.solutions import solve, solved_agent

__all__ = ["can_exploit", "can_solve", "exploit", "is_cheap", "solve", "solved_agent"]
