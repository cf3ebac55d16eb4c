"""The one way to get action values: exact where that is quick, and sampled elsewhere."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from trevite.agents import exact as exact_methods
from trevite.agents.base import Agent
from trevite.agents.loading import Named, open_agent
from trevite.agents.search.opponents import memoryless_policy, plain_table
from trevite.agents.search.rollouts import Horizon
from trevite.agents.search.sampling import BATCHES, ActionValues, sample_values
from trevite.common.compute.threads import ThreadPool
from trevite.common.errors import FieldError, InputError, brief, in_field, whole_number
from trevite.common.progress import Count
from trevite.common.types import Doubles, Flags, Floats, Masks
from trevite.envs.chance.rounds import PlayedGame, before_the_deal
from trevite.envs.chance.sampler import Positions
from trevite.envs.engine.chance import checked_seed
from trevite.envs.live import LiveTable
from trevite.envs.spec import Spec
from trevite.envs.views import Position, read_view

DEFAULT_SAMPLES = 2048
CONTROL_VARIATE_SAVES = 8  # a game that has one gets so many times fewer deals by default
MAX_SAMPLES = 10_000_000
VIEWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Estimate:
    """The value of each action at one decision.

    :param action_values: the seat's win rate after each action, or None for an illegal one. A sampled value
        is that of playing as the opponents do from then on, and an exact one that of best play
    :param errors: the standard error of each value's difference from the best one. It is 0 for the best
        action and for exact values, and None for an illegal action
    :param exact: whether the values are exact, and not sampled
    """

    action_values: list[float | None]
    errors: list[float | None]
    exact: bool

    @property
    def best_action(self) -> int:
        """The action with the highest value."""
        return int(np.nanargmax(np.array(self.action_values, np.float64)))

    def regret(self, action: int) -> float:
        """The best action's value, less that of `action`. Its standard error is `errors[action]`."""
        best = self.action_values[self.best_action]
        value = self.action_values[whole_number("action", action, 0, len(self.action_values) - 1)]
        if best is None or value is None:
            raise FieldError("action", f"{action} is not legal here")
        return best - value


class Grader:
    """Values the decisions at one table, where the other seats play `against`. Threads may share it.

    :param against: an agent without a memory, named as for `agents.load`
    :param samples: deals for each decision, where values are sampled. By default 2,048, or 256 in a game with
        a control variate, such as Giardino fiorito
    :param seed: the same seed gives a decision the same values, whatever is valued beside it
    :param threads: by default the machine's cores, if `against` is `thread_safe`. It changes no value
    :param exact: True or False insists on exact or on sampled values. By default they are exact if that is
        quick
    :param player: the agent whose moves will be graded, if it is known. Exact values may serve it where they
        would mislead a player who sees more, such as suits under a house rule that reads them
    """

    def __init__(
        self,
        against: Named,
        spec: Spec,
        *,
        samples: int | None = None,
        seed: int | None = 0,
        threads: int | None = None,
        exact: bool | None = None,
        player: Agent | None = None,
        allow_code: bool = False,
    ) -> None:
        self.spec = plain_table(spec)
        self.against = open_agent(against, allow_code).for_table(self.spec)
        self.policy = memoryless_policy(self.against, self.spec)
        if samples is None:
            samples = usual_samples(self.spec, DEFAULT_SAMPLES)
        samples = whole_number("samples", samples, 1, MAX_SAMPLES)
        self.samples = samples + -samples % BATCHES
        self.seed = checked_seed(seed)
        ThreadPool(threads)  # which checks the number
        self.threads = threads if self.policy.thread_safe else 1
        #: The exact best response that gives the values, or None where they are sampled.
        self.best_response = _best_response(self.against, self.spec, exact, player)

    @property
    def exact(self) -> bool:
        """Whether the values are exact, and not sampled."""
        return self.best_response is not None

    def of_views(self, views: Iterable[Mapping[str, Any]], count: Count = lambda _: None) -> list[Estimate]:
        """An estimate for each view, given that view alone. Each must be of the seat to move.

        :param count: is told of each number of views that are done
        """
        if isinstance(views, Mapping | str) or not isinstance(views, Iterable):
            raise FieldError("views", f"must be a list of views, such as [view], not {brief(views)}")
        given = list(views)
        estimates: list[Estimate] = []
        for first in range(0, len(given), VIEWS_AT_ONCE):
            checked = []
            for number, view in enumerate(given[first : first + VIEWS_AT_ONCE], first):
                with in_field("views", number, nested=True):
                    checked.append(self._at_this_table(read_decision(view, self.spec)))
            positions = Positions.of_views(self.spec, checked, self.seed)
            estimates += self.estimates(self.values(positions, count=count))
        return estimates

    def of_table(self, live: LiveTable) -> Estimate:
        """The estimate for the seat to move at a live table, given all that it has seen there."""
        if plain_table(live.spec) != self.spec:
            raise InputError(f"these values are for {self.spec}, not for {live.spec}")
        if live.over:
            raise InputError("the game is over, so there is no move to value")
        if self.best_response is not None:
            observation, mask = live.observe(live.turn)
            if live.spec == self.spec:
                return self.estimates(self._exact_values(observation[None], mask[None]))[0]
        if self.best_response is not None or "view" in live.origin:
            return self.of_views([live.view(live.turn)])[0]
        assert live.seed is not None
        start = before_the_deal(self.spec, live.seed, live.game_index, live.origin.get("options"))
        game = PlayedGame(start, np.array(live.history, np.int64), np.array([len(live.history)]))
        return self.estimates(self.values(Positions.of_games(self.spec, [game], self.seed)))[0]

    # The rest serves reviews.

    def values(
        self,
        positions: Positions,
        samples: int | None = None,
        horizon: Horizon = Horizon(),  # noqa: B008
        wanted: Flags | None = None,
        count: Count = lambda _: None,
    ) -> ActionValues:
        """The values of the `wanted` actions (positions, actions), which by default are the legal ones."""
        if self.best_response is not None:
            count(len(positions))
            return self._exact_values(positions.observations, positions.masks)
        wanted = positions.masks > 0 if wanted is None else wanted
        samples = samples or self.samples
        with ThreadPool(self.threads) as thread_pool:
            return sample_values(positions, self.policy, wanted, samples, horizon, thread_pool, count)

    def estimates(self, action_values: ActionValues) -> list[Estimate]:
        """One for each row."""
        values = action_values.values
        best = np.nanargmax(values, axis=1) if len(values) else np.zeros(0, np.int64)
        from_the_best = action_values.errors[np.arange(len(values)), best]
        # A control variate can carry a value a little past the bounds of a win rate.
        return [
            Estimate(_listed(row), _listed(row_errors), self.exact)
            for row, row_errors in zip(values.clip(0, 1), from_the_best, strict=True)
        ]

    def _exact_values(self, observations: Floats, masks: Masks) -> ActionValues:
        assert self.best_response is not None
        values = self.best_response.batch_values(observations, masks)
        errors = 0 * values[:, :, None] * values[:, None, :]  # with their NaN
        return ActionValues(values, errors, np.stack([values, values], axis=1))

    def _at_this_table(self, position: Position) -> Position:
        if position.spec != self.spec:
            raise InputError(f"these values are for {self.spec}, and the view is of {position.spec}")
        return position


