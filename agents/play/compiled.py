"""The play loop as one kernel, so that threads play many steps without taking turns at Python's lock.

It plays the very games of `PlayLoop`, for one or two agents that have a `CompiledPolicy`. Its callbacks are
compiled rules, and it seats nobody: a game that it restarts keeps its table's line-up.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trevite.agents.play.loop import LoopOptions, Step, control_variate_buffer
from trevite.agents.play.seating import Seating
from trevite.agents.protocol import CompiledPolicy, Policy, PolicyKernel, compiled_policy
from trevite.common.compute.jit import Function, as_rule, constant, kernel, rule, specialised
from trevite.common.compute.matmul import shaped
from trevite.common.compute.primitives import clear
from trevite.common.types import Doubles, Floats, Integers, Masks, Records
from trevite.envs.engine.game import Game
from trevite.envs.engine.kernels import Requests, Schedule, StepOutputs, kernels_for
from trevite.envs.engine.sampling import draw_rows
from trevite.envs.spec import Spec
from trevite.envs.tables import Tables

MAX_AGENTS = 2  # each combination of policies takes seconds to compile

# Why the kernel has returned.
PLAYED = 0  # every step
STOPPED = 1  # by `Hooks.on_step`
UNUSABLE = 2  # an agent's probabilities are no distribution over the legal actions
WAITING = 3  # for an agent that answers in Python


class DecisionRows(NamedTuple):
    """The first agent's n decisions in one step: what `Asked` is to the Python loop."""

    step_number: int
    rows: Integers  # (n,)
    observations: Floats  # (n, size)
    masks: Masks  # (n, actions)
    probabilities: Floats  # (n, actions)
    actions: Integers  # of all the tables: (tables, movers)
    game_indices: Integers  # (tables,)


class Hooks(NamedTuple):
    """The rules that the kernel calls back. Each takes the caller's own state first."""

    on_decisions: Callable[[Any, DecisionRows], None] | None
    on_step: Callable[[Any, Step, Records], bool]  # True stops the loop


class LoopWorkspace(NamedTuple):
    """The arrays of one thread's loop. The last three hold the rows of the agent that was asked last."""

    seated: Integers  # this and the next two are as in `Seating`
    requests: Requests
    actions: Integers
    control_variates: Doubles
    observations: Floats  # flat, since the agents' sizes differ
    masks: Masks
    probabilities: Floats


class AgentArguments(NamedTuple):
    """What the kernel is told of an agent."""

    slots: int
    size: int  # of its observation
    parameters: Any  # of its `CompiledPolicy`


class AgentCode(NamedTuple):
    """What the kernel is compiled for, of an agent."""

    observation: str
    policy: PolicyKernel | None  # with None, the kernel returns `WAITING` for the probabilities


def can_compile(agents: Sequence[Policy]) -> bool:
    """Whether `CompiledLoop` can play these agents."""
    return len(agents) <= MAX_AGENTS and all(compiled_policy(agent, 0) for agent in agents)


def describe(spec: Spec, agent: Policy, policy: CompiledPolicy | None) -> tuple[AgentCode, AgentArguments]:
    """An agent with that policy, as the kernel knows it."""
    observed = spec.observed(agent.observes, agent.slots_read)
    code = AgentCode(agent.observes, policy.kernel if policy else None)
    return code, AgentArguments(observed.slots, observed.size, policy.parameters if policy else None)


def new_workspace(seating: Seating, size: int, control_variates: Doubles) -> LoopWorkspace:
    """For the seating's tables, and observations of up to `size` features."""
    movers = seating.actions.size
    action_count = len(seating.seats.tables.spec.moves)
    return LoopWorkspace(
        seated=seating.seated,
        requests=seating.requests,
        actions=seating.actions,
        control_variates=control_variates,
        observations=np.empty(movers * size, np.float32),
        masks=np.empty((movers, action_count), np.int8),
        probabilities=np.empty((movers, action_count), np.float32),
    )


class CompiledLoop:
    """Plays a seating's tables as `PlayLoop` does, where `can_compile` its agents.

    :param state: the first argument of the `hooks`
    """

    def __init__(self, seating: Seating, options: LoopOptions, hooks: Hooks, state: Any) -> None:
        self._seating = seating
        self._options = options
        self._hooks = hooks
        self._state = state
        self._agents: list[Policy] = []
        self._kind: object = None  # what the workspace and the kernel were made for
        seating.seat(np.arange(len(seating.actions)))

    def play(self, steps: range) -> None:
        """Play one step for each number in `steps`."""
        if self._agents != self._seating.agents:
            self._take_agents()
        status, _ = self._kernel(steps.start, steps.stop, False, *self._arguments)
        if status == UNUSABLE:
            self._seating.choose(self._options.chosen)  # which raises the error that names the agent

    def _take_agents(self) -> None:
        """A learner is a new agent after each update, with the same code and new weights."""
        seating = self._seating
        tables: Tables = seating.seats.tables
        self._agents = list(seating.agents)
        described = [
            describe(tables.spec, agent, compiled_policy(agent, seating.actions.size))
            for agent in self._agents
        ]
        codes = tuple(code for code, _ in described)
        agents = tuple(arguments for _, arguments in described)
        size = max(agent.size for agent in agents)
        is_new_kind = self._kind != (codes, size)
        if is_new_kind:
            self._workspace = new_workspace(seating, size, control_variate_buffer(tables, self._options))
        schedule, outputs = tables.stepping(self._options.chosen, self._options.restart)
        self._arguments = tables.records, schedule, outputs, self._workspace, agents, self._state
        if is_new_kind:
            with_control_variates = len(self._workspace.control_variates) > 0
            loop = loop_kernel(
                tables.spec.game,
                len(tables.spec.moves),
                codes,
                self._hooks,
                control_variate=with_control_variates,
            )
            self._kernel = specialised(loop, 0, 0, False, *self._arguments)
            self._kind = codes, size


