"""Training by self-play, from a config."""

from trevite.train.runs.run import Run, train

__all__ = ["Run", "train"]
