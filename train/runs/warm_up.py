"""On first use, a second process compiles the play loop and prepares the exact solver while torch loads.

Compiling and importing both hold Python's global lock, so a thread would gain nothing. The helper hands
nothing back: it fills the caches on disk, and whatever it fails to do, the run does for itself.
"""

import contextlib
import itertools
import json
import subprocess
import sys
from collections.abc import Callable, Iterator

import numpy as np

from trevite.agents import exact
from trevite.agents.kinds.network import Network
from trevite.arena import evaluate
from trevite.common.compute.threads import default_threads
from trevite.envs.tables import Tables
from trevite.train.config import Config, load_config
from trevite.train.rollout.collector import MIN_STEPS_TO_COMPILE, RolloutCollector
from trevite.train.rollout.round_ends import round_ends

MAX_GAMES = 50_000  # of an evaluation that is played only for its compiling


@contextlib.contextmanager
def warming_up(config: Config) -> Iterator[Callable[[], int | None]]:
    """Start the helper if it can save time. Yields a function that waits for its exit status."""
    if not (_may_gain(config) and _is_first_use(config)):
        yield lambda: None
        return
    # -P, so that no module in the working folder takes the place of a library's.
    command = [sys.executable, "-P", "-c", f"import {__name__} as helper; helper.main()"]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet) as helper:
        try:
            assert helper.stdin is not None
            with contextlib.suppress(OSError), helper.stdin:
                helper.stdin.write(config.model_dump_json().encode())
            yield helper.wait
        finally:
            helper.kill()


def _may_gain(config: Config) -> bool:
    """Whether there is a second core, and the run will play a perceptron in the compiled loop."""
    network = config.network
    is_perceptron = not (network.memory or network.memory_class or network.extractor)
    return (
        is_perceptron and config.steps >= MIN_STEPS_TO_COMPILE and (config.threads or default_threads()) > 1
    )


def _is_first_use(config: Config) -> bool:
    """Whether dealing a game, which every run begins with, has to be compiled."""
    return Tables([config.spec.observed("summary")], 1, config.seed).needs_compiling


def main() -> None:
    """Do a little of all that the run will do without torch, for the config on standard input."""
    config = load_config(json.load(sys.stdin), {"threads": 1})
    spec = config.spec
    widths = [config.input_size, *config.network.hidden, len(spec.moves)]
    layers = [
        (np.zeros((inputs, outputs), np.float32), np.zeros(outputs, np.float32))
        for inputs, outputs in itertools.pairwise(widths)
    ]
    agent = Network(spec, layers, config.network.activation, variants=config.variants)
    collector = RolloutCollector(config, agent)
    collector.play(1)
    if config.plays_both_actions:
        round_ends(collector, collector.buffer.new_rows())
    for against in config.evaluation.against[-1:]:
        games = min(config.curve_games, MAX_GAMES)
        evaluate(agent, against, **spec.keywords, games=games, threads=1, paired=True)
    if config.evaluation.points and config.evaluation.exploitability and exact.prepare(spec):
        exact.exploit(agent, spec)
