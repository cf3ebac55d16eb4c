"""Algorithms as users write them, good and bad."""

import collections
import copy
import dataclasses
import os
import random
import signal

import numpy as np
import torch
from torch import nn

from trevite import agents, train

stop_at = None  # the share of a run at which `Reinforce` sends its process `stop_signal`
stop_signal = signal.SIGINT


class Reinforce(train.Algorithm):
    def __init__(self, spec, learning_rate=0.02):
        super().__init__(spec)
        self.policy = nn.Sequential(nn.Linear(spec.size, 16), nn.Tanh(), nn.Linear(16, len(spec.moves)))
        self.optimizer = torch.optim.Adam(self.parameters(), learning_rate)

    def forward(self, observations):
        return self.policy(observations)

    def update(self, collector):
        games = collector.collect_games(60)
        return self.learn(collector, games.observations, games.masks, games.actions, games.returns)

    def learn(self, collector, *columns):
        observations, masks, actions, returns = map(torch.as_tensor, columns)
        logits = self(observations).masked_fill(masks == 0, -1e9)
        loss = (nn.functional.cross_entropy(logits, actions, reduction="none") * returns).mean()
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        if stop_at is not None and collector.progress >= stop_at:
            os.kill(os.getpid(), stop_signal)
        return {"loss": loss, "games/returns": returns.abs().mean()}


@dataclasses.dataclass(slots=True)
class Baseline:
    value: np.float32


class Replay(collections.deque):
    added = 0

    def append(self, decisions):
        self.added += len(decisions.actions)
        super().append(decisions)


class Hoarder(Reinforce):
    """Keeps state in every way that it can think of, and lets all of it reach the weights."""

    def __init__(self, spec):
        super().__init__(spec)
        self.steps = 0
        self.schedule = torch.optim.lr_scheduler.LambdaLR(self.optimizer, lambda _: 1 / (1 + self.steps))
        self.replay = Replay(maxlen=3)
        self.generators = {"numpy": np.random.default_rng(1), "python": random.Random(1)}
        self.torch_generator = torch.Generator().manual_seed(1)
        self.scratch = np.full(4, np.nan)
        self.first_two = self.scratch[:2]
        self.baseline = None
        self.past = []
        self.frozen = None

    def exploring_agent(self):
        return agents.Mixture({self.frozen or "random": 1, self.frozen_agent(): 1})

    def update(self, collector):
        self.collector = collector
        self.steps += 1
        self.replay.append(collector.collect(300))
        self.past = [*self.past[-1:], copy.deepcopy(self.policy)]
        self.frozen = self.frozen_agent() if self.steps % 3 == 1 else self.frozen
        decisions = self.generators["python"].choice(self.replay)
        self.scratch[self.steps % 2] = self.generators["numpy"].random()
        noise = np.nansum(self.first_two) + random.random() + np.random.random() + torch.rand(()).item()
        noise += torch.rand((), generator=self.torch_generator).item() + self.past[0][0].bias.sum().item()
        noise += self.replay.added / 1000
        self.baseline = Baseline(np.float32(noise / 9 + (self.baseline.value / 2 if self.baseline else 0)))
        weights = decisions.rewards - self.baseline.value + decisions.members
        figures = self.learn(collector, decisions.observations, decisions.masks, decisions.actions, weights)
        self.schedule.step()
        return figures


class Gated(Reinforce):
    """No perceptron, so it is played by torch and stored as ONNX."""

    def __init__(self, spec):
        super().__init__(spec)
        self.scale = torch.ones(len(spec.moves))
        self.dropout = nn.Dropout(0.2)
        self.tracker = (number for number in range(9))

    unsaved_attributes = ("tracker",)

    def forward(self, observations):
        return self.dropout(self.policy(observations)).sin() * self.scale

    def update(self, collector):
        self.scale = self.scale + 0.1
        return super().update(collector)


class WrongShape(Reinforce):
    def forward(self, observations):
        return self.policy(observations).T


class WrongInputs(Reinforce):
    def forward(self, observations):
        return self.policy(observations[:, 1:])


class ReturnsAPair(Reinforce):
    def forward(self, observations):
        return self.policy(observations), observations.sum()


class NoUpdate(train.Algorithm):
    forward = Reinforce.forward


class NoForward(train.Algorithm):
    update = Reinforce.update


class NoSuperInit(Reinforce):
    def __init__(self, spec):
        pass


class CollectsNothing(Reinforce):
    def update(self, collector):
        return {}


class NanLoss(Reinforce):
    def update(self, collector):
        return super().update(collector) | {"loss": float("nan") if collector.progress > 0.1 else 1}


class NanWeights(Reinforce):
    def update(self, collector):
        super().update(collector)
        self.policy[0].bias.data[0] = torch.inf


class Explodes(Reinforce):
    def update(self, collector):
        super().update(collector)
        self.policy[0].bias.data *= 100


class ReturnsProbabilities(Reinforce):
    def forward(self, observations):
        return self.policy(observations).softmax(1)


class ReturnsALoss(Reinforce):
    def update(self, collector):
        return super().update(collector)["loss"]


class Crashes(Reinforce):
    def update(self, collector):
        return collector.collect(10).returns


class KeepsAGenerator(Reinforce):
    def update(self, collector):
        self.batches = {"left": (number for number in range(9))}
        return super().update(collector)


class ExploresWithAModule(Reinforce):
    def exploring_agent(self):
        return self.policy


class PlainModule(nn.Module):
    pass
