"""Who sits where in the one-seat environments: the fixed opponents, and the seat left for the learner."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from trevite.common.compute.jit import kernel
from trevite.common.errors import whole_number
from trevite.common.types import Integers, Json
from trevite.envs.chance.asking import MemorylessPolicy
from trevite.envs.engine.chance import keyed
from trevite.envs.live import LiveTable
from trevite.envs.spec import Spec
from trevite.envs.tables import Tables

if TYPE_CHECKING:
    from trevite.agents.play.one_table import OneTableSeating
    from trevite.agents.play.seating import Seating

SEATING = np.uint64(0x5EA75EA75EA75EA7)  # sets the draw for seats apart from the cards'

# An agent, a `Player` class or a name; or a list of them, for the seats after the learner's in playing order.
Named = Any
# For the action that the seat to move is about to play: its regret, and the values behind that.
GradeMove = Callable[[LiveTable, int], Json]


class Opponents:
    """The fixed agents of an environment. This is the one place where environments reach up to the agents."""

    def __init__(self, named: Named, spec: Spec, allow_code: bool) -> None:
        from trevite.agents.loading import opponents_at
        from trevite.agents.play.seating import needs

        self.named = named
        self._agents = opponents_at(named, spec, allow_code)
        self.needs = needs(self._agents, spec)

    def sit_at(self, tables: Tables, learner_seats: Integers) -> "Seating":
        """A seating that plays every seat at `tables` but the learner's.

        :param learner_seats: one for each table. Its owner keeps it up to date.
        """
        from trevite.agents.play.seating import CALLER, Seating, around

        line_ups = around(tables.spec.players, len(self._agents)) + CALLER
        return Seating(tables, self._agents, functools.partial(_line_up, line_ups, learner_seats))

    def sit_at_one(self, live: LiveTable) -> "OneTableSeating":
        """The same at a single table, where it plays on until the learner's turn."""
        from trevite.agents.play.one_table import OneTableSeating

        return OneTableSeating(live, self._agents)


def _line_up(line_ups: Integers, learner_seats: Integers, tables: Integers, games: Integers) -> Integers:
    return line_ups.take(learner_seats.take(tables), axis=0)


def move_grader(against: Named, spec: Spec) -> GradeMove | None:
    """What grades the moves at a table, or None if they go ungraded.

    :param against: an agent, True for `expert`, False for none, or None for `expert` wherever it can grade
    """
    if against is False:
        return None
    if against is None or against is True:
        return _expert_grader(spec, is_required=bool(against))
    return _grader(against, spec)


@functools.lru_cache(maxsize=8)
def _expert_grader(spec: Spec, is_required: bool) -> GradeMove | None:
    """These are kept, since a trainer makes a new environment for each game."""
    from trevite.agents import built_in, search

    can_grade = "expert" in built_in.names(spec.game) and not search.why_not(
        built_in.build("expert", spec), spec
    )
    return _grader("expert", spec) if can_grade or is_required else None


def _grader(against: Named, spec: Spec) -> GradeMove:
    from trevite.agents import search

    grader = search.Grader(against, spec)

    def grade(live: LiveTable, action: int) -> Json:
        estimate = grader.of_table(live)
        return {
            "regret": estimate.regret(action),
            "action_values": estimate.action_values,
            "errors": estimate.errors,
            "exact": estimate.exact,
        }

    return grade


def policy_of(named: Named, spec: Spec, allow_code: bool) -> MemorylessPolicy:
    """The agent by whose play the hidden cards of a view are weighed."""
    from trevite.agents.loading import open_agent
    from trevite.agents.search.opponents import memoryless_policy, plain_table

    return memoryless_policy(open_agent(named, allow_code), plain_table(spec))


def checked_seat(seat: int | None, spec: Spec) -> int | None:
    """The learner's seat, or None for one that is drawn for each game."""
    return None if seat is None else whole_number("seat", seat, 0, spec.players - 1)


@kernel
def _draw(seeds: NDArray[np.uint64], games: Integers, choices: int, drawn: Integers) -> None:
    for table in range(len(games)):
        drawn[table] = keyed(seeds[table] ^ SEATING, games[table]) % np.uint64(choices)


def draw_seats(seeds: NDArray[np.uint64], games: Integers, choices: int) -> Integers:
    """A number below `choices` for each game, which depends on its seed and its index alone."""
    drawn = np.empty(len(games), np.int64)
    _draw(seeds, games, choices, drawn)
    return drawn


def reset_seed(env: Any, seed: Any, started: bool) -> Any:
    """The seed of a Gymnasium reset. Without one, it follows `np_random` if that is new or was assigned."""
    if seed is not None:
        return seed
    if env.np_random_seed < 0:
        return int(env.np_random.integers(1 << 63))
    return None if started else env.np_random_seed
