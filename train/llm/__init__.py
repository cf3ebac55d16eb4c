"""Training language models on the regret of each move. Nothing here needs torch or a training library."""

from trevite.train.llm.positions import dataset, prompt
from trevite.train.llm.rewards import INVALID_REWARD, reward

__all__ = ["INVALID_REWARD", "dataset", "prompt", "reward"]
