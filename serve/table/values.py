"""The action values behind the coach and the hints: those of `review`, without its wait for game trees."""

import contextlib
import functools
import threading
from concurrent import futures
from typing import NamedTuple

from trevite.agents import built_in, exact, search
from trevite.agents.base import Agent
from trevite.agents.loading import open_agent
from trevite.agents.search.grader import usual_samples
from trevite.arena.stats.intervals import Z_95
from trevite.common.errors import InputError
from trevite.common.types import Json
from trevite.envs.drawing.scene import Choice
from trevite.envs.spec import Spec
from trevite.serve.table.jobs import BackgroundJob

TREES_WAIT_SECONDS = 1.5  # after which values are sampled, until the trees are there
MAX_CHOICES_SHOWN = 3
HINT_SAMPLES = 16_384  # deals, for the one decision in hand

_building_trees = threading.Lock()  # it takes a core and much memory, so one table's are built at a time


class Opponent(NamedTuple):
    """The agent that moves are valued against."""

    agent: Agent
    stands_in: bool  # for bots that have no action values, such as those with a memory

    def caveat(self) -> str:
        return f"as if the others played as {self.agent.name}" if self.stands_in else ""


def why_no_values(spec: Spec) -> str | None:
    """The reason that this table has neither a coach nor chances in its hints, or None."""
    if spec.game.simultaneous:
        return f"{spec.game.title} is not played in turns"
    return None if spec.game.has_decisions else f"{spec.game.title} has no decisions"


def opponent_for(bot: Agent | None, spec: Spec) -> Opponent:
    """The bots' own agent where it has action values, and otherwise the game's expert."""
    with contextlib.suppress(InputError):  # a replay may name an agent that does not play its table
        if bot is not None and search.why_not(bot, spec) is None:
            return Opponent(bot.for_table(spec), stands_in=False)
    name = "expert" if "expert" in built_in.names(spec.game) else "random"
    return Opponent(open_agent(name).for_table(spec), stands_in=True)


@functools.lru_cache(maxsize=64)
def _trees(spec: Spec) -> BackgroundJob[bool]:
    def build(_: object) -> bool:
        with _building_trees:
            return exact.prepare(spec)

    return BackgroundJob(build)


def has_exact_values_now(against: Agent, spec: Spec) -> bool:
    """Whether `review` would use exact values here, and their game trees are ready or nearly so.

    The first call for a table starts to build them, which can take a minute. They are then kept on disk.
    """
    if not exact.is_cheap(spec):
        return False
    trees = _trees(spec).future
    futures.wait([trees], TREES_WAIT_SECONDS)
    if not trees.done() or trees.exception():
        return False
    return exact.why_no_values(against, spec, quick=True) is None


@functools.lru_cache(maxsize=8)
def _grader(against: Agent, spec: Spec, is_exact: bool) -> search.Grader:
    return search.Grader(against, spec, exact=is_exact, samples=usual_samples(spec, HINT_SAMPLES))


def margin_in_words(margin: float) -> str:
    """The 95% margin of the gap between two sampled values, in percentage points."""
    return f"gap ± {max(100 * margin, 0.1):.1f}"


def chances(bot: Agent, spec: Spec, view: Json, choices: list[Choice]) -> str:
    """For a hint: the person's chance to win after the best few of `choices`. It reads their view alone."""
    opponent = opponent_for(bot, spec)
    grader = _grader(opponent.agent, spec, has_exact_values_now(opponent.agent, spec))
    (estimate,) = grader.of_views([view])
    legal = [choice for choice in choices if choice.legal]
    legal.sort(key=lambda choice: estimate.regret(choice.action))
    shown = legal[:MAX_CHOICES_SHOWN]
    values = ", ".join(f"{choice.label}: {estimate.action_values[choice.action]:.1%}" for choice in shown)
    remarks = [opponent.caveat()] if opponent.stands_in else []
    if not estimate.exact:
        margin = Z_95 * max(estimate.errors[choice.action] or 0 for choice in shown)
        remarks.append(margin_in_words(margin))
    return f"Chance to win. {values}" + (f" ({'; '.join(remarks)})" if remarks else "")
