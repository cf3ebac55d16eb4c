"""What a game's own solver provides."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from trevite.agents.base import Agent
from trevite.common.types import Doubles, Floats
from trevite.envs.spec import Spec

Strategy = NDArray[Any]  # a move for every information state, laid out as the game's method likes

SETTLED = 1e-14  # a value that depends on itself is iterated until it moves less than this
MAX_SWEEPS = 40


@dataclass(frozen=True)
class Outcome:
    """A strategy, and what it wins."""

    strategy: Strategy
    win_by_position: Doubles  # the first to act comes first, and the dealer last
    facts: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Method:
    most_players: int
    solve: Callable[[Spec], Outcome]
    play: Callable[[Strategy, Spec, Floats], Floats]  # the strategy's probabilities for observations
    solve_seconds: Callable[[Spec], float]  # rough costs on one core, known before any work is done
    reply_seconds: Callable[[Spec], float] = lambda spec: 0
    # `solved-v0` is this solver's own near-equilibrium, which no other order of sums reproduces.
    defines_solved: Callable[[Spec], bool] = lambda spec: False
    one_move: Callable[[Spec], bool] = lambda spec: False  # no player decides twice in a game
    # Each position is played among copies of the agent. A game without decisions needs none.
    best_reply: Callable[[Agent, Spec], Outcome] | None = None


def living_from(lives: Sequence[int], first: int) -> list[int]:
    """The places that have lives, in playing order."""
    return [place % len(lives) for place in range(first, first + len(lives)) if lives[place % len(lives)]]
