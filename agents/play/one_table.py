"""The compiled loop at one table where the caller has one seat, as in `gym_env`.

Here the cost of a call from Python is most of a move's. So one call plays on until the caller's next turn,
and returns before that only to have an opponent without a compiled policy answer.
"""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from trevite.agents.play.compiled import (
    UNUSABLE,
    WAITING,
    Hooks,
    describe,
    loop_kernel,
    new_workspace,
)
from trevite.agents.play.loop import Step
from trevite.agents.play.seating import CALLER, Seating, around, new_requests
from trevite.agents.protocol import Policy, compiled_policy
from trevite.common.compute.jit import rule, specialised
from trevite.common.types import Floats, Integers, Records
from trevite.envs.engine.kernels import JOURNAL_FULL, Schedule, StepOutputs, outcome_of
from trevite.envs.engine.sampling import checked_probabilities, unusable
from trevite.envs.live import LiveTable
from trevite.envs.tables import ENDLESS

MAX_STEPS = 128  # in one call
ONLY_TABLE = np.zeros(1, np.int64)


class OneTableSeating(Seating):
    """Opponents at a `LiveTable`. `play_on` makes the moves that `step` would.

    :param agents: one for all the other seats, or one for each in playing order after the caller's
    """

    def __init__(self, live: LiveTable, agents: Sequence[Policy]) -> None:
        super().__init__(live, agents, self._line_up)
        self._caller = 0
        self._simultaneous = live.spec.game.simultaneous
        self._line_ups = around(live.spec.players, len(agents)) + CALLER  # by the caller's seat

    def _line_up(self, tables: Integers, games: Integers) -> Integers:
        return self._line_ups[self._caller : self._caller + 1]

    def sit_down(self, live: LiveTable, seat: int) -> None:
        """Begin at the game that `live` holds now, with the caller in `seat`."""
        self.seats.tables = live
        self._caller = seat
        self.seated[0] = self._line_ups[seat]
        self.start(ONLY_TABLE)
        if not self._simultaneous:
            self._loop.point_at(live, seat)

    def play_on(self, action: int | None = None) -> bool:
        """Play the caller's legal `action`, and the others' until its next turn. Return False once it is out.

        At the start of a game, give no action.
        """
        live: LiveTable = self.seats.tables
        if action is None:
            if self._simultaneous or live.turn == self._caller:
                return True
        elif self._simultaneous:
            self.actions[0, self._caller] = action
            live.actions[:] = self.choose()
            return not (live.step() and (live.over or live.terminated[self._caller]))
        else:
            self.actions[0, 0] = action

        loop = self._loop
        while True:
            status, played = loop.play(0, MAX_STEPS, False, live.records, *loop.arguments)
            try:
                while status == WAITING:
                    loop.probabilities[:] = self._answer(loop)
                    status, played = loop.play(played, MAX_STEPS, True, live.records, *loop.arguments)
            finally:  # so the table's history is whole even if an agent raises
                is_out = played > 0 and live.stepped(loop.outcome[0], loop.played_actions[:played])
            if status == UNUSABLE:
                agent = self.agents[self.seated.item(live.turn)]
                raise unusable(agent.name, loop.probabilities[0], loop.masks[0])
            if is_out or live.turn == self._caller:
                return not is_out

    def _answer(self, loop: "_Loop") -> Floats:
        """The probabilities of the mover that the kernel is waiting for."""
        observations = loop.observations
        masks = loop.masks
        agent = self.agents[0]
        if len(self.agents) > 1:
            agent = self.agents[self.seated.item(loop.rows.item())]
            if not agent.sees_forced_moves and np.count_nonzero(masks) == 1:
                return masks.astype(np.float32)  # the kernel has waited for another agent's sake
            if (agent.observes, agent.slots_read) != loop.observed:
                observations, masks = self.seats.observe(agent.observes, agent.slots_read, loop.rows)
        if not agent.built_in:  # a user's agent may keep them
            observations = observations.copy()
            masks = masks.copy()
        answer = agent.answer(self.seats, loop.rows, observations, masks)
        probabilities: Floats = checked_probabilities(agent.name, answer, masks)
        return probabilities

    @functools.cached_property
    def _loop(self) -> "_Loop":
        return _Loop(self, self._caller)