@functools.cache
def loop_kernel(
    game: Game,
    action_count: int,
    codes: tuple[AgentCode, ...],
    hooks: Hooks,
    *,
    control_variate: bool = False,
    one_table: bool = False,
) -> Callable[..., tuple[int, int]]:
    """The loop for one game, one or two agents, and one caller's hooks.

    :param one_table: inline the engine's kernels, whose calls would take half of the time there
    """
    route = _callee(kernels_for(game, action_count).route, one_table)
    advance = _callee(kernels_for(game, action_count).step, one_table)
    add_control_variates = game.add_luck if control_variate else None
    ask_first = _ask_rule(game, action_count, codes[0], one_table)
    ask_second = _ask_rule(game, action_count, codes[1], one_table) if len(codes) > 1 else None
    on_decisions = hooks.on_decisions
    on_step = hooks.on_step

    def play_steps(
        first_step: int,
        last_step: int,
        answered: bool,
        records: Records,
        schedule: Schedule,
        outputs: StepOutputs,
        workspace: LoopWorkspace,
        agents: tuple[AgentArguments, ...],
        state: Any,
    ) -> tuple[int, int]:
        """Return why it has ended, and the number of the first step that it has not played.

        After `WAITING`, fill in `workspace.probabilities`, and call it again as `answered`.
        """
        seeds = schedule.seeds
        chosen = schedule.chosen
        game_indices = outputs.game_indices
        actions = workspace.actions
        for number in range(first_step, last_step):
            route(records, chosen, game_indices[:0], workspace.seated, workspace.requests, actions)
            if ask_second is not None:  # before the first, whose rows then stay in the workspace
                status = ask_second(1, agents[1], answered, records, seeds, game_indices, workspace)
                if status != PLAYED:
                    return status, number
            status = ask_first(0, agents[0], answered, records, seeds, game_indices, workspace)
            if status != PLAYED:
                return status, number
            answered = False
            if on_decisions is not None:
                rows, observations, masks, probabilities = _rows_of(0, agents[0], workspace)
                decisions = DecisionRows(
                    number, rows, observations, masks, probabilities, actions, game_indices
                )
                on_decisions(state, decisions)
            if add_control_variates is not None:
                clear(workspace.control_variates.flat)
                add_control_variates(records, actions, workspace.control_variates)
            advance(records, actions, schedule, outputs)
            step = Step(
                number,
                chosen,
                actions,
                workspace.control_variates,
                outputs.rewards,
                outputs.terminated,
                outputs.done,
                outputs.truncated,
            )
            if on_step(state, step, records):
                return STOPPED, number + 1
        return PLAYED, last_step

    return kernel(play_steps, game.name)


@rule
def _rows_of(
    index: int, agent: AgentArguments, workspace: LoopWorkspace
) -> tuple[Integers, Floats, Masks, Floats]:
    """The rows that were routed to an agent, and their parts of the observations, masks and probabilities."""
    count = np.int64(workspace.requests.counts[index])
    rows = workspace.requests.rows[index][:count]
    observations = shaped(workspace.observations, count, agent.size)
    return rows, observations, workspace.masks[:count], workspace.probabilities[:count]


@functools.cache
def _ask_rule(game: Game, action_count: int, code: AgentCode, one_table: bool) -> Callable[..., int]:
    """What `Seating` does to ask one agent."""
    gather = _callee(kernels_for(game, action_count, code.observation).gather, one_table)
    draw = _callee(draw_rows, one_table)
    policy = code.policy
    choices = constant(action_count)

    @rule
    def ask(
        index: int,
        agent: AgentArguments,
        answered: bool,
        records: Records,
        seeds: NDArray[np.uint64],
        game_indices: Integers,
        workspace: LoopWorkspace,
    ) -> int:
        """Observe and sample for the agent's rows. Returns PLAYED, UNUSABLE, or WAITING for Python."""
        rows, observations, masks, probabilities = _rows_of(index, agent, workspace)
        if not len(rows):
            return PLAYED
        if not answered:
            gather(records, rows, agent.slots, observations, masks)
            if policy is None:
                return WAITING
        if policy is not None:
            policy(agent.parameters, observations, masks, probabilities)
        faulty = draw(choices, probabilities, masks, records, seeds, game_indices, rows, workspace.actions)
        return PLAYED if faulty < 0 else UNUSABLE

    return ask


def _callee(compiled: Function, inline: bool) -> Function:
    return as_rule(compiled) if inline else compiled
