"""Train a network of your own by self-play: attention over the players' slots, at three-player Stop."""

import sys

import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from trevite.agents import exact
from trevite.envs.stop.observation import HEAD, SLOT
from trevite.train import train


class SlotAttention(BaseFeaturesExtractor):
    """An SB3 features extractor, in which the observation's head attends to the players' slots."""

    def __init__(self, observation_space, width=32):
        super().__init__(observation_space, features_dim=2 * width)
        slots = (observation_space.shape[0] - HEAD) // SLOT
        self.embed_head = nn.Linear(HEAD, width)
        self.embed_slot = nn.Linear(SLOT, width)
        self.position_embedding = nn.Parameter(torch.randn(slots, width) / 10)
        self.attention = nn.MultiheadAttention(width, num_heads=2, batch_first=True)

    def forward(self, observations):
        """An observation is a head, about the seat and the table, and then a slot for each player."""
        head = self.embed_head(observations[:, :HEAD]).relu()
        slots = self.embed_slot(observations[:, HEAD:].unflatten(1, (-1, SLOT))) + self.position_embedding
        attended, _ = self.attention(head[:, None], slots, slots)
        return torch.cat([head, attended[:, 0]], dim=1)


if __name__ == "__main__":
    steps = int(float(sys.argv[1])) if len(sys.argv) > 1 else 3_000_000
    rollout = min(8192, steps // 50)  # so that a short run still makes enough updates
    config = {
        "game": "stop",
        "players": 3,
        "steps": steps,
        "network": {"hidden": [32]},
        "ppo": {"rollout": rollout, "batch_size": rollout // 8, "learning_rate": {"start": 0.005, "end": 0}},
        "evaluation": {"against": ["expert"], "games": 20_000, "points": 3},
    }
    run = train(config, policy_kwargs={"features_extractor_class": SlotAttention})
    gain = exact.exploit(run.agent).gain
    print(f"An exact best response gains {100 * gain:.3f} percentage points on the agent in {run.folder}")
