"""The compiled loop at one table where the caller has one seat, as in `gym_env`.

Here the cost of a call from Python is most of a move's. So one call plays on until the caller's next turn,
and returns before that only to have an opponent without a compiled policy answer.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from trevite.agents.play.compiled import (
    UNUSABLE,
    WAITING,
    Hooks,
    Workspace,
    describe,
    loop_kernel,
    new_workspace,
)
from trevite.agents.play.loop import Step
from trevite.agents.play.seating import CALLER, Seating, routing_for
from trevite.agents.protocol import compiled_policy
from trevite.common.compute.jit import rule, specialised
from trevite.common.types import Floats, Integers, Masks, Records
from trevite.envs.engine.kernels import JOURNAL_FULL, outcome_of
from trevite.envs.engine.sampling import checked_probabilities, unusable
from trevite.envs.live import LiveTable
from trevite.envs.tables import ENDLESS

MAX_STEPS = 128  # in one call
ONLY_TABLE = np.zeros(1, np.int64)


class _History(NamedTuple):
    """What a `LiveTable` is told of the steps that the kernel has played."""

    caller: Integers  # (1,): the caller's seat
    actions: Integers  # (MAX_STEPS,)
    outcome: Integers  # (1,): of the last step


@rule
def _until_the_caller(history: _History, step: Step, records: Records) -> bool:
    """Note a step, and stop where the caller must move or is out, or the journal must be emptied."""
    table = records[0]
    caller = history.caller[0]
    is_out = table.over or step.terminated[0, caller]
    history.actions[step.number] = step.actions[0, 0]
    history.outcome[0] = outcome_of(table, is_out)
    return bool(is_out or table.turn == caller or history.outcome[0] >= JOURNAL_FULL)


class _Loop(NamedTuple):
    """The kernel with its arguments, and the row of the mover that it has shown last."""

    kernel: Callable[..., tuple[int, int]]
    plan: Any
    outputs: Any
    workspace: Workspace
    agents: Any
    history: _History
    rows: Integers  # (1,)
    observations: Floats  # (1, size), as the first agent observes
    observe_alike: list[bool]  # for each agent, whether it observes as the first does


class OneTableSeating(Seating):
    """Opponents at a `LiveTable`. `play_on` makes the moves that `step` would."""

    def sit_down(self, live: LiveTable, seat: int) -> None:
        """Begin at the game that `live` holds now. The line-up must give the caller that `seat`."""
        is_another = live is not self.seats.tables
        self.seats.tables = live
        self._caller = seat
        self.begin(ONLY_TABLE)
        if live.spec.game.simultaneous:
            return
        if is_another:
            self._loop = self._loop._replace(outputs=_outputs_for(live))
        self._point_at_game(self._loop)

    def play_on(self, action: int | None = None) -> bool:
        """Play the caller's legal `action`, and the others' until its next turn. Return False once it is out.

        At the start of a game, give no action.
        """
        live: LiveTable = self.seats.tables
        seat = self._caller
        if action is None and (live.turn == seat or live.spec.game.simultaneous):
            return True
        if live.spec.game.simultaneous:
            self.actions[0, seat] = action
            live.actions[:] = self.choose()
            return not (live.step() and (live.over or live.terminated[seat]))
        if action is not None:
            self.actions[0, 0] = action
        while not self._play_steps(live):
            if live.turn == seat:
                return True
        return False

    def _play_steps(self, live: LiveTable) -> bool:
        """Run the kernel until it stops, and return whether the caller is out."""
        kernel, plan, outputs, workspace, agents, history = self._loop[:6]
        played = 0
        answered = False
        try:
            while True:
                status, played = kernel(
                    played, MAX_STEPS, answered, live.records, plan, outputs, workspace, agents, history
                )
                if status != WAITING:
                    break
                workspace.probabilities[:] = self._answer(workspace.masks)
                answered = True
        finally:  # the table's history is whole even if an agent has raised
            is_out = played > 0 and live.stepped(history.outcome.item(), history.actions[:played])
        if status == UNUSABLE:
            agent = self.agents[self.seated.item(live.turn)]
            raise unusable(agent.name, workspace.probabilities[0], workspace.masks[0])
        return is_out

    def _answer(self, masks: Masks) -> Floats:
        """The probabilities of the mover that the kernel is waiting for."""
        loop = self._loop
        index = self.seated.item(loop.rows.item())
        agent = self.agents[index]
        observations = loop.observations
        if len(self.agents) > 1 and not agent.sees_forced_moves and np.count_nonzero(masks) == 1:
            return masks.astype(np.float32)  # it was routed for another agent's sake
        if not loop.observe_alike[index]:
            observations, masks = self.seats.observe(agent.observes, agent.slots_read, loop.rows)
        elif not agent.built_in:  # a user's agent may keep them
            observations = observations.copy()
            masks = masks.copy()
        answer = agent.answer(self.seats, loop.rows, observations, masks)
        probabilities: Floats = checked_probabilities(agent.name, answer, masks)
        return probabilities

    @functools.cached_property
    def _loop(self) -> _Loop:
        """The kernel knows of one opponent, and `_answer` tells those of a line-up apart."""
        live: LiveTable = self.seats.tables
        spec = live.spec
        first = self.agents[0]
        policy = compiled_policy(first, 1) if len(self.agents) == 1 else None
        code, agent = describe(spec, first, policy)
        most_curious = max(self.agents, key=lambda opponent: opponent.sees_forced_moves)
        workspace = new_workspace(self, agent.size, np.zeros((0, spec.players)))._replace(
            seated=np.zeros_like(self.seated), routing=routing_for([most_curious], 1)
        )
        history = _History(np.zeros(1, np.int64), np.zeros(MAX_STEPS, np.int64), np.zeros(1, np.int64))
        plan = np.zeros(1, np.uint64), 1, ENDLESS, False, np.ones(1, np.bool_)
        arguments = plan, _outputs_for(live), workspace, (agent,), history
        kernel = loop_kernel(spec.game, len(spec.moves), (code,), Hooks(None, _until_the_caller), False)
        observed = [spec.observed(opponent.observes, opponent.slots_read) for opponent in self.agents]
        loop = _Loop(
            specialised(kernel, 0, 0, False, live.records, *arguments),
            *arguments,
            rows=workspace.routing.rows[0],
            observations=workspace.observations[None],
            observe_alike=[other == observed[0] for other in observed],
        )
        self._point_at_game(loop)
        return loop

    def _point_at_game(self, loop: _Loop) -> None:
        live: LiveTable = self.seats.tables
        loop.plan[0][0] = live.seed
        loop.outputs[7][0] = live.game_index
        seated = loop.workspace.seated
        seated[0, loop.history.caller.item()] = 0
        seated[0, self._caller] = CALLER
        loop.history.caller[0] = self._caller


def _outputs_for(live: LiveTable) -> Any:
    """Where a step writes: the table's own rewards and terminations, and no observations."""
    return (
        np.zeros((0, 1, 1), np.float32),
        np.zeros((0, 1, 1), np.int8),
        np.zeros((0, 1), np.int64),
        live.rewards[None],
        live.terminated[None],
        np.zeros(1, np.bool_),
        np.zeros(1, np.bool_),
        np.zeros(1, np.int64),
    )
