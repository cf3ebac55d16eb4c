"""Who sits with the learner: itself, frozen past selves, or fixed agents."""

from collections.abc import Mapping, Sequence

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.loading import NamedLineUp, never_extrapolating, opponents_at
from trevite.common.errors import in_field
from trevite.common.types import Flags, Integers
from trevite.train.config.settings import POOL, SELF, Config

LEARNER = 0  # its index among a seating's agents
FROM_POOL = -1


class TrainingOpponents:
    """Shares the tables out among the config's `opponents`, by weight, at each size and variant.

    In a seating, the learner is agent 0. Then come the `fixed` agents, and then the `pool`.

    :param given: agents or line-ups for the names in `config.opponents` that cannot be loaded by name
    """

    def __init__(
        self, config: Config, given: Mapping[str, NamedLineUp] | None = None, allow_code: bool = False
    ) -> None:
        specs = config.specs
        table_count = config.table_count
        shares = {name: share for name, share in config.opponents.items() if share}
        self.fixed: list[Agent] = []
        self.pool: list[Agent] = []  # the learner's past selves, the oldest first
        self.uses_pool = POOL in shares
        self._pool_size = config.pool.size
        self._spec_count = len(specs)
        self._seats = np.arange(config.spec.players)
        self._players = np.resize([spec.players for spec in specs], table_count)
        # For each table, the index of its first opponent, and how many follow from there in a line-up.
        self._first_agents = np.empty(table_count, np.int64)
        self._line_up_lengths = np.empty(table_count, np.int64)

        for number, spec in enumerate(specs):
            first_agents = []
            lengths = []
            for name in shares:
                if name in (SELF, POOL):
                    first_agents.append(LEARNER if name == SELF else FROM_POOL)
                    lengths.append(1)
                    continue
                with in_field("opponents"), never_extrapolating():
                    line_up = opponents_at((given or {}).get(name, name), spec, allow_code)
                first_agents.append(1 + len(self.fixed))
                lengths.append(len(line_up))
                self.fixed += line_up
            tables = np.arange(number, table_count, len(specs))
            counts = _apportion(len(tables), list(shares.values()))
            self._first_agents[tables] = np.repeat(first_agents, counts)
            self._line_up_lengths[tables] = np.repeat(lengths, counts)

        #: The tables that are not for self-play.
        self.occupied_tables = np.flatnonzero(self._first_agents != LEARNER)

    def remember(self, snapshot: Agent) -> None:
        """Add a past self to the pool, in place of the oldest if it is full."""
        self.pool = [*self.pool, snapshot][-self._pool_size :]

    def are_at(self, tables: Integers) -> Flags:
        """For each of these tables, whether it is one of the `occupied_tables`."""
        occupied: Flags = self._first_agents[tables] != LEARNER
        return occupied

    def learner_seats(self, tables: Integers, games: Integers) -> Integers:
        """Where the learner sits in these games, if it is among opponents. It moves on with each game."""
        games_so_far = games // len(self._players)
        seats: Integers = (games_so_far + tables) % self._players[tables]
        return seats

    def line_up(self, tables: Integers, games: Integers) -> Integers:
        """The index of the agent in each seat of these games: (tables, players)."""
        if not self.fixed and not self.pool:
            return np.full((len(tables), len(self._seats)), LEARNER, np.int64)
        first_agents = self._first_agents[tables]
        if self.uses_pool:
            first_agents = np.where(first_agents == FROM_POOL, self._past_selves(tables), first_agents)
        distances = (self._seats - self.learner_seats(tables, games)[:, None]) % self._players[tables, None]
        positions = np.minimum(distances, self._line_up_lengths[tables, None]) - 1
        return np.where(distances == 0, LEARNER, first_agents[:, None] + positions)

    def _past_selves(self, tables: Integers) -> Integers | int:
        """Which member of the pool each table would get. Until there is one, the learner stands in."""
        if not self.pool:
            return LEARNER
        return 1 + len(self.fixed) + tables // self._spec_count % len(self.pool)


def _apportion(tables: int, shares: Sequence[float]) -> Integers:
    """One table for each share, and the rest in proportion."""
    bounds = np.rint(np.cumsum(shares) / sum(shares) * (tables - len(shares))).astype(np.int64)
    return np.asarray(1 + np.diff(bounds, prepend=0), np.int64)
