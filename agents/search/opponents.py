"""The agent in the other seats, as the sampler and the rollouts ask it."""

import functools

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.protocol import as_played, compiled_policy, refuse_if_bypassed
from trevite.common.errors import InputError
from trevite.common.types import Doubles, Floats, Masks
from trevite.envs.chance.asking import MemorylessPolicy
from trevite.envs.spec import Spec


def why_not(against: Agent, spec: Spec) -> str | None:
    """The reason that moves among copies of `against` have no values at this table, or None."""
    if spec.game.simultaneous:
        return f"in {spec.game.title} the players do not move by turns"
    if not spec.game.has_decisions:
        return f"{spec.game.title} has no decisions"
    return spec.game.why_not_repeatable or against.for_table(spec).why_not_exact(spec)


def plain_table(spec: Spec) -> Spec:
    """The same table, with summary observations that have a slot for each player."""
    return spec.observed("summary").with_slots(spec.players)


def memoryless_policy(against: Agent, spec: Spec) -> MemorylessPolicy:
    """It raises `InputError` unless one answer for each summary observation describes `against`."""
    if reason := why_not(against, spec):
        raise InputError(f"moves have no values here, since {reason}")
    seated = against.for_table(spec)
    refuse_if_bypassed(seated)
    return MemorylessPolicy(
        name=seated.name,
        spec=spec.observed("summary", seated.slots_read),
        probabilities=seated.unchecked,
        compiled=functools.partial(compiled_policy, seated),
        thread_safe=seated.thread_safe,
    )


def policy_at(policy: MemorylessPolicy, observations: Floats, masks: Masks) -> Doubles:
    """How the policy itself would move, as (positions, actions). It may be shown more slots than it reads."""
    answers = policy.probabilities(np.array(observations[:, : policy.spec.size]), masks.copy())
    return as_played(policy, answers, masks)  # type: ignore[arg-type]
