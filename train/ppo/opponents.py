"""Who sits with the learner: itself, frozen past selves, or fixed agents."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.loading import resolve
from trevite.agents.stored.network import Network
from trevite.common.errors import FieldError, InputError
from trevite.common.types import Integers
from trevite.train.config.settings import POOL, SELF, Config

AT_SELF_PLAY, AT_POOL = -1, -2


class Opponents:
    """Shares the tables out by weight. Outside self-play, the learner sits among copies of one agent."""

    def __init__(self, config: Config, given: Mapping[str, Agent] | None = None) -> None:
        """`given` supplies agents for names in `config.opponents` that cannot be loaded by name."""
        specs, tables = config.specs, config.table_count
        shares = {name: share for name, share in config.opponents.items() if share}
        self._sizes = len(specs)
        self.pool: list[Network] = []
        self.uses_pool, self._pool_size = POOL in shares, config.pool.size
        self.fixed: list[Agent] = []
        self.at_table = np.empty(tables, np.int64)  # an index into `fixed`, or one of the two constants
        for place, spec in enumerate(specs):
            kinds = []
            for name in shares:
                kinds.append({SELF: AT_SELF_PLAY, POOL: AT_POOL}.get(name, len(self.fixed)))
                if kinds[-1] >= 0:
                    try:
                        self.fixed.append(resolve((given or {}).get(name, name), spec).for_table(spec))
                    except InputError as error:
                        raise FieldError("opponents", str(error)) from None
            of_size = self.at_table[place :: len(specs)]
            of_size[:] = np.repeat(kinds, _apportion(len(of_size), list(shares.values())))
        self.only_self_play = bool((self.at_table == AT_SELF_PLAY).all())

    def remember(self, snapshot: Network) -> None:
        self.pool = [*self.pool, snapshot][-self._pool_size :]

    def split(self, tables: Integers) -> Iterator[tuple[Agent, Integers]]:
        """For the opponents' rows at these `tables`: each agent, and which of the rows are its."""
        kinds = self.at_table[tables]
        if self.pool:
            kinds = np.where(
                kinds == AT_POOL, len(self.fixed) + tables // self._sizes % len(self.pool), kinds
            )
        agents: list[Agent] = [*self.fixed, *self.pool]
        for kind in np.unique(kinds):
            yield agents[kind], np.flatnonzero(kinds == kind)


def _apportion(tables: int, shares: Sequence[float]) -> Integers:
    """One table each, and the rest by share."""
    bounds = np.rint(np.cumsum(shares) / sum(shares) * (tables - len(shares))).astype(np.int64)
    return np.asarray(1 + np.diff(bounds, prepend=0), np.int64)
