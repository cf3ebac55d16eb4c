"""What a game's own solver provides. `envs.register` takes one as `solver`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from trevite.agents.base import Agent
from trevite.agents.exact.best_response import BestResponse, PolicyFunction
from trevite.common.types import Doubles, Floats
from trevite.envs.spec import Spec

Strategy = NDArray[Any]  # a move for every information set, laid out as the solver likes

MAX_SWEEPS = 40  # of values that depend on themselves


@dataclass(frozen=True)
class SolverResult:
    """A strategy, and what it wins."""

    strategy: Strategy
    win_by_position: Doubles  # from the first to act to the dealer
    facts: Mapping[str, float] = field(default_factory=dict)  # further figures, by name


@dataclass(frozen=True, kw_only=True)
class Method:
    """A game with decisions needs either `best_response` or `action_values`.

    :param most_players: the largest table that it takes
    :param solve: finds an equilibrium, or a strategy close to one
    :param play: gives a strategy's probabilities (n, actions) for observations (n, size)
    :param best_response: to copies of an agent. It is used only where the general method would be too slow
    :param action_values: the best response to a policy, with the value of each action. It is used at every
        table that it takes, once it has agreed with real play
    :param solve_seconds: the rough cost of `solve` on one core, known before any work is done
    :param response_seconds: the same for a best response. It must also answer for tables above `most_players`
    :param defines_solved: whether `solved` must come from this solver, since it would play otherwise if not
    :param one_move: whether no player decides twice in a game
    """

    most_players: int
    solve: Callable[[Spec], SolverResult]
    play: Callable[[Strategy, Spec, Floats], Floats]
    best_response: Callable[[Agent, Spec], SolverResult] | None = None
    action_values: Callable[[PolicyFunction, Spec], BestResponse] | None = None
    solve_seconds: Callable[[Spec], float]
    response_seconds: Callable[[Spec], float] = lambda spec: 0
    defines_solved: Callable[[Spec], bool] = lambda spec: False
    one_move: Callable[[Spec], bool] = lambda spec: False


def living_from(lives: Sequence[int], first: int) -> list[int]:
    """The players who have lives, in playing order from `first`."""
    in_order = [(first + later) % len(lives) for later in range(len(lives))]
    return [player for player in in_order if lives[player]]
