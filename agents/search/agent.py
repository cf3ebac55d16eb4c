"""The agent `search`: a local best response (Lisý and Bowling, 2017), found by rollouts at each move."""

import copy
import hashlib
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
from trevite.common.compute.threads import ThreadPool, even_slice
from trevite.common.errors import InputError, whole_number
from trevite.common.types import Floats, Integers, Json, Masks
from trevite.envs.chance.asking import Meter
from trevite.envs.chance.sampler import Positions
from trevite.envs.engine.chance import checked_seed
from trevite.envs.engine.game import Game
from trevite.envs.spec import Spec
from trevite.envs.views import read_view

DEFAULT_SAMPLES = 16_384
POSITIONS_A_PART = 128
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
        self._moves: dict[tuple[Game, bytes], int] = {}  # by game and view, which small tables repeat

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
        views = list(seats.views(rows, masks))
        by_table: defaultdict[Spec, list[int]] = defaultdict(list)
        for index, row in enumerate(rows.tolist()):
            by_table[seats.spec(row)].append(index)
        actions = np.zeros(len(views), np.int64)
        for spec, indices in by_table.items():
            actions[indices] = self._choose(plain_table(spec), [views[index] for index in indices])
        return certain(actions, masks)

    def _choose(self, spec: Spec, views: list[Json]) -> list[int]:
        """A move for each view. Only those that it has not met before are searched."""
        keys = [(spec.game, hashlib.blake2b(repr(view).encode(), digest_size=16).digest()) for view in views]
        moves = {key: move for key in keys if (move := self._moves.get(key)) is not None}
        new_views = {key: view for key, view in zip(keys, views, strict=True) if key not in moves}
        if new_views:
            actions = self._search(spec, list(new_views.values()))
            moves |= dict(zip(new_views, actions.tolist(), strict=True))
        if len(self._moves) > MAX_REMEMBERED:
            self._moves.clear()
        self._moves |= moves
        return [moves[key] for key in keys]

    def _search(self, spec: Spec, views: list[Json]) -> Integers:
        policy = memoryless_policy(self.against, spec)
        samples = self.samples or usual_samples(spec, DEFAULT_SAMPLES)
        with ThreadPool(self.threads if policy.thread_safe else 1) as thread_pool:
            threads = thread_pool.threads_for(len(views) // MIN_POSITIONS_A_THREAD)
            parts = threads * -(-len(views) // (threads * POSITIONS_A_PART))

            def search_part(part: int, thread: int) -> Integers:
                """Views are read here, so that one thread's Python runs beside another's rollouts."""
                known = [read_view(view, spec) for view in views[even_slice(len(views), part, parts)]]
                return race(Positions.of_views(spec, known, self.seed), policy, samples)

            actions = thread_pool.run(search_part, parts)
        self.decisions.add(policy.decisions.total)
        return np.concatenate(actions)
