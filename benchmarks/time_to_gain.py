"""How long trevite and stock MaskablePPO take to learn two-player Stop to a given exact gain, on one thread.

Each learner starts afresh with twice the decisions until its agent is good enough, so that its schedules
always run their course. The figure is the CPU time of the run that got there.
"""

import argparse
import json
import os
import tempfile
import time

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import torch
from sb3_contrib import MaskablePPO

from trevite import agents, envs
from trevite.agents import exact
from trevite.envs.spec import Spec
from trevite.train import train
from trevite.train.bench import without_evaluation

TABLE = Spec.of("stop", 2)
# That of the shipped config. The stock agent is measured with it and without, and keeps the better.
TEMPERATURE = 0.1
STOCK = {"envs": 1024, "n_steps": 8, "batch_size": 1024, "n_epochs": 1, "gae_lambda": 0.3}
STOCK |= {"learning_rate": 0.008, "ent_coef": 0.05, "opponents": "expert"}


class Stock(agents.Agent):
    """A MaskablePPO policy as a trevite agent."""

    def __init__(self, policy, temperature=1.0):
        self.policy = policy
        self.temperature = temperature

    @torch.no_grad()
    def probabilities(self, observations, masks):
        hidden = self.policy.mlp_extractor.forward_actor(torch.tensor(observations))
        return (self.policy.action_net(hidden) / self.temperature).softmax(1).numpy()


def train_stock(steps, seed, changes):
    """Train MaskablePPO, and return its agent at both temperatures."""
    settings = STOCK | changes
    rate = settings.pop("learning_rate")
    opponents = settings.pop("opponents")
    env = envs.sb3_env("stop", settings.pop("envs"), TABLE.players)
    layers = {"net_arch": [32, 32], "activation_fn": torch.nn.ReLU}
    model = MaskablePPO(
        "MlpPolicy", env, lambda left: rate * left, gamma=1, policy_kwargs=layers, seed=seed, **settings
    )
    env.set_attr("opponents", Stock(model.policy) if opponents == "self" else opponents)
    model.learn(steps)
    return [Stock(model.policy, temperature) for temperature in (1, TEMPERATURE)]


def train_trevite(steps, seed, _):
    changes = {"steps": steps, "seed": seed}
    changes |= {"tables": 1024, "ppo.rollout": 8192, "ppo.batch_size": 1024}  # as for the stock learner
    with tempfile.TemporaryDirectory() as folder:
        return [train(without_evaluation("stop_2"), folder, overrides=changes, progress=False).agent]


LEARNERS = {"trevite": train_trevite, "stock": train_stock}


def main():
    """For each seed and learner, double the decisions until the gain is low enough."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    parser.add_argument("--gain", type=float, default=0.15, help="in percentage points")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument(
        "--steps", type=float, nargs=2, default=[1.25e5, 3.2e7], help="the first and the most"
    )
    parser.add_argument("--stock", type=json.loads, default={}, help="changes to the stock recipe, as JSON")
    options = parser.parse_args()
    learners = {name: LEARNERS[name] for name in options.learners}
    for learn in learners.values():
        learn(1, 0, options.stock)  # imports and compiles
    for seed in options.seeds:
        for name, learn in learners.items():
            steps = int(options.steps[0])
            gain = float("inf")
            while gain > options.gain and steps <= options.steps[1]:
                start = time.process_time()
                learned = learn(steps, seed, options.stock)
                seconds = time.process_time() - start
                gain = 100 * min(exact.exploit(agent, TABLE).gain for agent in learned)
                print(
                    f"{name}, seed {seed}: {steps:>10,} decisions, {seconds:5.1f} s, gain {gain:.3f}",
                    flush=True,
                )
                steps *= 2


if __name__ == "__main__":
    main()
