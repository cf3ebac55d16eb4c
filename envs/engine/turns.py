"""All the engine's work between two decisions in Python at one table, in one compiled call."""

import functools
from collections.abc import Callable
from typing import Any

from trevite.common.compute.jit import kernel, signed
from trevite.common.compute.primitives import clear
from trevite.common.types import Flags, Floats, Integers, Masks, Records
from trevite.envs.engine.chance import move_uniform
from trevite.envs.engine.game import Game
from trevite.envs.engine.kernels import SETTLED, outcome_of
from trevite.envs.engine.play import play_for
from trevite.envs.engine.sampling import UNUSABLE, draw_action

CHOICE = 256  # added to the outcome if the next mover has one


@functools.cache
def turn_kernel(game: Game, choices: int, observation: str, answer: Any) -> Callable[..., tuple[int, int]]:
    """With the kernel `answer` of a compiled agent, that agent plays on for every seat but the caller's."""
    step, allowed, observe = play_for(game, choices).step, game.allowed, game.observer(observation).observe

    def take_turns(
        records: Records,
        seed: Any,
        index: int,
        given: Floats,
        caller: int,
        written: tuple[Integers, Floats, Flags],
        agent: tuple[int, Floats, Masks, Floats, Any],
    ) -> tuple[int, int]:
        """Play the mover's action, drawn from `given` if that has a row, and write what the next observes.

        It returns the last step's outcome, and how many actions it has put in `played`.
        """
        (played, rewards, terminated), (slots, observations, masks, probabilities, own) = written, agent
        table, mask, count = records[0], masks[0], 0
        outcome = outcome_of(table, False)
        while True:
            if len(given):
                for action in range(choices):
                    mask[action] = allowed(table, table.turn, action) == action
                uniform = move_uniform(seed, index, table.steps, table.turn)
                played[count] = draw_action(given[0], mask, choices, uniform)
                if played[count] == UNUSABLE:
                    return UNUSABLE, count
                clear(rewards)
                clear(terminated)
                outcome = outcome_of(table, step(table, played[count : count + 1], rewards, terminated))
                count += 1
            if table.over or table.turn == caller:
                return outcome, count
            clear(observations[0])
            usual, table.slots = table.slots, slots
            observe(table, table.turn, observations[0])
            table.slots, legal = usual, 0
            for action in range(choices):
                probabilities[0, action] = mask[action] = allowed(table, table.turn, action) == action
                legal += mask[action]
            if answer is None or outcome >= SETTLED or count == len(played):
                return outcome + CHOICE * signed(legal > 1), count
            if answer is not None and legal > 1:  # said again, so that Numba drops a call of None
                answer(own, observations, masks, probabilities)
            given = probabilities

    return kernel(take_turns, f"{game.name}_v{game.version}_{observation}")