class _PlayedSteps(NamedTuple):
    """What a `LiveTable` must be told of the steps that the kernel has played."""

    caller: Integers  # (1,): the caller's seat
    actions: Integers  # (MAX_STEPS,)
    outcome: Integers  # (1,): of the last step


@rule
def _until_the_caller(history: _PlayedSteps, step: Step, records: Records) -> bool:
    """Note a step, and stop where the caller must move or is out, or the journal must be emptied."""
    table = records[0]
    caller = history.caller[0]
    is_out = table.over or step.terminated[0, caller]
    history.actions[step.number] = step.actions[0, 0]
    history.outcome[0] = outcome_of(table, is_out)
    return bool(is_out or table.turn == caller or history.outcome[0] >= JOURNAL_FULL)


class _Loop:
    """The kernel and its arguments. It knows of one opponent, so a line-up's are told apart in Python."""

    def __init__(self, seating: Seating, caller: int) -> None:
        live: LiveTable = seating.seats.tables
        spec = live.spec
        first = seating.agents[0]
        policy = compiled_policy(first, 1) if len(seating.agents) == 1 else None
        code, self._agent = describe(spec, first, policy)
        asked_most = max(seating.agents, key=lambda agent: agent.sees_forced_moves)
        workspace = new_workspace(seating, self._agent.size, control_variates=np.zeros((0, spec.players)))
        self._workspace = workspace._replace(
            seated=np.zeros_like(seating.seated), requests=new_requests([asked_most], 1)
        )
        self._schedule = Schedule(
            np.zeros(1, np.uint64), 1, ENDLESS, restart=False, chosen=np.ones(1, np.bool_)
        )
        self._history = _PlayedSteps(
            caller=np.zeros(1, np.int64), actions=np.zeros(MAX_STEPS, np.int64), outcome=np.zeros(1, np.int64)
        )
        self._live: LiveTable | None = None
        self._caller = caller
        self.point_at(live, caller)
        kernel = loop_kernel(
            spec.game, len(spec.moves), (code,), Hooks(None, _until_the_caller), one_table=True
        )
        self.play: Callable[..., tuple[int, int]] = specialised(
            kernel, 0, 0, False, live.records, *self.arguments
        )

        # Of the mover that the kernel has shown last, as the first agent observes.
        self.observed = first.observes, first.slots_read
        self.rows = self._workspace.requests.rows[0]
        self.observations = workspace.observations[None]
        self.masks = workspace.masks
        self.probabilities = workspace.probabilities
        # Python reads a memoryview quicker than an array.
        self.outcome = self._history.outcome.data
        self.played_actions = self._history.actions.data

    def point_at(self, live: LiveTable, caller: int) -> None:
        """Play the game that `live` holds now."""
        if live is not self._live:
            self._live = live
            self._outputs = _outputs_for(live)
            self.arguments = self._schedule, self._outputs, self._workspace, (self._agent,), self._history
        self._schedule.seeds[0] = live.seeds[0]
        self._outputs.game_indices[0] = live.game_index
        self._workspace.seated[0, self._caller] = 0
        self._workspace.seated[0, caller] = CALLER
        self._history.caller[0] = caller
        self._caller = caller


def _outputs_for(live: LiveTable) -> StepOutputs:
    """Where a step writes: the table's own rewards and terminations, and no observations."""
    return StepOutputs(
        observations=None,
        masks=None,
        seats=None,
        rewards=live.rewards[None],
        terminated=live.terminated[None],
        done=np.zeros(1, np.bool_),
        truncated=np.zeros(1, np.bool_),
        game_indices=np.zeros(1, np.int64),
    )
