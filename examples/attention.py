"""Train a network of your own by self-play: attention over the players' slots, at three-player Stop."""

import sys

import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from trevite.agents import exact
from trevite.envs.stop.observation import HEAD, SLOT
from trevite.train import train


class SlotAttention(BaseFeaturesExtractor):
    def __init__(self, observation_space, width=32):
        super().__init__(observation_space, features_dim=2 * width)
        self.own, self.slot = nn.Linear(HEAD, width), nn.Linear(SLOT, width)
        self.place = nn.Parameter(torch.randn((observation_space.shape[0] - HEAD) // SLOT, width) / 10)
        self.attention = nn.MultiheadAttention(width, num_heads=2, batch_first=True)

    def forward(self, observations):
        own = self.own(observations[:, :HEAD]).relu()
        slots = self.slot(observations[:, HEAD:].unflatten(1, (-1, SLOT))) + self.place
        attended, _ = self.attention(own[:, None], slots, slots)
        return torch.cat([own, attended[:, 0]], dim=1)


if __name__ == "__main__":
    steps = int(sys.argv[1]) if len(sys.argv) > 1 else 3_000_000
    config = {"game": "stop", "players": 3, "steps": steps, "network": {"hidden": [32]}}
    config["ppo"] = {"rollout": 8192, "batch_size": 1024, "learning_rate": {"start": 0.005, "end": 0}}
    config["evaluation"] = {"against": ["expert"], "games": 20_000, "points": 3}
    run = train(config, policy_kwargs={"features_extractor_class": SlotAttention})
    gain = exact.exploit(run.agent).gain
    print(f"An exact best reply gains {100 * gain:.3f} points on the agent in {run.folder}")
