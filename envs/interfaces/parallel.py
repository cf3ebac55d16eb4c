"""PettingZoo's Parallel interface. In a game of turns, a waiting player's only legal action is 0."""

from collections.abc import Mapping
from typing import Any

from pettingzoo import ParallelEnv as ZooParallelEnv

from trevite.common.errors import InputError, brief
from trevite.common.types import Json
from trevite.envs.interfaces.zoo import Observation, PettingZooEnv

Observations = dict[str, Observation]
Step = tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], dict[str, Json]]


class ParallelEnv(PettingZooEnv, ZooParallelEnv):  # type: ignore[misc]
    """A PettingZoo Parallel environment. `envs.parallel_env` makes one."""

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Json]]:
        """Deal the first game of `seed`, or without one the next game.

        :param options: a set-up, such as the dealer or the top of the deck
        """
        self._live.reset(seed, options)
        self._begin()
        return self._show(self.agents), {agent: {} for agent in self.agents}

    def step(self, actions: Mapping[str, int]) -> Step:
        """Play one action for each mover. A waiting player's may be left out."""
        if not self.agents:
            raise InputError("no game is in progress: call reset()")
        if not isinstance(actions, Mapping):
            raise InputError(f"actions must be a dict by agent, not {brief(actions)}")
        live = self._live
        present = self.agents
        simultaneous = live.spec.game.simultaneous
        for agent in actions:
            self._seat(agent)
        infos = {}
        for agent in present:
            seat = self._seats[agent]
            moves = agent not in self._kept_payoffs if simultaneous else seat == live.turn
            if moves and agent not in actions:
                raise InputError(f"{agent} is to move, and has no action")
            action, infos[agent] = live.checked_action(seat, actions.get(agent, 0), waiting=not moves)
            if moves:
                live.actions[seat if simultaneous else 0] = action
        rewards = dict.fromkeys(present, 0.0)
        terminations = dict.fromkeys(present, False)
        truncations = terminations.copy()
        if live.step():
            for agent, reward, terminated, truncated in self._outcomes():
                rewards[agent] = reward
                terminations[agent] = terminated
                truncations[agent] = truncated
            self.agents = [agent for agent in present if not (terminations[agent] or truncations[agent])]
        return self._show(present), rewards, terminations, truncations, infos

    def _show(self, agents: list[str]) -> Observations:
        """Each agent's observation. One that is not to move gets action 0 as its only legal one."""
        if self.render_mode == "human":
            self.render()
        observations = {}
        for agent in agents:
            observation, mask = self._live.observe(self._seats[agent])
            if 1 not in mask.tobytes():
                mask[0] = 1
            observations[agent] = {"observation": observation, "action_mask": mask}
        return observations
