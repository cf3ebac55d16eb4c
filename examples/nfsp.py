"""Neural fictitious self-play (Heinrich and Silver, 2016), as a `trevite.train.Algorithm`.

A Q-network learns a best response to the others' play, and a policy network learns the average of all the
best responses so far. That average is the agent. In each game, each seat follows one of the two.

`python nfsp.py` trains it at two-player Stop. In a config it is `algorithm: py:nfsp.py:NFSP`.
"""

import copy
import sys

import numpy as np
import torch
from torch import nn

from trevite import agents, train

BEST_RESPONSE = 0  # its place in the mixture that explores
TRANSITION = ("observations", "actions", "rewards", "dones", "next_observations", "next_masks")


class NFSP(train.Algorithm):
    """All seats share the two networks. The learning rate and the exploration fall as the run goes on."""

    def __init__(
        self,
        spec,
        hidden=64,
        anticipation=0.58,  # eta in the paper: the share of seats that play the best response
        learning_rate=0.0046,
        epsilon=0.1,  # at the start
        min_replacement=0.25,  # the least probability that a full reservoir takes a new decision
        collected=4096,  # decisions for each update
        gradient_steps=6,  # for each network in each update
        batch_size=1024,
        replay_capacity=200_000,
        reservoir_capacity=10_000,
    ):
        super().__init__(spec)
        self.q = perceptron(spec, hidden)
        self.target_q = copy.deepcopy(self.q)
        self.average_policy = perceptron(spec, hidden)
        self.optimizer = torch.optim.Adam(
            [*self.q.parameters(), *self.average_policy.parameters()], fused=True
        )
        self.transitions = Buffer(replay_capacity)  # M_RL: the newest decisions of every seat
        self.best_responses = Buffer(reservoir_capacity)  # M_SL: a sample of the best responses' decisions
        self.remaining = 1.0  # the share of the run
        self.learning_rate = learning_rate
        self.anticipation = anticipation
        self.epsilon = epsilon
        self.min_replacement = min_replacement
        self.collected = collected
        self.gradient_steps = gradient_steps
        self.batch_size = batch_size

    def forward(self, observations):
        return self.average_policy(observations)

    def exploring_agent(self):
        best_response = EpsilonGreedy(self.q, self.epsilon * self.remaining)
        return agents.Mixture({best_response: self.anticipation, self.frozen_agent(): 1 - self.anticipation})

    def update(self, collector):
        self.remaining = 1 - collector.progress
        self.optimizer.param_groups[0]["lr"] = self.learning_rate * self.remaining

        decisions = collector.collect(self.collected)
        self.transitions.append({name: getattr(decisions, name) for name in TRANSITION})
        responded = decisions.members == BEST_RESPONSE
        behaviour = {
            "observations": decisions.observations[responded],
            "masks": decisions.masks[responded],
            # The greedy action. The paper takes the one played, and so averages the exploration in too.
            "actions": decisions.probabilities[responded].argmax(axis=1),
        }
        self.best_responses.add_to_reservoir(behaviour, self.min_replacement)

        self.target_q.load_state_dict(self.q.state_dict())
        for _ in range(self.gradient_steps):
            q_loss = self.q_loss(**self.transitions.sample(self.batch_size))
            policy_loss = self.policy_loss(**self.best_responses.sample(self.batch_size))
            self.optimizer.zero_grad()
            (q_loss + policy_loss).backward()
            self.optimizer.step()
        return {"q_loss": q_loss.item(), "policy_loss": policy_loss.item()}

    def q_loss(self, observations, actions, rewards, dones, next_observations, next_masks):
        """The squared TD error of Q-learning. The next observation is the same seat's."""
        with torch.no_grad():
            next_values = legal_only(self.target_q(next_observations), next_masks).amax(dim=1)
            targets = rewards + next_values.masked_fill(dones, 0)
        return nn.functional.mse_loss(self.q(observations).gather(1, actions[:, None])[:, 0], targets)

    def policy_loss(self, observations, masks, actions):
        """The cross-entropy of the average policy with the best responses' actions."""
        return nn.functional.cross_entropy(legal_only(self.average_policy(observations), masks), actions)


class EpsilonGreedy(agents.Agent):
    """Plays the best legal action by `q`, or with the probability `epsilon` any legal one."""

    def __init__(self, q, epsilon):
        self.q = q
        self.epsilon = epsilon

    @torch.no_grad()
    def probabilities(self, observations, masks):
        best = legal_only(self.q(torch.tensor(observations)), torch.tensor(masks)).argmax(dim=1)
        greedy = np.eye(masks.shape[1])[best.numpy()]
        uniform = masks / masks.sum(axis=1, keepdims=True)
        return (1 - self.epsilon) * greedy + self.epsilon * uniform


class Buffer:
    """Up to `capacity` rows of some named columns."""

    def __init__(self, capacity):
        self.capacity = capacity
        self.offered = 0
        self.columns = {}

    def append(self, columns):
        """Each new row replaces the oldest."""
        numbers = self.offered + np.arange(len(columns["actions"]))
        self.write(columns, numbers % self.capacity, kept=np.full(len(numbers), True))

    def add_to_reservoir(self, columns, min_replacement):
        """Reservoir sampling. With a `min_replacement` above 0, it slowly forgets the earliest rows."""
        numbers = self.offered + np.arange(len(columns["actions"]))
        rows = np.where(numbers < self.capacity, numbers, np.random.randint(self.capacity, size=len(numbers)))
        probability = np.maximum(self.capacity / (numbers + 1), min_replacement)
        self.write(columns, rows, kept=np.random.random(len(numbers)) < probability)

    def write(self, columns, rows, kept):
        for name, values in columns.items():
            if name not in self.columns:
                self.columns[name] = np.zeros((self.capacity, *values.shape[1:]), values.dtype)
            self.columns[name][rows[kept]] = values[kept]
        self.offered += len(rows)

    def sample(self, size):
        rows = np.random.randint(min(self.offered, self.capacity), size=size)
        return {name: torch.from_numpy(values.take(rows, axis=0)) for name, values in self.columns.items()}


def perceptron(spec, hidden):
    return nn.Sequential(
        nn.Linear(spec.size, hidden),
        nn.ReLU(),
        nn.Linear(hidden, hidden),
        nn.ReLU(),
        nn.Linear(hidden, len(spec.moves)),
    )


def legal_only(scores, masks):
    return scores.masked_fill(masks == 0, -torch.inf)


if __name__ == "__main__":
    config = {"game": "stop", "players": 2, "algorithm": f"py:{__file__}:NFSP"}
    config["steps"] = float(sys.argv[1]) if len(sys.argv) > 1 else 6e6
    config["evaluation"] = {"against": ["expert"], "games": 50_000, "points": 5}
    run = train.train(config, allow_code=True)
    print(f"{run.results['expert']}\nThe agent and its learning curve are in {run.folder}")
