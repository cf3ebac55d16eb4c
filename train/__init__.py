"""Training by self-play, from a config."""

from trevite.train.ppo.collector import Collector, Decisions
from trevite.train.runs.run import Run, train

__all__ = ["Collector", "Decisions", "Run", "train"]
