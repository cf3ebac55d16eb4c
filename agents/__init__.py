"""Agents: the interface, and every kind of agent by name."""

from trevite.agents.base import Agent
from trevite.agents.loading import load

__all__ = ["Agent", "load"]
