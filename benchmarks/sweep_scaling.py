"""Times one sweep over seeds on one worker and on two, as whole commands. Run it on a quiet machine."""

import argparse
import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SWEEP = """\
config:
  game: stop
  steps: {steps}
  evaluation: {{against: [expert], games: 20000, points: 0}}
seeds: {seeds}
"""


def run(sweep: Path, workers: int) -> tuple[float, list[dict[str, str]]]:
    """The seconds that the command took, and its trials."""
    folder = sweep.parent / f"on-{workers}"
    command = [sys.executable, "-m", "trevite", "sweep", str(sweep), "--out", str(folder)]
    started = time.perf_counter()
    subprocess.run([*command, "--workers", str(workers)], check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - started
    return seconds, list(csv.DictReader((folder / "trials.csv").read_text("utf-8").splitlines()))


def main() -> None:
    """Print what a second worker gains, and check that it changes no result."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10_000_000, help="decisions in each trial")
    parser.add_argument("--seeds", type=int, default=4)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sweep = Path(scratch, "sweep.yaml")
        sweep.write_text(SWEEP.format(steps=options.steps, seeds=options.seeds), "utf-8")
        runs = {workers: run(sweep, workers) for workers in (1, 2)}
    training = {}
    for workers, (seconds, trials) in runs.items():
        trial_seconds = [float(trial["decisions"]) / float(trial["decisions_per_second"]) for trial in trials]
        training[workers] = sum(trial_seconds) / workers
        print(f"{workers} worker(s): {seconds:.1f} s in all; a worker trained for {training[workers]:.1f} s")
    print(f"Speed-up of the whole command: {runs[1][0] / runs[2][0]:.2f}")
    print(f"Speed-up of the training alone, which longer sweeps approach: {training[1] / training[2]:.2f}")
    if len({tuple(trial["win_rate"] for trial in trials) for _, trials in runs.values()}) != 1:
        sys.exit("The two sweeps gave different results.")


if __name__ == "__main__":
    main()
