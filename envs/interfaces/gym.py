"""Gymnasium's interface: one seat at a table of fixed opponents."""

import copy
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from trevite.common.errors import FieldError, InputError
from trevite.common.types import Flags, Floats, Json, Masks
from trevite.envs.engine.game import Observed
from trevite.envs.interfaces.opponents import Named, Opponents, checked_seat, draw_seats, reset_seed
from trevite.envs.interfaces.shown import Shown
from trevite.envs.live import LiveTable
from trevite.envs.spec import DEFAULT_PLAYERS, Spec


class SeatEnv(Shown, gymnasium.Env[Floats, Any]):
    """A Gymnasium environment: one seat among fixed opponents. `envs.gym_env` makes one.

    An episode lasts until the seat is paid. A seat that is out before it ever acts gets one forced step.
    """

    def __init__(
        self,
        game: str,
        players: int = DEFAULT_PLAYERS,
        *,
        opponents: Named = "expert",
        seat: int | None = None,
        render_mode: str | None = None,
        render_seat: int | None = None,
        slots: int | None = None,
        strict: bool = False,
        observation: Observed = "summary",
        allow_code: bool = False,
        **rules: Any,
    ) -> None:
        spec = Spec.of(game, players, rules, slots, observation)
        super().__init__(LiveTable(spec, strict), render_mode, render_seat)
        self._fixed_seat = checked_seat(seat, spec)
        self.seat = self._fixed_seat or 0  # in this episode
        self._allow_code = allow_code
        self.observation_space = spaces.Box(*spec.layout.bounds(spec.slots))
        self.action_space = spaces.Discrete(len(spec.moves))
        self._mask: Masks = np.zeros(len(spec.moves), np.int8)
        self._running = False
        self._is_out = False
        self.opponents = opponents

    @property
    def opponents(self) -> Named:
        """The agents in the other seats. Assigned in mid-game, they take over at once."""
        return self._opponents.named

    @opponents.setter
    def opponents(self, named: Named) -> None:
        self._opponents = Opponents(named, self._live.spec, self._allow_code)
        self._seating = self._opponents.sit_at_one(self._live)
        if self._running:
            self._seating.sit_down(self._live, self.seat)

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Floats, Json]:
        """Deal a game, and play the opponents up to the seat's first decision.

        :param options: a set-up, such as the dealer or the top of the deck
        """
        live = self._live
        if options is not None:  # a refused set-up leaves the game in progress as it was
            live = copy.copy(live)
            live.rewards = live.rewards.copy()
            live.terminated = live.terminated.copy()
        live.reset(reset_seed(self, seed, live.seed is not None), options)
        playing = live.unpaid()
        seat = self._fixed_seat
        if seat is None:
            seat = playing[draw_seats(live.seeds, live.game_indices, len(playing))[0]]
        elif seat not in playing:
            raise FieldError("seat", f"this set-up leaves seat {seat} out of the game")
        gymnasium.Env.reset(self, seed=None if seed is None else int(seed))
        self._live = live
        self.seat = seat
        self._running = True
        self._is_out = False
        self._seating.sit_down(live, seat)
        self._is_out = not self._seating.play_on()
        return self._shown({"seat": seat})

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, Json]:
        """Play `action`, and then the opponents up to the seat's next decision."""
        if not self._running:
            raise InputError("no episode is in progress: call reset()")
        live = self._live
        info: Json
        if type(action) is int and not self._is_out and 0 <= action < len(self._mask) and self._mask[action]:
            played = action
            info = {}
        else:
            played, info = live.checked_action(self.seat, action, waiting=self._is_out)
        if not self._is_out:
            self._is_out = not self._seating.play_on(played)
        observation, info = self._shown(info)
        if not self._is_out:
            return observation, 0.0, False, False, info
        self._running = False
        terminated = bool(self._live.terminated[self.seat])
        return observation, float(self._live.rewards[self.seat]), terminated, not terminated, info

    def action_masks(self) -> Flags:
        """Which actions are legal now, as `MaskablePPO` asks for them."""
        return self._mask.astype(np.bool_)

    def view(self) -> Json:
        """What the seat knows now, as JSON."""
        return self._live.view(self.seat)

    def events(self, since: int = 0) -> list[Json]:
        """What the seat has seen happen in this game, as JSON, less the first `since` events."""
        return self._live.events(self.seat, since)

    def _shown(self, info: Json) -> tuple[Floats, Json]:
        observation, self._mask = self._live.observe(self.seat)
        if self._is_out:
            self._mask[0] = 1
        if self.render_mode == "human":
            self.render()
        info["action_mask"] = self._mask.copy()
        return observation, info
