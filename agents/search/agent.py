"""The agent `search`: a local best response (Lisý and Bowling, 2017), found by rollouts at each move."""

import copy
from collections import defaultdict
from typing import Self

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.kinds.heuristic import certain
from trevite.agents.loading import Named, open_agent
from trevite.agents.search.grader import MAX_SAMPLES, usual_samples
from trevite.agents.search.opponents import memoryless_policy, plain_table, why_not
from trevite.agents.search.racing import race
from trevite.agents.seats import Seats
from trevite.common.compute.threads import ThreadPool
from trevite.common.errors import InputError, whole_number
from trevite.common.types import Floats, Integers, Masks
from trevite.envs.chance.asking import Meter
from trevite.envs.chance.sampler import Positions
from trevite.envs.engine.chance import checked_seed
from trevite.envs.engine.game import Game
from trevite.envs.spec import Spec
from trevite.envs.views import Position, read_view

DEFAULT_SAMPLES = 16_384
POSITIONS_A_PART = 64
MIN_POSITIONS_A_THREAD = 2
MAX_REMEMBERED = 200_000  # moves


class Search(Agent):
    """Makes the move that wins most if every seat, its own too, plays as `against` from then on.

    It reads its seat's view and nothing else, and the same view always gets the same move.

    :param against: an agent without a memory, named as for `agents.load`
    :param samples: the most deals for one move. Plain moves take far fewer. By default 16,384, or 2,048 in a
        game with a control variate, such as Giardino fiorito
    :param seed: of those deals
    :param threads: by default the machine's cores, if `against` is `thread_safe`. It changes no move
    """

    slots_read = 0
    searches = True
    advice_without_probabilities = "it searches from a view, as move and evaluate give it"

    def __init__(
        self,
        against: Named = "expert",
        samples: int | None = None,
        *,
        seed: int | None = 0,
        threads: int | None = None,
        allow_code: bool = False,
    ) -> None:
        self.against = open_agent(against, allow_code)
        self.samples = None if samples is None else whole_number("samples", samples, 1, MAX_SAMPLES)
        self.seed = checked_seed(seed)
        ThreadPool(threads)  # which checks the number
        self.threads = threads
        self.spec = self.against.spec
        self.name = f"search against {self.against.name}"
        self.decisions = Meter()  # that `against` has made in its rollouts
        self._moves: dict[tuple[Game, int], int] = {}  # by game and view, since small tables repeat them

    def for_table(self, spec: Spec) -> Self:
        if reason := why_not(self.against, plain_table(spec)):
            raise InputError(f"{self.name} cannot play {spec}, since {reason}")
        seated = copy.copy(self)
        seated.spec = spec
        return seated

    @property
    def identity(self) -> str:
        return repr(("search", self.against.identity, self.samples, self.seed))

    def why_not_exact(self, spec: Spec) -> str | None:
        return f"{self.name} searches from a view, and gives no probabilities for an observation"

    def answer(self, seats: Seats, rows: Integers, observations: Floats, masks: Masks) -> Floats:
        views = [read_view(view) for view in seats.views(rows, masks)]
        by_table: defaultdict[Spec, list[int]] = defaultdict(list)
        for row, view in enumerate(views):
            by_table[view.spec].append(row)
        actions = np.zeros(len(views), np.int64)
        for spec, its_rows in by_table.items():
            actions[its_rows] = self._choose(spec, [views[row] for row in its_rows])
        return certain(actions, masks)

    def _choose(self, spec: Spec, views: list[Position]) -> list[int]:
        """A move for each view. Only those that it has not met before are searched."""
        positions = Positions.of_views(spec, views, self.seed)
        keys = [(spec.game, key) for key in positions.keys.tolist()]
        moves = {key: move for key in keys if (move := self._moves.get(key)) is not None}
        new_rows = {key: row for row, key in enumerate(keys) if key not in moves}
        if new_rows:
            actions = self._search(positions[np.array(list(new_rows.values()))])
            moves |= dict(zip(new_rows, actions.tolist(), strict=True))
        if len(self._moves) > MAX_REMEMBERED:
            self._moves.clear()
        self._moves |= moves
        return [moves[key] for key in keys]

    def _search(self, positions: Positions) -> Integers:
        policy = memoryless_policy(self.against, positions.spec)
        samples = self.samples or usual_samples(positions.spec, DEFAULT_SAMPLES)
        with ThreadPool(self.threads if policy.thread_safe else 1) as thread_pool:
            threads = thread_pool.threads_for(len(positions) // MIN_POSITIONS_A_THREAD)
            count = threads * -(-len(positions) // (threads * POSITIONS_A_PART))
            parts = np.array_split(np.arange(len(positions)), count)
            actions = thread_pool.run(lambda part, _: race(positions[parts[part]], policy, samples), count)
        self.decisions.add(policy.decisions.total)
        return np.concatenate(actions)
