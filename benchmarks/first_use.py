"""Times commands on empty caches, and then again, as a newcomer meets them.

    python benchmarks/first_use.py [--against OTHER_PYTHON] ["train stop" ...]

`--against` also times another installation, such as the last release, and gives the ratios.
"""

import argparse
import sys
import tempfile

from stopwatch import Timing, running

COMMANDS = [
    "train stop",
    "review casual --game stop --players 3",
    "eval pretrained --game stop --players 4 --against casual --games 20000",
]


def time_command(python: str, arguments: str, folder: str) -> Timing:
    caches = {"NUMBA_CACHE_DIR": f"{folder}/numba", "TREVITE_CACHE": f"{folder}/trevite"}
    with running(arguments, caches, python) as command:
        return command.finish()


def cold_and_warm(python: str, command: str) -> dict[str, Timing]:
    with tempfile.TemporaryDirectory() as folder:
        return {caches: time_command(python, command, folder) for caches in ("cold", "warm")}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", default=COMMANDS)
    parser.add_argument("--against", metavar="PYTHON")
    options = parser.parse_args()
    for command in options.commands:
        other = cold_and_warm(options.against, command) if options.against else {}
        for caches, timing in cold_and_warm(sys.executable, command).items():
            line = f"{command}, {caches}: {timing.wall:.1f} s, {timing.cpu:.1f} s of CPU"
            line += f"; first line after {timing.first_line:.1f} s"
            line += f", longest silence {timing.longest_silence:.1f} s"
            if before := other.get(caches):
                line += f"; {timing.wall / before.wall:.2f} of the other's {before.wall:.1f} s"
                line += f", {timing.cpu / before.cpu:.2f} of its {before.cpu:.1f} s of CPU"
            print(line, flush=True)
