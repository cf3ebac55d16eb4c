"""Double DQN by self-play (van Hasselt and others, 2016), as a `trevite.train.Algorithm`.

`python dqn.py` trains it at two-player Stop. In a config it is `algorithm: py:dqn.py:DQN`.
"""

import copy
import sys

import numpy as np
import torch
from torch import nn

from trevite import agents, train

COLUMNS = ("observations", "actions", "rewards", "dones", "next_observations", "next_masks")
GREEDY = 1000  # the softmax of action values times this is nearly their argmax


class DQN(train.Algorithm):
    """One Q-network plays every seat. The learning rate and the exploration fall as the run goes on."""

    def __init__(
        self,
        spec,
        hidden=64,
        learning_rate=0.0014,
        final_epsilon=0.18,
        collected=4096,  # decisions for each update
        gradient_steps=16,  # in each update
        batch_size=1024,
        capacity=200_000,  # of the replay buffer
    ):
        super().__init__(spec)
        self.q = nn.Sequential(
            nn.Linear(spec.size, hidden),
            nn.ReLU(),
            nn.Linear(hidden, hidden),
            nn.ReLU(),
            nn.Linear(hidden, len(spec.moves)),
        )
        self.target_q = copy.deepcopy(self.q)
        self.optimizer = torch.optim.Adam(self.q.parameters(), fused=True)
        self.replay = ReplayBuffer(capacity)
        self.epsilon = 1.0
        self.learning_rate = learning_rate
        self.final_epsilon = final_epsilon
        self.collected = collected
        self.gradient_steps = gradient_steps
        self.batch_size = batch_size

    def forward(self, observations):
        return self.q(observations) * GREEDY

    def exploring_agent(self):
        return EpsilonGreedy(self.q, self.epsilon)

    def update(self, collector):
        self.epsilon = max(self.final_epsilon, 1 - 4 * collector.progress)
        self.optimizer.param_groups[0]["lr"] = self.learning_rate * (1 - collector.progress)
        self.replay.add(collector.collect(self.collected))
        self.target_q.load_state_dict(self.q.state_dict())
        for _ in range(self.gradient_steps):
            loss = self.loss(**self.replay.sample(self.batch_size))
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
        return {"loss": loss.item(), "epsilon": self.epsilon}

    def loss(self, observations, actions, rewards, dones, next_observations, next_masks):
        """The squared TD error. The next observation is the same seat's, and there is no discount."""
        with torch.no_grad():
            next_actions = best_legal(self.q(next_observations), next_masks)
            next_values = values_of(next_actions, self.target_q(next_observations))
            targets = rewards + next_values * ~dones
        return nn.functional.mse_loss(values_of(actions, self.q(observations)), targets)


class EpsilonGreedy(agents.Agent):
    """Plays the best legal action by `q`, or with the probability `epsilon` any legal one."""

    def __init__(self, q, epsilon):
        self.q = q
        self.epsilon = epsilon

    @torch.no_grad()
    def probabilities(self, observations, masks):
        best = best_legal(self.q(torch.tensor(observations)), torch.tensor(masks))
        greedy = np.eye(masks.shape[1])[best.numpy()]
        uniform = masks / masks.sum(axis=1, keepdims=True)
        return (1 - self.epsilon) * greedy + self.epsilon * uniform


class ReplayBuffer:
    """The newest `capacity` decisions."""

    def __init__(self, capacity):
        self.capacity = capacity
        self.added = 0
        self.columns = {}

    def add(self, decisions):
        rows = (self.added + np.arange(len(decisions.actions))) % self.capacity
        for name in COLUMNS:
            values = getattr(decisions, name)
            if name not in self.columns:
                self.columns[name] = np.zeros((self.capacity, *values.shape[1:]), values.dtype)
            self.columns[name][rows] = values
        self.added += len(rows)

    def sample(self, size):
        rows = np.random.randint(min(self.added, self.capacity), size=size)
        return {name: torch.from_numpy(values.take(rows, axis=0)) for name, values in self.columns.items()}


def best_legal(action_values, masks):
    return action_values.masked_fill(masks == 0, -torch.inf).argmax(dim=1)


def values_of(actions, action_values):
    return action_values.gather(1, actions[:, None])[:, 0]


if __name__ == "__main__":
    config = {"game": "stop", "players": 2, "algorithm": f"py:{__file__}:DQN"}
    config["steps"] = float(sys.argv[1]) if len(sys.argv) > 1 else 3e6
    config["evaluation"] = {"against": ["expert"], "games": 50_000, "points": 5}
    run = train.train(config, allow_code=True)
    print(f"{run.results['expert']}\nThe agent and its learning curve are in {run.folder}")
