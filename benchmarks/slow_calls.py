"""How much sooner games end when slow replies are awaited side by side: python benchmarks/slow_calls.py"""

import argparse
import re
import time
import zlib

from trevite import agents, arena


def main() -> None:
    """Play the same games with one call at a time and with many, and compare the times."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="stop")
    parser.add_argument("--players", type=int, default=3)
    parser.add_argument("--games", type=int, default=200)
    parser.add_argument("--concurrency", type=int, default=16)
    parser.add_argument("--ms", type=float, default=50, help="that each reply takes")
    options = parser.parse_args()
    table = {"game": options.game, "players": options.players}
    replies = []

    def ask(prompt: str) -> str:
        time.sleep(options.ms / 1000)
        moves = re.findall(r"\[.*?\]", prompt)
        replies.append(reply := str(moves[zlib.crc32(prompt.encode()) % len(moves)]))
        return reply

    arena.evaluate(agents.TextAgent(ask), **table, games=1)  # compiles
    results = []
    seconds = []
    for concurrency in 1, options.concurrency:
        replies.clear()
        start = time.perf_counter()
        results.append(arena.evaluate(agents.TextAgent(ask, concurrency), **table, games=options.games))
        seconds.append(time.perf_counter() - start)
        print(f"concurrency {concurrency}: {len(replies):,} calls in {seconds[-1]:.1f} s")
    if results[0] != results[1]:
        raise SystemExit("the games differ")
    print(f"{results[0].spec}, {options.games} games: {seconds[0] / seconds[1]:.1f} times as fast")


if __name__ == "__main__":
    main()
