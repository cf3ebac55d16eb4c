"""What the exact methods cost, in CPU seconds: `python benchmarks/exact.py [GAME:PLAYERS ...]`.

Each table starts from an empty cache of results. The rules are compiled beforehand, at two players with one
life, so compiling is left out but for the kernel that each table size has to itself.
"""

import os
import resource
import runpy
import sys
import tempfile
import time
from pathlib import Path

from trevite import agents
from trevite.agents import exact

TABLES = [f"{game}:{players}" for game in ("stop", "stop_asso", "giardino_fiorito") for players in (2, 3, 4)]


def seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def main():
    runpy.run_path(str(Path(__file__).parents[1] / "examples" / "house_rule.py"))
    print("| table | first `exploit` | later ones | a first `solve` | MB on disk |\n|---|---|---|---|---|")
    for table in sys.argv[1:] or TABLES:
        game, players = table.split(":")
        with tempfile.TemporaryDirectory() as folder:
            os.environ["TREVITE_CACHE"] = folder
            warm_up = agents.load("expert", game, 2, {"lives": 1})
            exact.exploit(warm_up)
            exact.solve(warm_up.spec)
            expert = agents.load("expert", game, int(players))
            first = seconds(exact.exploit, expert)
            later = seconds(exact.exploit, expert)
            solving = seconds(exact.solve, expert.spec)
            megabytes = sum(path.stat().st_size for path in Path(folder).rglob("*.*")) / 1e6
        print(f"| {expert.spec} | {first:.2g} | {later:.1g} | {solving:.2g} | {megabytes:.0f} |", flush=True)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB")


if __name__ == "__main__":
    main()
