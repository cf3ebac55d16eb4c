"""A population as one agent."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Self, cast

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.loading import Named, open_agent
from trevite.agents.protocol import legal_probabilities
from trevite.agents.seats import Seats, split_rows
from trevite.agents.wrappers import Wrapper
from trevite.common.errors import InputError, brief
from trevite.common.types import Doubles, Floats, Integers, Masks
from trevite.envs.engine.sampling import checked_probabilities
from trevite.envs.registry import part
from trevite.envs.spec import Spec

MAX_NAMED = 4  # the name of a larger mixture gives only the number of its members
EXTRAPOLATED = " (extrapolated)"


class Mixture(Wrapper, Agent):
    """Draws one of its agents for each seat of each game, which then plays that seat to the end.

    :param agents: a weight for each agent or name, or a list of equally likely ones
    :param together: draw once for each game, for all the seats that this mixture has in it
    :param allow_code: permit the names `py:`, `sb3:` and `chat:`
    """

    slots_read = 0  # each member is shown what it reads
    keeps_state = True  # the member that was drawn

    def __init__(
        self,
        agents: Mapping[Named, float] | Iterable[Named],
        *,
        together: bool = False,
        allow_code: bool = False,
    ) -> None:
        named, weights = _checked_weights(agents)
        self._positions = np.flatnonzero(weights)  # of the members, among those given
        members = [open_agent(named[position], allow_code) for position in self._positions]
        self._wrap(members)
        #: The probability of each member whose weight is above 0.
        self.weights: Doubles = weights[self._positions] / weights[self._positions].sum()
        #: Whether all its seats in a game have the same member.
        self.together = together
        self.spec = next((member.spec for member in members if member.spec), None)
        shares = [f"{member.name} {weight:.0%}" for member, weight in zip(members, self.weights, strict=True)]
        self.name = f"mixture of {', '.join(shares) if len(members) <= MAX_NAMED else len(members)}"

    def for_table(self, spec: Spec) -> Self:
        """The same mixture, with each member fitted to the table `spec`."""
        seated = super().for_table(spec)
        seated.name = self.name.removesuffix(EXTRAPOLATED) + (EXTRAPOLATED if seated.extrapolated else "")
        return seated

    def probabilities(self, observations: Floats, masks: Masks, memory: Floats | None = None) -> Floats:
        """The members' average, which is the mixture itself only where a seat moves once in a game."""
        if self.spec is None or self.why_not_exact(self.spec):
            raise InputError(
                f"{self.name} draws a member for each game: seat it, or use move with its memory"
            )
        by_member = [legal_probabilities(member, observations, masks) for member in self.agents]
        return cast(Floats, np.tensordot(self.weights, by_member, 1))  # in float64, for the exact methods

    def start(self, seats: Seats, tables: Integers) -> None:
        self._draw(seats, tables)
        super().start(seats, tables)

    def take_over(self, seats: Seats) -> None:
        self._draw(seats, np.arange(len(seats.tables.records)))
        super().take_over(seats)

    def answer(self, seats: Seats, rows: Integers, observations: Floats, masks: Masks) -> Doubles:
        drawn = self._drawn(seats)[split_rows(rows)]
        probabilities = masks.astype(
            np.float64
        )  # which stays for a forced move that no member is asked about
        for index, member in enumerate(self.agents):
            is_asked = drawn == index
            if self.sees_forced_moves and not member.sees_forced_moves:
                is_asked &= masks.sum(axis=1) > 1
            member_rows = rows[is_asked]
            if len(member_rows):
                observed, legal = seats.observe(member.observes, member.slots_read, member_rows)
                answer = member.answer(seats, member_rows, observed, legal)
                probabilities[is_asked] = checked_probabilities(member.name, answer, legal, np.float64)
        return probabilities

    def acting_members(self, seats: Seats, rows: Integers) -> Integers:
        return self._positions[self._drawn(seats)[split_rows(rows)].astype(np.int64)]

    @property
    def full(self) -> Self:
        return self._around([member.full for member in self.agents])

    @property
    def identity(self) -> str:
        identities = [member.identity for member in self.agents]
        return repr(list(zip(identities, self.weights.tolist(), strict=True)))

    def why_not_exact(self, spec: Spec) -> str | None:
        solver = part(spec.game, "solver")
        moves_once = solver and solver.one_move(spec)
        if len(self.agents) > 1 and spec.game.has_decisions and not moves_once:
            return (
                f"{self.name} keeps one member for a whole game, so its earlier moves tell of its later ones"
            )
        return super().why_not_exact(spec)

    def _drawn(self, seats: Seats) -> Floats:
        """Each seat's member, as an index into `agents`: (tables, players)."""
        return seats.floats(f"member {seats.stream(self)}", 1)[..., 0]

    def _draw(self, seats: Seats, tables: Integers) -> None:
        uniforms = seats.uniforms(seats.stream(self), tables)
        if self.together:
            uniforms = uniforms[:, :1]
        self._drawn(seats)[tables] = self.weights.cumsum()[:-1].searchsorted(uniforms, side="right")


def _checked_weights(agents: Mapping[Named, float] | Iterable[Named]) -> tuple[list[Named], Doubles]:
    if isinstance(agents, str) or not isinstance(agents, Iterable):
        raise InputError(f"a Mixture takes a weight for each agent, or a list of agents, not {brief(agents)}")
    named = list(agents)
    weights = list(agents.values()) if isinstance(agents, Mapping) else [1.0] * len(named)
    for agent, weight in zip(named, weights, strict=True):
        if not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
            raise InputError(f"the weight of {brief(agent)} must be a number from 0 up, not {brief(weight)}")
    if not any(weights):
        raise InputError("a Mixture needs an agent with a weight above 0")
    return named, np.array(weights, np.float64)
