"""How the table's default Manaccia suits a person who slaps each match after 450 to 550 ms.

python benchmarks/table_manaccia.py --games 1000 --false-slaps 0.005

The person plays through the page's own routes. The time is what the page would take at its default pace.
"""

import argparse
import random
import statistics
from typing import NamedTuple

from fastapi.testclient import TestClient

from trevite.arena.stats.intervals import wilson_interval
from trevite.common.types import Json
from trevite.serve.table.app import table_app
from trevite.serve.table.menu import Menu

# As in the page's controls.js and reflex.js.
BEAT_MS = 850
GAP_MS = 120
DOUBLE_PRESS_MS = 400


class Played(NamedTuple):
    lost: bool
    minutes: float
    minutes_in: float  # until the person is safe, and may skip the rest


def play(client: TestClient, rng: random.Random, false_slaps: float, order: Json) -> Played:
    """Play one game as the person, adding up the time that the page would take."""
    table = "/api/tables/" + client.post("/api/tables", json={"game": "manaccia", **order}).json()["key"]
    update = client.post(f"{table}/advance").json()
    ms = 0.0
    ms_in = 0.0
    slap_ms = None
    while True:
        watched = sum(BEAT_MS * scene["beats"] for scene in update["scenes"])
        ms_in += sum(BEAT_MS * scene["beats"] for scene in update["scenes"] if scene["places"][0]["playing"])
        ms += watched
        if update["over"]:
            client.post(f"{table}/leave")
            lost = update["scenes"][-1]["text"].endswith("You lose the game.")
            return Played(lost, ms / 60_000, ms_in / 60_000)
        if not update["prompt"]:
            update = client.post(f"{table}/advance").json()
            continue
        gap = max(GAP_MS, DOUBLE_PRESS_MS - watched if slap_ms else 0)
        middle = update["prompt"]["scene"]["middle"]
        slaps = middle["card"][:-1] == middle["heading"] or rng.random() < false_slaps
        slap_ms = rng.uniform(450, 550) if slaps else None
        card_ms = gap + (slap_ms or update["prompt"]["window_ms"])
        ms += card_ms
        ms_in += card_ms
        update = client.post(f"{table}/answer", json={"slap_ms": slap_ms}).json()


def measure(games: int, false_slaps: float = 0, seed: int = 0, **order: object) -> list[Played]:
    rng = random.Random(seed)
    with TestClient(table_app(Menu(seed=seed)), base_url="http://127.0.0.1") as client:
        return [play(client, rng, false_slaps, order) for _ in range(games)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=1000)
    parser.add_argument("--false-slaps", type=float, default=0, help="the share of other cards slapped")
    parser.add_argument("--level", type=int, help="the bots'; default: the table's")
    parser.add_argument("--bots", help="default: the table's")
    parser.add_argument("--seed", type=int, default=0)
    played = measure(**vars(parser.parse_args()))
    lost = statistics.fmean(game.lost for game in played)
    print("lost {:.3f} ({:.3f} to {:.3f})".format(lost, *wilson_interval(lost, len(played))))
    for name in "minutes", "minutes_in":
        times = [getattr(game, name) for game in played]
        error = 1.96 * statistics.stdev(times) / len(times) ** 0.5
        print(f"{name} {statistics.fmean(times):.2f} +- {error:.2f}, median {statistics.median(times):.2f}")


if __name__ == "__main__":
    main()
