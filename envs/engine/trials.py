"""Trying a variant's rules in seeded random games, to see whether observations and views still hold."""

from collections.abc import Iterator

import numpy as np

from trevite.common.types import Json, Records
from trevite.envs.engine.game import Game
from trevite.envs.engine.kernels import JOURNAL_FULL, SETTLED, kernels_for
from trevite.envs.engine.table import Table, first_table

STEPS_A_STYLE = 8000
# In each style of play, the share of moves that are random. The rest are action 0 or its fallback, as rare
# moves lead to other positions than frequent ones do.
RANDOM_SHARES = (0.5, 0.05, 0.005, 0.0)
POSITIONS = 256
STEPS_APART = 7  # between them, which shares no factor with the length of a round at a small table


def random_games(game: Game, choices: int, blank: Records) -> Iterator[tuple[Table, list[Json]]]:
    """Seeded games, each as its table after the deal and all its events. Some are cut short.

    :param blank: one table with a journal, which holds the rule options
    """
    kernels = kernels_for(game, choices, "summary")
    players = int(blank["players"][0])
    movers = players if game.simultaneous else 1
    rewards = np.zeros(players, np.float32)
    terminated = np.zeros(players, np.bool_)
    rng = np.random.default_rng(0)
    for style, random_share in enumerate(RANDOM_SHARES):
        is_random = rng.random((STEPS_A_STYLE, movers)) < random_share
        unplayed = iter(rng.integers(choices, size=is_random.shape) * is_random)
        for game_index in range(STEPS_A_STYLE):
            records = blank.copy()
            records["kept"] = True
            kernels.prepare(records, np.uint64(style), game_index)
            kernels.begin(records)
            as_dealt = first_table(records.copy())
            events: list[Json] = []
            for actions in unplayed:
                outcome = kernels.advance(records, actions, rewards, terminated)
                if outcome & JOURNAL_FULL:
                    events += _take_events(game, records)
                if outcome & SETTLED and records["over"][0]:
                    break
            yield as_dealt, events + _take_events(game, records)
            if not records["over"][0]:
                break


def random_positions(game: Game, choices: int, blank: Records) -> Iterator[Records]:
    """Positions of seeded random games that are not over. The one table that it yields moves on each time.

    :param blank: one table with a journal, which holds the rule options
    """
    kernels = kernels_for(game, choices, "summary")
    players = int(blank["players"][0])
    movers = players if game.simultaneous else 1
    rewards = np.zeros(players, np.float32)
    terminated = np.zeros(players, np.bool_)
    all_actions = np.random.default_rng(0).integers(choices, size=(POSITIONS * STEPS_APART, movers))
    records = blank.copy()
    records["over"] = True
    for step, actions in enumerate(all_actions):
        if records["over"][0]:
            records = blank.copy()
            kernels.prepare(records, np.uint64(0), step)
            kernels.begin(records)
        if step % STEPS_APART == 0 and records["remaining"][0] > 1:
            yield records
        kernels.advance(records, actions, rewards, terminated)


def first_stale_field(game: Game, choices: int, blank: Records) -> str | None:
    """One of `game.repurposed_fields` that a table keeps from one game into the next, if there is any."""
    kernels = kernels_for(game, choices, "summary")
    for records in random_positions(game, choices, blank):
        fresh = blank.copy()
        used = records.copy()
        for table in fresh, used:
            kernels.prepare(table, np.uint64(0), 0)
            kernels.begin(table)
        for field in sorted(game.repurposed_fields):
            if (fresh[field] != used[field]).any():
                return field
    return None


def _take_events(game: Game, records: Records) -> list[Json]:
    entries = records["journal"][0, : records["noted"][0]]
    events = [game.events.unpack(packed)[0] for packed in entries.view(np.int64).ravel().tolist()]
    records["noted"] = 0
    records["heard"] = 0
    return events
