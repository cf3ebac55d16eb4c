"""What every agent does: it starts seats, and gives probabilities for a batch of them.

An agent keeps a seat's state in the `Seats`, and never in itself. The play loop, checkpoints and bots know
no more of an agent than this module says.
"""

import functools
from abc import ABC
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trevite.agents.seats import Seats
from trevite.common.errors import InputError
from trevite.common.types import Doubles, Floats, Integers, Json, Masks
from trevite.envs.engine.game import Observed
from trevite.envs.engine.sampling import checked_probabilities
from trevite.envs.spec import Spec

MEMORY = "memory"  # the name of the seats' state that holds `seat_memory`

#: `(parameters, observations, masks, probabilities)`. It fills in the last, of shape (n, actions).
PolicyKernel = Callable[[Any, Floats, Masks, Floats], None]


class TableTooLarge(InputError):
    """An agent that was trained for up to `max_players` is asked to play a larger table."""

    def __init__(self, problem: str, max_players: int) -> None:
        super().__init__(f"{problem}. To try it there, add --extrapolate, or load it with extrapolate=True")
        self.problem = problem
        self.max_players = max_players

    def __reduce__(self) -> tuple[type, tuple[str, int]]:
        return type(self), (self.problem, self.max_players)


class Contents(NamedTuple):
    """What an agent's file holds."""

    spec: Spec  # the largest table that it is for
    header: Json  # the keys that are particular to its kind
    tensors: dict[str, NDArray[Any]]


class CompiledPolicy(NamedTuple):
    """An agent's `probabilities` in a form that compiled code can call."""

    kernel: PolicyKernel
    parameters: Any  # whatever the kernel reads. It may hold scratch buffers, so each thread needs its own.

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        """Call the kernel from Python."""
        probabilities = np.empty(masks.shape, np.float32)
        self.kernel(self.parameters, observations, masks, probabilities)
        return probabilities


class Policy(ABC):  # noqa: B024
    """The protocol, with the defaults that suit an agent that writes `probabilities`."""

    # Users meet these, and `Agent` describes them.
    spec: Spec | None = None
    extrapolated: bool = False
    observes: Observed = "summary"
    slots_read: int | None = None
    seat_memory: int = 0
    sees_forced_moves: bool = False
    thread_safe: bool = False

    reads_events: bool = False  # it asks the seats for views and events
    concurrency: int = 0  # if it makes slow calls, how many at once. The tables then gather for it.
    searches: bool = False  # a move takes it milliseconds, so by default fewer games are played
    built_in: bool = False  # its name is enough to make it again
    advice_without_probabilities = "it must define probabilities"

    def __init_subclass__(cls, **options: Any) -> None:
        """A user's class says for itself that it is `thread_safe`, whatever it is built on."""
        super().__init_subclass__(**options)
        if "thread_safe" not in vars(cls) and not cls.__module__.startswith("trevite."):
            cls.thread_safe = False

    @functools.cached_property
    def name(self) -> str:
        """What results call this agent."""
        return type(self).__name__

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        """For observations (n, size) and masks (n, actions), the probability of each action (n, actions)."""
        raise InputError(
            f"{self.name} cannot answer an observation alone: {self.advice_without_probabilities}"
        )

    # From a stored agent to one that fits a table.

    def for_table(self, spec: Spec) -> "Policy":
        """The agent to ask at the table `spec`. It raises `InputError` if this one does not fit there."""
        return self

    def for_views(self) -> "Policy":
        """After `for_table`, the agent to ask where no events are told."""
        return self

    def extrapolating(self) -> Self:
        """This agent, allowed to play larger tables than it was trained at. `load` calls this.

        :meta private:
        """
        return self

    # What the play loop calls.

    def start(self, seats: Seats, tables: Integers) -> None:
        """New games begin at `tables`, in which it may have any of the seats.

        :meta private:
        """
        if self.seat_memory:
            seats.floats(MEMORY, self.seat_memory)[tables] = 0
        if self.reads_events:
            seats.listen(tables)

    def take_over(self, seats: Seats) -> None:  # noqa: B027
        """It is seated in mid-game, in the place of another agent. The seats' memory stays as it is.

        :meta private:
        """

    def answer(self, seats: Seats, rows: Integers, observations: Floats, masks: Masks) -> ArrayLike:
        """The probability of each action, for each mover in `rows`: (n, actions).

        :meta private:
        """
        if not self.seat_memory:
            return self.unchecked(observations, masks)
        memory = seats.get(MEMORY, self.seat_memory, rows)
        probabilities = self.unchecked(observations, masks, memory)
        seats.put(MEMORY, rows, memory)
        return probabilities

    def acting_members(self, seats: Seats, rows: Integers) -> Integers | None:
        """If it draws one of several agents, which of them plays each of `rows`.

        :meta private:
        """
        return None

    @property
    def unchecked(self) -> Callable[..., Floats]:
        """`probabilities`, for arrays that the engine wrote for this agent.

        :meta private:
        """
        return self.probabilities

    # What bots, files and the exact methods ask.

    @property
    def needs_events(self) -> bool:
        """Whether a view is too little for it to decide on.

        :meta private:
        """
        return self.reads_events or self.observes != "summary"

    @property
    def keeps_state(self) -> bool:
        """Whether it keeps any numbers for a seat.

        :meta private:
        """
        return self.seat_memory > 0

    @property
    def full(self) -> Self:
        """This agent without a level.

        :meta private:
        """
        return self

    @property
    def identity(self) -> str:
        """What tells it from other agents, in any process.

        :meta private:
        """
        return self.name

    def contents(self) -> Contents:
        """What its file holds.

        :meta private:
        """
        if self.spec is None or not self.built_in:
            raise InputError(
                f"{self.name} is no network, exact strategy or built-in agent at a table, so it has no file"
            )
        return Contents(self.spec, {"holds": "name", "name": self.name}, {})

    def why_not_exact(self, spec: Spec) -> str | None:
        """The reason that one answer for each summary observation does not describe this agent, or None.

        :meta private:
        """
        if self.seat_memory:
            return f"{self.name} has a memory"
        if self.observes != "summary":
            return f"{self.name} reads {self.observes} observations"
        return None


