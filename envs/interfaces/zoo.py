"""What PettingZoo's AEC and Parallel interfaces share: names, spaces, views, events and rendering."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from trevite.common.errors import FieldError, InputError, brief
from trevite.common.types import Floats, Json
from trevite.envs.interfaces.shown import Shown
from trevite.envs.live import LiveTable

Observation = dict[str, Any]


class PettingZooEnv(Shown):
    """The base of `AecEnv` and `ParallelEnv`. The agents are `player_0`, `player_1`, and so on."""

    def __init__(
        self, live: LiveTable, render_mode: str | None, render_seat: int | None, keep_players: bool
    ) -> None:
        super().__init__(live, render_mode, render_seat)
        if not isinstance(keep_players, bool | np.bool_):
            raise FieldError("keep_players", f"must be True or False, not {brief(keep_players)}")
        self._keep_players = keep_players
        self._kept_payoffs: dict[str, float] = {}  # of the players who are out and still kept
        spec = live.spec
        self.metadata = self.metadata | {
            "name": f"{spec.game.name}_v{spec.game.version}",
            "is_parallelizable": spec.game.simultaneous,
        }
        self.possible_agents = [f"player_{seat}" for seat in range(spec.players)]
        self.agents: list[str] = []
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}

    @functools.cached_property
    def observation_spaces(self) -> dict[str, spaces.Dict]:
        """By agent, the space of its `observation` and `action_mask`."""
        spec = self._live.spec
        low, high = spec.layout.bounds(spec.slots)
        return {
            agent: spaces.Dict(
                observation=spaces.Box(low, high), action_mask=spaces.Box(0, 1, (len(spec.moves),), np.int8)
            )
            for agent in self.possible_agents
        }

    @functools.cached_property
    def action_spaces(self) -> dict[str, "spaces.Discrete[np.int64]"]:
        """By agent, the space of its actions."""
        return {agent: spaces.Discrete(len(self._live.spec.moves)) for agent in self.possible_agents}

    @functools.cached_property
    def state_space(self) -> spaces.Box:
        """The space of `state`."""
        return spaces.Box(*self._live.state_bounds())

    def observation_space(self, agent: str) -> spaces.Dict:
        """The agent's space: the same object on each call."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> "spaces.Discrete[np.int64]":
        """The agent's space: the same object on each call."""
        return self.action_spaces[agent]

    def state(self) -> Floats:
        """The whole table, hidden cards included."""
        return self._live.state()

    def view(self, agent: str) -> Json:
        """What `agent` knows now, as JSON."""
        return self._live.view(self._seat(agent))

    def events(self, agent: str, since: int = 0) -> list[Json]:
        """What `agent` has seen happen in this game, as JSON, less the first `since` events."""
        return self._live.events(self._seat(agent), since)

    def _seat(self, agent: str) -> int:
        try:
            return self._seats[agent]
        except (KeyError, TypeError):
            last = self.possible_agents[-1]
            raise InputError(f"there is no agent {brief(agent)}: they run from player_0 to {last}") from None

    def _begin(self) -> None:
        self.agents = [] if self._live.over else [self.possible_agents[seat] for seat in self._live.unpaid()]
        self._kept_payoffs = {}

    def _outcomes(self) -> Iterator[tuple[str, float, bool, bool]]:
        """Each of `agents`, with its reward, termination and truncation in the last step.

        A player who is kept waits for both until the game ends.
        """
        rewards = self._live.rewards.tolist()
        terminated = self._live.terminated.tolist()
        over = self._live.over
        for agent in self.agents:
            seat = self._seats[agent]
            if terminated[seat] and self._keep_players:
                self._kept_payoffs[agent] = rewards[seat]
            if agent in self._kept_payoffs:
                yield agent, self._kept_payoffs[agent] if over else 0.0, over, False
            else:
                yield agent, rewards[seat], terminated[seat], over and not terminated[seat]
