"""Agents: the interfaces, and every kind of agent by name."""

from trevite.agents.answers import Reply
from trevite.agents.base import Agent
from trevite.agents.kinds.player import Player
from trevite.agents.kinds.text import TextAgent
from trevite.agents.loading import load
from trevite.agents.mixture import Mixture

__all__ = ["Agent", "Mixture", "Player", "Reply", "TextAgent", "load"]
