"""PettingZoo's AEC interface. It needs no wrapper: the checks are inline, and several times quicker."""

from collections.abc import Iterator, Mapping
from typing import Any

from pettingzoo.utils.env import AECEnv, AECIterable

from trevite.common.errors import InputError
from trevite.common.types import Json
from trevite.envs.interfaces.zoo import Observation, PettingZooEnv
from trevite.envs.live import LiveTable


class _Turns(AECIterable):  # type: ignore[misc]
    def __iter__(self) -> Iterator[str]:  # a generator is quicker than PettingZoo's iterator
        env = self.env
        for _ in range(self.max_iter):
            if not env.agents:
                return
            yield env.agent_selection


class AecEnv(PettingZooEnv, AECEnv):  # type: ignore[misc]
    """A PettingZoo AEC environment. `envs.env` makes one.

    Simultaneous moves are asked for seat by seat, and stay sealed until all are in.
    """

    def __init__(
        self, live: LiveTable, render_mode: str | None, render_seat: int | None, keep_players: bool
    ) -> None:
        super().__init__(live, render_mode, render_seat, keep_players)
        self._simultaneous = live.spec.game.simultaneous
        self._turn = 0
        self.agent_selection = self.possible_agents[0]  # so that `last` can say that a reset is due
        self._to_ask: list[int] = []  # the seats after `_turn` in this joint action, last first
        if live.origin:
            self._seat_agents(first=live.turn)

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Deal the first game of `seed`, or without one the next game.

        :param options: a set-up, such as the dealer or the top of the deck
        """
        self._live.reset(seed, options)
        self._seat_agents(first=0)
        if self.render_mode == "human":
            self.render()

    def _seat_agents(self, first: int) -> None:
        self._begin()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, Json] = {agent: {} for agent in self.agents}
        self._skip_agent_selection = None
        self._select(first)

    def _select(self, first: int = 0) -> None:
        """Choose the agent to ask next. Where all move at once, they are asked in order from seat `first`."""
        if self._simultaneous:
            players = len(self.possible_agents)
            movers = self._live.playing() or [0]  # the last players may have left together
            self._to_ask = sorted(movers, key=lambda seat: -((seat - first) % players))
            self._turn = self._to_ask.pop()
        else:
            self._turn = self._live.turn
        self.agent_selection = self.possible_agents[self._turn]

    def agent_iter(self, max_iter: int = 2**63) -> AECIterable:
        """The agent to move, again and again until the game ends."""
        return _Turns(self, max_iter)

    def observe(self, agent: str) -> Observation:
        """The agent's `observation` and its `action_mask`, which is zeros unless it is to move."""
        seat = self._seat(agent)
        observation, mask = self._live.observe(seat)
        if seat != self._turn:
            mask.fill(0)
        return {"observation": observation, "action_mask": mask}

    def last(self, observe: bool = True) -> tuple[Observation | None, float, bool, bool, Json]:
        """The current agent's observation, reward, termination, truncation and info."""
        agent = self.agent_selection
        observed = None
        if observe:
            observation, mask = self._live.observe(self._seats[agent])
            observed = {"observation": observation, "action_mask": mask}
        return (
            observed,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def view(self, agent: str) -> Json:
        """What `agent` knows now, as JSON."""
        return self._live.view(self._seat(agent), self._turn)

    def step(self, action: int | None) -> None:
        """Play the current agent's action, which must be None if its game has ended."""
        if not self.agents:
            raise InputError("no game is in progress: call reset()")
        agent = self.agent_selection
        live = self._live
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        mover = self._turn if self._simultaneous else 0
        if type(action) is int and 0 <= action < live.sure_actions:
            live.actions[mover] = action
        else:
            live.actions[mover], self.infos[agent] = live.checked_action(self._turn, action)
        if self._to_ask:
            self._turn = self._to_ask.pop()
            self.agent_selection = self.possible_agents[self._turn]
            return
        paid = live.step()
        if self._simultaneous:
            self._select()
        else:
            self._turn = live.turn
            self.agent_selection = self.possible_agents[live.turn]
        if paid:
            # A player is paid only once, so these are also the sums since each last moved.
            for paid_agent, reward, terminated, truncated in self._outcomes():
                self.terminations[paid_agent] = terminated
                self.truncations[paid_agent] = truncated
                self.rewards[paid_agent] = reward
                self._cumulative_rewards[paid_agent] = reward
            self._deads_step_first()
        if self.render_mode == "human":
            self.render()