def compiled_policy(agent: Policy, max_rows: int) -> CompiledPolicy | None:
    """The agent's `compiled(max_rows)`, for batches of up to so many rows, or None if it has none.

    Only the agent's own class counts, since a subclass or a patched object may decide otherwise.
    """
    method = vars(type(agent)).get("compiled")
    if method is None or is_overridden(method) or vars(agent).keys() & {"probabilities", "decide"}:
        return None
    policy: CompiledPolicy | None = method(agent, max_rows)
    return policy


def is_overridden(method: object) -> bool:
    """Whether a method is the user's."""
    return not getattr(method, "__module__", "").startswith("trevite.")


def refuse_if_bypassed(agent: Policy, called: str = "") -> None:
    """An override of `act` or `move` is played only where that very method is `called`."""
    overridden = [method for method in ("act", "move") if is_overridden(getattr(agent, method))]
    if overridden and called not in overridden:
        raise InputError(
            f"{agent.name} overrides {overridden[0]}, which cannot be called here. Decide in probabilities "
            "or, for an agent with a memory or a search, subclass trevite.agents.Player"
        )


def as_played(agent: Policy, answer: ArrayLike, masks: Masks) -> Doubles:
    """The probabilities that `agent` gave, masked and summing to 1."""
    given = checked_probabilities(agent.name, answer, masks, np.float64)
    legal: Doubles = given * masks
    totals = legal.sum(axis=1, keepdims=True)
    if len(given) and not (given.min() >= 0 and totals.min() > 0 and totals.max() < np.inf):
        raise InputError(f"{agent.name} gave probabilities that are negative, not finite, or all illegal")
    legal /= totals
    return legal


def legal_probabilities(
    agent: Policy, observations: Floats, masks: Masks, memory: Floats | None = None
) -> Doubles:
    """The agent's `probabilities` as they are played."""
    arguments = (observations, masks) if memory is None else (observations, masks, memory)
    return as_played(agent, agent.probabilities(*arguments), masks)
