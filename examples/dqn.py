"""An algorithm of your own: double DQN by self-play at two-player Stop, with its exact exploitability."""

import copy
import sys

import numpy as np
import torch
from torch import nn

from trevite import agents
from trevite.agents import exact
from trevite.envs.spec import Spec
from trevite.train import Collector

TABLE = {"game": "stop", "players": 2}
COLLECTED, KEPT = 4096, 50  # decisions in each round, and the rounds that the replay buffer holds
UPDATES, BATCH = 8, 1024
COLUMNS = "observations", "actions", "rewards", "dones", "next_observations", "next_masks"


class Greedy(agents.Agent):
    """Plays the best legal action by `values`, or with the chance `epsilon` any legal one."""

    def __init__(self, values, epsilon=0.0):
        self.values, self.epsilon = values, epsilon

    def probabilities(self, observations, masks):
        with torch.no_grad():
            best = best_legal(self.values(torch.tensor(observations)), torch.tensor(masks)).numpy()
        anything = masks / masks.sum(axis=1, keepdims=True)
        return (1 - self.epsilon) * np.eye(masks.shape[1])[best] + self.epsilon * anything


def best_legal(values, masks):
    return values.masked_fill(masks == 0, -torch.inf).argmax(dim=1)


def chosen(values, actions):
    return values.gather(1, actions[:, None])[:, 0]


def learn(rounds):
    torch.manual_seed(0)
    spec = Spec.of(**TABLE)
    values = nn.Sequential(
        nn.Linear(spec.size, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, len(spec.moves))
    )
    optimizer = torch.optim.Adam(values.parameters(), 0.003)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.01, rounds)
    explorer = Greedy(values)
    collector = Collector(TABLE | {"tables": 512}, explorer)  # it plays every seat
    replay, gains = [], []

    for done in range(rounds):
        if done % max(1, rounds // 10) == 0:
            gains.append(exact.exploit(Greedy(values), spec).gain)
            print(f"{done * COLLECTED:>10,} decisions: exploitable by {100 * gains[-1]:.3f} points")
        explorer.epsilon = max(0.1, 1 - 4 * done / rounds)
        decisions = collector.collect(COLLECTED)
        replay = [*replay[1 - KEPT :], [torch.tensor(getattr(decisions, name)) for name in COLUMNS]]
        target = copy.deepcopy(values)
        for _ in range(UPDATES):
            columns = replay[torch.randint(len(replay), ())]
            rows = torch.randint(len(columns[0]), (BATCH,))
            seen, actions, rewards, dones, next_seen, next_masks = (column[rows] for column in columns)
            with torch.no_grad():
                onward = chosen(target(next_seen), best_legal(values(next_seen), next_masks))
            loss = nn.functional.mse_loss(chosen(values(seen), actions), rewards + onward * ~dones)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        schedule.step()

    gains.append(exact.exploit(Greedy(values), spec).gain)
    print(f"In the end it is exploitable by {100 * gains[-1]:.3f} points")
    return gains


if __name__ == "__main__":
    gains = learn(int(sys.argv[1]) if len(sys.argv) > 1 else 500)
