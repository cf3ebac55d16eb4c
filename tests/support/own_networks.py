"""Features extractors as users write them."""

import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor


class Noisy(BaseFeaturesExtractor):
    """It draws random numbers and keeps running statistics, both of which a resumed run must repeat."""

    def __init__(self, space, width=8):
        super().__init__(space, width)
        layers = torch.nn.Linear(space.shape[0], width), torch.nn.BatchNorm1d(width), torch.nn.Dropout(0.2)
        self.layers = torch.nn.Sequential(*layers)

    def forward(self, observations):
        return self.layers(observations)


class Misshapen(Noisy):
    def forward(self, observations):
        return self.layers(observations)[:, :3]


class MixesRows(Noisy):
    def forward(self, observations):
        return 50 * self.layers(observations - observations.mean(dim=0))
