"""The play loop at one table, where the caller has one seat and Python's own cost is most of a move's."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from trevite.agents.play.seating import Seating
from trevite.agents.protocol import compiled_policy
from trevite.common.compute.jit import specialised
from trevite.common.types import Floats, Integers
from trevite.envs.engine.layout import MAX_PLAYERS
from trevite.envs.engine.sampling import UNUSABLE, checked_probabilities, unusable
from trevite.envs.engine.turns import CHOICE, turn_kernel
from trevite.envs.live import LiveTable
from trevite.envs.spec import MASK, OBSERVATION

ROWS = tuple(np.arange(MAX_PLAYERS)[:, None])  # by seat


class TurnSeating(Seating):
    """For a `LiveTable` of a game with turns, `play_on` makes the moves that `step` would."""

    @functools.cached_property
    def _turn(self) -> tuple[Callable[..., tuple[int, int]], Any, Integers, list[Floats], list[bool]]:
        """The kernel, its arguments for the first agent, and its room for the actions that it plays.

        Then each action as a certainty, and for each agent whether it reads what the first does.
        """
        live: LiveTable = self.seats.tables
        specs = [live.spec.observed(agent.observes, agent.slots_read) for agent in self.agents]
        spec, certain = specs[0], [*np.eye(len(live.spec.moves), dtype=np.float32)[:, None]]
        answer, own = (len(specs) == 1 and compiled_policy(self.agents[0], 1)) or (None, None)
        shown = np.empty((1, spec.size), OBSERVATION), certain[0].astype(MASK)
        first, played = (spec.slots, *shown, certain[0].copy(), own), np.zeros(MAX_PLAYERS, np.int64)
        like = live.records, np.uint64(0), 0, certain[0], 0, (played, live.rewards, live.terminated), first
        loop = specialised(turn_kernel(spec.game, len(spec.moves), spec.observation, answer), *like)
        return loop, first, played, certain, [each == spec for each in specs]

    def play_on(self, seat: int, action: int | None = None) -> bool:
        """Play the caller's legal `action`, then the others' until its next turn. False once it is out."""
        seats, (take_turns, first, played, certain, reads_shown) = self.seats, self._turn
        live, (_, shown, legal, answered, _) = seats.tables, first
        written, agent = (played, live.rewards, live.terminated), self.agents[0]
        given = answered[:0] if action is None else certain[action]
        while True:
            outcome, count = take_turns(live.records, live.seed, live.game_index, given, seat, written, first)
            if outcome == UNUSABLE:
                live.stepped(int(live.table.turn), played[:count])
                raise unusable(agent.name, (given if len(given) and not count else answered)[0], legal[0])
            if live.stepped(outcome % CHOICE, played[:count]) and (live.over or live.terminated[seat]):
                return False
            if live.turn == seat:
                return True
            place, rows = self.seated.item(live.turn), ROWS[live.turn]
            agent = self.agents[place]
            if not reads_shown[place]:
                observations, masks = seats.observe(agent.observes, agent.slots_read, rows)
            else:  # a user's agent may keep them
                observations, masks = (shown, legal) if agent.built_in else (shown.copy(), legal.copy())
            is_asked = outcome >= CHOICE or agent.sees_forced_moves
            given = agent.answer(seats, rows, observations, masks) if is_asked else masks
            given = checked_probabilities(agent.name, given, masks)
