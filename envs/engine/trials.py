"""Trying a variant's rules in seeded random games, to see whether observations and views still hold."""

from collections.abc import Iterator

import numpy as np

from trevite.common.types import Integers, Json, Records
from trevite.envs.engine.game import Game
from trevite.envs.engine.kernels import JOURNAL_FULL, SETTLED, kernels_for
from trevite.envs.engine.table import Table, first_table

STEPS_A_STYLE = 8000
# In each style of play, the share of moves that are random. The rest are action 0 or its fallback, as rare
# moves lead to other positions than frequent ones do.
RANDOM_SHARES = (0.5, 0.05, 0.005, 0.0)
POSITIONS = 256
STEPS_APART = 7  # between them, which shares no factor with the length of a round at a small table


class _Driver:
    """Deals and steps one table at a time, of the size of `blank`, and drops the rewards."""

    def __init__(self, game: Game, choices: int, blank: Records) -> None:
        players = int(blank["players"][0])
        self.movers = players if game.simultaneous else 1
        self._kernels = kernels_for(game, choices, "summary")
        self._rewards = np.zeros(players, np.float32)
        self._terminated = np.zeros(players, np.bool_)

    def deal(self, records: Records, seed: int, game_index: int) -> None:
        self._kernels.prepare(records, np.uint64(seed), game_index)
        self._kernels.begin(records)

    def advance(self, records: Records, actions: Integers) -> int:
        """Play one step, and return its flags, such as `SETTLED`."""
        return int(self._kernels.advance(records, actions, self._rewards, self._terminated))


def random_games(game: Game, choices: int, blank: Records) -> Iterator[tuple[Table, list[Json]]]:
    """Seeded games, each as its table after the deal and all its events. Some are cut short.

    :param blank: one table with a journal, which holds the rule options
    """
    driver = _Driver(game, choices, blank)
    rng = np.random.default_rng(0)
    for style, random_share in enumerate(RANDOM_SHARES):
        is_random = rng.random((STEPS_A_STYLE, driver.movers)) < random_share
        unplayed = iter(rng.integers(choices, size=is_random.shape) * is_random)
        for game_index in range(STEPS_A_STYLE):
            records = blank.copy()
            records["kept"] = True
            driver.deal(records, style, game_index)
            as_dealt = first_table(records.copy())
            events: list[Json] = []
            for actions in unplayed:
                outcome = driver.advance(records, actions)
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
    driver = _Driver(game, choices, blank)
    all_actions = np.random.default_rng(0).integers(choices, size=(POSITIONS * STEPS_APART, driver.movers))
    records = blank.copy()
    records["over"] = True
    for step, actions in enumerate(all_actions):
        if records["over"][0]:
            records = blank.copy()
            driver.deal(records, seed=0, game_index=step)
        if step % STEPS_APART == 0 and records["remaining"][0] > 1:
            yield records
        driver.advance(records, actions)


def first_stale_field(game: Game, choices: int, blank: Records) -> str | None:
    """One of `game.repurposed_fields` that a table keeps from one game into the next, if there is any."""
    driver = _Driver(game, choices, blank)
    for records in random_positions(game, choices, blank):
        fresh = blank.copy()
        used = records.copy()
        for table in fresh, used:
            driver.deal(table, seed=0, game_index=0)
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
