"""Calls one small kernel at each table named, and prints its answer and whether the disk cache gave it.

Usage: cache_probe.py [--together FOLDER] [--edit FILE OLD NEW] [--first CODE] GAME:PLAYERS ...
"""

import argparse
import json
import os
import pkgutil
import time
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("tables", nargs="+")
parser.add_argument("--together", type=Path, help="meet a second process here, and save at the same moment")
parser.add_argument("--edit", nargs=3, help="change a source file after the import")
parser.add_argument("--first", default="", help="code to run before the package is imported")
arguments = parser.parse_args()


def meet_the_other():
    (arguments.together / str(os.getpid())).touch()
    deadline = time.monotonic() + 120
    while len(list(arguments.together.iterdir())) < 2 and time.monotonic() < deadline:
        time.sleep(0.01)


exec(arguments.first)
Spec = pkgutil.resolve_name("trevite.envs.spec:Spec")
if arguments.edit:
    path, old, new = arguments.edit
    Path(path).write_text(Path(path).read_text().replace(old, new))

answers = []
for table in arguments.tables:
    game, players = table.split(":")
    spec = Spec.of(game, int(players))
    records, kernel = spec.blank(), spec.kernels.allowed
    records["lives"] = 5
    hits = kernel.stats.cache_hits.total()
    if arguments.together:
        save = kernel._cache.save_overload
        kernel._cache.save_overload = lambda *given, save=save: (meet_the_other(), save(*given))
    answers.append([int(kernel(records, 0, 99)), kernel.stats.cache_hits.total() > hits])
print(json.dumps(answers))
