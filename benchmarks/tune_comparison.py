"""Tunes each algorithm of the shipped sweep `compare` with the same budget, and prints its best settings.

Each gets an Optuna search over four settings, at a table and with a seed that the comparison does not use.

    python benchmarks/tune_comparison.py [PPO] [MMD] [DQN] [NFSP]
"""

import sys
from pathlib import Path

from trevite.train.sweep import run_sweep

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
CONFIG = {
    "game": "stop",
    "players": 3,
    "steps": 3e6,
    "threads": 1,
    "evaluation": {"against": [], "points": 0},
}
POINTS = 16
SEED = 100


def log_range(low: float, high: float) -> dict[str, object]:
    return {"low": low, "high": high, "log": True}


POLICY_GRADIENT = {"ppo": {"rollout": 8192, "batch_size": 1024}}
METHODS = {
    "PPO": (
        POLICY_GRADIENT,
        {
            "ppo.learning_rate.start": log_range(1e-3, 2e-2),
            "ppo.ent_coef.start": log_range(0.01, 0.3),
            "ppo.gae_lambda": {"low": 0, "high": 1},
            "ppo.n_epochs": [1, 2, 4],
        },
    ),
    "MMD": (
        POLICY_GRADIENT | {"algorithm": "mmd"},
        {
            "ppo.learning_rate.start": log_range(1e-3, 2e-2),
            "mmd.magnet_coef": log_range(0.01, 0.5),
            "ppo.gae_lambda": {"low": 0, "high": 1},
            "ppo.n_epochs": [1, 2, 4],
        },
    ),
    "DQN": (
        {"algorithm": f"py:{EXAMPLES / 'dqn.py'}:DQN"},
        {
            "algorithm_kwargs.learning_rate": log_range(1e-3, 2e-2),
            "algorithm_kwargs.final_epsilon": log_range(0.03, 0.5),
            "algorithm_kwargs.capacity": [50_000, 200_000, 800_000],
            "algorithm_kwargs.gradient_steps": [4, 8, 16],
        },
    ),
    "NFSP": (
        {"algorithm": f"py:{EXAMPLES / 'nfsp.py'}:NFSP"},
        {
            "algorithm_kwargs.learning_rate": log_range(1e-3, 2e-2),
            "algorithm_kwargs.anticipation": {"low": 0.1, "high": 0.9},
            "algorithm_kwargs.epsilon": log_range(0.05, 1.0),
            "algorithm_kwargs.reservoir_capacity": [10_000, 50_000, 200_000],
        },
    ),
}

if __name__ == "__main__":
    for method in sys.argv[1:] or METHODS:
        fixed, space = METHODS[method]
        search = {"points": POINTS, "batch": 1, "space": space}
        sweep = {"config": CONFIG | fixed, "seeds": [SEED], "search": search, "score": "exploitability"}
        print(run_sweep(sweep, f"runs/tune-{method}", resume=True, allow_code=True), flush=True)
