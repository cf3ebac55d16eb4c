"""What every agent does: it starts seats, and gives probabilities for a batch of them.

It keeps a seat's state in the `Seats`, which hand it over and take it back. The play loop, checkpoints and
bots know no more of an agent than this.
"""

import functools
from abc import ABC
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from trevite.agents.seats import Seats
from trevite.common.errors import InputError
from trevite.common.types import Doubles, Floats, Integers, Json, Masks
from trevite.envs.engine.game import Observed
from trevite.envs.engine.sampling import checked_probabilities
from trevite.envs.spec import Spec

MEMORY = "memory"


class Contents(NamedTuple):
    """Of an agent's file."""

    spec: Spec  # the largest table that it is for
    header: Json  # its own keys
    tensors: dict[str, Any]


class CompiledPolicy(NamedTuple):
    """An agent's `probabilities` in a form that compiled code can call."""

    #: `kernel(parameters, observations, masks, probabilities)` fills in the last, of shape (n, actions).
    kernel: Callable[[Any, Floats, Masks, Floats], None]
    #: Whatever the kernel reads. It may hold scratch buffers, so each thread needs its own.
    parameters: Any


class Policy(ABC):  # noqa: B024
    """As it stands, the protocol for an agent that writes `probabilities`."""

    spec: Spec | None = None  # the table that it was loaded for
    observes: Observed = "summary"
    slots_read: int | None = None  # it looks at no more slots than these, so the rest need not be written
    # With this many floats, `probabilities` gets a third argument (n, seat_memory) to change in place.
    # Each row belongs to one seat of one game, and begins as zeros.
    seat_memory: int = 0
    sees_forced_moves: bool = False  # also ask it where one move is legal, to keep its memory in step
    reads_events: bool = False  # it asks the seats for views and events
    concurrency: int = 0  # if it makes slow calls, how many at once; tables then gather for it
    thread_safe: bool = False  # it may be asked from several threads at once, about different tables
    built_in = False  # its name is enough to make it again
    instead = "it must define probabilities"  # what to do, where it has none

    def __init_subclass__(cls, **options: Any) -> None:
        """A user's class says for itself that it is `thread_safe`, whatever it is built on."""
        super().__init_subclass__(**options)
        if "thread_safe" not in vars(cls) and not cls.__module__.startswith("trevite."):
            cls.thread_safe = False

    @functools.cached_property
    def name(self) -> str:
        """What results call this agent."""
        return type(self).__name__

    def for_table(self, spec: Spec) -> "Policy":
        """The agent to ask at the table `spec`. It raises `InputError` if this one does not fit there."""
        return self

    def for_views(self) -> "Policy":
        """After `for_table`, the agent to ask where no events are told."""
        return self

    def start(self, seats: Seats, tables: Integers) -> None:
        """New games begin at `tables`, in which it may have any of the seats."""
        if self.seat_memory:
            seats.floats(MEMORY, self.seat_memory)[tables] = 0
        if self.reads_events:
            seats.listen(tables)

    def take_over(self, seats: Seats) -> None:  # noqa: B027
        """It is seated in mid-game, in the place of another agent. The seats' memory stays as it is."""

    def members(self, seats: Seats, rows: Integers) -> Integers | None:
        """For an agent that draws one of several, which plays each of `rows`. Otherwise None."""
        return None

    def answer(self, seats: Seats, rows: Integers, observations: Floats, masks: Masks) -> Any:
        """The probability of each action, for each mover in `rows`."""
        if not self.seat_memory:
            return self.unchecked(observations, masks)
        memory = seats.get(MEMORY, self.seat_memory, rows)
        probabilities = self.unchecked(observations, masks, memory)  # type: ignore[call-arg]
        seats.put(MEMORY, rows, memory)
        return probabilities

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        """For observations (n, size) and masks (n, actions), the probability of each action (n, actions)."""
        raise InputError(f"{self.name} cannot answer an observation alone: {self.instead}")

    @property
    def unchecked(self) -> Callable[[Floats, Masks], Floats]:
        """`probabilities`, for arrays that the engine wrote for this agent."""
        return self.probabilities

    @property
    def needs_events(self) -> bool:
        return self.reads_events or self.observes != "summary"

    @property
    def keeps_state(self) -> bool:
        """Whether it keeps any numbers for a seat."""
        return self.seat_memory > 0

    @property
    def full(self) -> Self:
        """This agent without a level."""
        return self

    @property
    def identity(self) -> str:
        """What tells it from other agents, in any process."""
        return self.name

    def contents(self) -> Contents:
        """What its file holds."""
        if self.spec is None or not self.built_in:
            raise InputError(
                f"{self.name} is no network, exact strategy or built-in agent at a table, so it has no file"
            )
        return Contents(self.spec, {"holds": "name", "name": self.name}, {})

    def why_not_exact(self, spec: Spec) -> str | None:
        """The reason that one answer for each summary observation does not describe this agent, or None."""
        if self.seat_memory:
            return f"{self.name} has a memory"
        return f"{self.name} reads {self.observes} observations" if self.observes != "summary" else None


def compiled_policy(agent: Policy, max_rows: int) -> CompiledPolicy | None:
    """The agent's `compiled(max_rows)`, or None if it has none.

    Only the agent's own class counts, since a subclass or a patched object may decide otherwise.
    """
    method = vars(type(agent)).get("compiled")
    if method is None or vars(agent).keys() & {"probabilities", "decide"}:
        return None
    policy: CompiledPolicy | None = method(agent, max_rows)
    return policy


def is_overridden(method: object) -> bool:
    return not getattr(method, "__module__", "").startswith("trevite.")


def refuse_if_bypassed(agent: Policy, called: str = "") -> None:
    """An override of `act` or `move` is played only where that very method is `called`."""
    own = [method for method in ("act", "move") if is_overridden(getattr(agent, method))]
    if own and called not in own:
        raise InputError(
            f"{agent.name} overrides {own[0]}, which cannot be called here. Decide in probabilities or, "
            "for an agent with a memory or a search, subclass trevite.agents.Player"
        )


def as_played(agent: Policy, given: Any, masks: Masks) -> Doubles:
    """What `agent` gave, masked and summing to 1."""
    given = checked_probabilities(agent.name, given, masks, np.float64)
    legal: Doubles = given * masks
    totals = legal.sum(axis=1, keepdims=True)
    if len(given) and not (given.min() >= 0 and totals.min() > 0 and totals.max() < np.inf):
        raise InputError(f"{agent.name} gave probabilities that are negative, not finite, or all illegal")
    legal /= totals
    return legal


def legal_probabilities(
    agent: Policy, observations: Floats, masks: Masks, memory: Floats | None = None
) -> Any:
    """The agent's `probabilities` as they are played."""
    arguments = (observations, masks) if memory is None else (observations, masks, memory)
    return as_played(agent, agent.probabilities(*arguments), masks)
