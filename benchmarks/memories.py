"""The table in docs/memory.md: each kind of memory on each task, under that task's config, on one thread.

Each cell is kept in `--out` as it is finished, so the command goes on where it was stopped.
"""

import argparse
import json
import os
import runpy
import tempfile
import time
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

from trevite import arena
from trevite.train import train
from trevite.train.config import load_config

EXAMPLES = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "memories.py"))
TASKS = {  # the size of a GRU, an LSTM or a window, and the script that remembers all
    "manaccia_memory_easy": (64, "sharp"),
    "manaccia_memory_medium": (64, "sharp"),
    "manaccia_memory": (64, "sharp"),
    "giardino_fiorito_memory": (32, "pretrained"),
}
COLUMNS = "none", "GRU", "LSTM", "attention", "tape", "ceiling"


def measured(task, column, seed):
    """Train the memory that `column` names, and return its evaluation against `expert`."""
    config = load_config(task)
    size, ceiling = TASKS[task]
    if column == "ceiling":
        table = {"game": config.game, "players": config.players, "rules": config.rules, "seed": seed}
        return arena.evaluate(
            ceiling, "expert", **table, **config.evaluation.model_dump(include={"games", "paired"})
        )
    changes = {
        "seed": seed,
        "threads": 1,
        "evaluation.against": ["expert"],
        "evaluation.points": 0,
        "checkpoint_every": 10**12,
    }
    if column == "none":
        changes["ppo.predict"] = []
    if column != "tape":
        changes |= {"network.tape": None, "network.memory": size * (column == "GRU")}
        changes |= {"ppo.unroll": min(size, config.ppo.unroll)}
    custom_memories = {
        "LSTM": {"memory_class": EXAMPLES["Lstm"], "memory_kwargs": {"size": size}},
        "attention": {"memory_class": EXAMPLES["Attention"], "memory_kwargs": {"window": size}},
    }
    with tempfile.TemporaryDirectory() as folder:
        run = train(
            task, folder, overrides=changes, progress=False, policy_kwargs=custom_memories.get(column)
        )
        return run.results["expert"]


def cell(task, column, seed, results_folder):
    """The text of one cell, which is measured only if it is not yet stored."""
    if column == "tape" and not load_config(task).network.tape:
        return ""
    path = results_folder / f"{task}-{column}-{seed}.json"
    if not path.exists():
        start = time.process_time()
        result = measured(task, column, seed)
        path.write_text(json.dumps([result.win_rate, *result.ci95, time.process_time() - start]))
    rate, low, high, seconds = json.loads(path.read_text())
    digits = 4 if high - low < 0.002 else 3
    took = "" if column == "ceiling" else f", {seconds:.0f} s"
    return f"{rate:.{digits}f} ± {max(high - rate, rate - low):.{digits}f}{took}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--columns", nargs="+", choices=COLUMNS, default=COLUMNS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("runs", "memories"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    print(f"| task | {' | '.join(options.columns)} |\n|{'---|' * (1 + len(options.columns))}", flush=True)
    for task in options.tasks:
        cells = (cell(task, column, options.seed, options.out) for column in options.columns)
        print(f"| `{task}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
