"""Digests of whole games, to compare between batches and processes. Run as a script, it prints them."""

import hashlib
import json
import zlib
from collections import defaultdict

from tables import GAMES, MAX_PLAYERS

from trevite import arena, envs


def move(observation, mask):
    """A legal move that the observation alone decides."""
    legal = mask.nonzero()[0]
    return int(legal[zlib.crc32(observation.tobytes()) % len(legal)]) if len(legal) else 0


def of_batch(game, tables, games, threads=1):
    """By game number, a digest of all its observations and rewards."""
    batch = envs.Batch(game, tables, 3, seed=5, threads=threads, games=games, max_steps=60)
    batch.reset()
    digests = defaultdict(hashlib.sha256)
    while not batch.finished:
        playing, seen = batch.game_index.tolist(), batch.observations.copy()
        batch.step([list(map(move, *table)) for table in zip(seen, batch.masks, strict=True)])
        for table, index in enumerate(playing):
            if index >= 0:
                digests[index].update(seen[table].tobytes() + batch.rewards[table].tobytes())
    return {index: digest.hexdigest() for index, digest in digests.items()}


def of_table(game, players):
    env, digest = envs.env(game, players, max_steps=600 // players), hashlib.sha256()
    env.reset(seed=5)
    for agent in env.agent_iter():
        observation, reward, terminated, truncated, _ = env.last()
        digest.update(observation["observation"].tobytes() + json.dumps([env.view(agent), reward]).encode())
        env.step(None if terminated or truncated else move(*observation.values()))
    digest.update(json.dumps([env.events("player_1"), env.view("player_1")]).encode())
    return digest.hexdigest()


def of_agents(game):
    return [
        arena.evaluate("pretrained", "expert", game=game, games=games, seed=5).win_rate for games in (20, 40)
    ]


def of_all_games():
    tables = [
        f"{game} {of_table(game, 3)} {of_table(game, min(30, MAX_PLAYERS[game]))} {of_batch(game, 2, 3)}"
        for game in GAMES
    ]
    return tables + [f"{game} {of_agents(game)}" for game in ("stop", "giardino_fiorito")]


if __name__ == "__main__":
    print(*of_all_games(), sep="\n")
