"""PPO for games of many seats. Read `algorithm.py` for the update, and `loss.py` for what it minimises."""

import sys

from trevite.train.networks import playing, policy, tape

# The zips that callbacks saved under earlier releases pickle their classes by these paths, and
# `MaskablePPO.load` has no other way to find them.
sys.modules[f"{__name__}.playing"] = playing
sys.modules[f"{__name__}.policy"] = policy
sys.modules[f"{__name__}.tape"] = tape
