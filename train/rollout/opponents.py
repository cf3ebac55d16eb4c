"""Who sits with the learner: itself, frozen past selves, or fixed agents."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.kinds.trained import Trained
from trevite.agents.loading import opponents_at
from trevite.common.errors import in_field
from trevite.common.types import Integers
from trevite.train.config.settings import POOL, SELF, Config

AT_SELF_PLAY, AT_POOL = 0, -1


class Opponents:
    """Shares the tables out by weight. The learner is agent 0, then come `fixed`, then the `pool`.

    :param given: agents or line-ups for the names in `config.opponents` that cannot be loaded by name
    """

    def __init__(
        self, config: Config, given: Mapping[str, Any] | None = None, allow_code: bool = False
    ) -> None:
        specs, tables = config.specs, config.table_count
        shares = {name: share for name, share in config.opponents.items() if share}
        self._sizes, self._seats = len(specs), np.arange(config.spec.players)
        self._players = np.resize([spec.players for spec in specs], tables)
        self.pool: list[Trained] = []
        self.uses_pool, self._pool_size = POOL in shares, config.pool.size
        self.fixed: list[Agent] = []
        self.at_table = np.empty(tables, np.int64)  # the first agent of its line-up, or one of the constants
        self._lengths = np.ones(tables, np.int64)  # of the line-ups
        for place, spec in enumerate(specs):
            firsts, lengths = [], []
            for name in shares:
                with in_field("opponents"):
                    named = (given or {}).get(name, name)
                    own = [] if name in (SELF, POOL) else opponents_at(named, spec, allow_code)
                firsts.append({SELF: AT_SELF_PLAY, POOL: AT_POOL}.get(name, 1 + len(self.fixed)))
                lengths.append(len(own) or 1)
                self.fixed += own
            of_size = slice(place, None, len(specs))
            counts = _apportion(len(self.at_table[of_size]), list(shares.values()))
            self.at_table[of_size] = np.repeat(firsts, counts)
            self._lengths[of_size] = np.repeat(lengths, counts)

    def remember(self, snapshot: Trained) -> None:
        self.pool = [*self.pool, snapshot][-self._pool_size :]

    def learner_seats(self, tables: Integers, games: Integers) -> Integers:
        """Where the learner sits if it is among opponents. It moves on with each game."""
        seats: Integers = (games // len(self.at_table) + tables) % self._players[tables]
        return seats

    def line_up(self, tables: Integers, games: Integers) -> Any:
        if not self.fixed and not self.pool:
            return np.zeros((len(tables), len(self._seats)), np.int64)
        first = self.at_table[tables]
        past = 1 + len(self.fixed) + tables // self._sizes % len(self.pool) if self.pool else AT_SELF_PLAY
        first = np.where(first == AT_POOL, past, first)[:, None]
        onward = (self._seats - self.learner_seats(tables, games)[:, None]) % self._players[tables, None]
        return np.where(onward == 0, 0, first - 1 + np.minimum(onward, self._lengths[tables, None]))


def _apportion(tables: int, shares: Sequence[float]) -> Integers:
    """One table each, and the rest by share."""
    bounds = np.rint(np.cumsum(shares) / sum(shares) * (tables - len(shares))).astype(np.int64)
    return np.asarray(1 + np.diff(bounds, prepend=0), np.int64)
