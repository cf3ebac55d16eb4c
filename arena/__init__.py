"""Agents against each other: evaluations, tournaments and their reports."""

from trevite.arena.evaluation import Evaluation, evaluate

__all__ = ["Evaluation", "evaluate"]