def estimate(
    view: Mapping[str, Any],
    against: Named = "expert",
    samples: int = 100_000,
    seed: int | None = 0,
    *,
    threads: int | None = None,
    allow_code: bool = False,
) -> Estimate:
    """Sample the win rate after each action at a view, if every seat plays as `against` from then on.

    The hidden cards are weighed by how `against` would have played the others' moves. A view that it would
    never lead to is valued as if it had slipped, as seldom as possible.

    :param view: of the seat to move, at any table of a game with turns
    :param against: an agent without a memory, named as for `agents.load`
    :param samples: deals to play each action on. Four times as many halve the errors
    :param threads: by default the machine's cores, if `against` is `thread_safe`. It changes no value
    """
    agent = open_agent(against, allow_code)
    position = read_decision(view, agent.spec)
    samples = whole_number("samples", samples, 1, MAX_SAMPLES)
    grader = Grader(agent, position.spec, samples=samples, seed=seed, threads=threads, exact=False)
    return grader.estimates(grader.values(Positions.of_views(grader.spec, [position], grader.seed)))[0]


def read_decision(view: object, usual: Spec | None) -> Position:
    """Check a view whose seat is to move. One that gives no rules has those of `usual`."""
    position = read_view(view, usual)
    if position.view.over:
        raise FieldError("over", "the game has ended, so there is no move")
    if position.view.turn not in (None, position.view.seat):
        raise FieldError("turn", f"seat {position.view.seat} is not to move")
    return position


def usual_samples(spec: Spec, without_control_variate: int) -> int:
    return without_control_variate // (CONTROL_VARIATE_SAVES if spec.game.add_luck else 1)


def _best_response(
    against: Agent, spec: Spec, exact: bool | None, player: Agent | None
) -> exact_methods.Exploitability | None:
    if exact is False:
        return None
    reason = exact_methods.why_no_values(against, spec, player=player, quick=not exact)
    if reason and exact:
        raise InputError(f"there are no exact values here, since {reason}")
    return None if reason else exact_methods.exploit(against, spec)


def _listed(row: Doubles) -> list[float | None]:
    return [None if np.isnan(number) else number for number in row.tolist()]
