"""Agents in plain Python, with one object for each seat of each game."""

import functools
import inspect
import re
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.kinds.heuristic import certain
from trevite.agents.seats import Seats
from trevite.common.errors import InputError, brief, one_line
from trevite.common.types import Floats, Integers, Json, Masks
from trevite.envs.engine.sampling import SEAT_MASK
from trevite.envs.spec import Spec

WHOLE = int, np.integer, np.bool_


class Player(ABC):
    """A subclass writes `choose`. It is made anew for each seat of each game, so it may remember anything.

    :param spec: the table: its `game`, `players`, `rules` and the names of its `moves`
    :param rng: its own generator, which the seed, the game and the seat decide
    """

    def __init__(self, seat: int, spec: Spec, rng: np.random.Generator) -> None:
        self.seat, self.spec, self.rng = seat, spec, rng

    _luck: Callable[[], np.random.Generator]

    @functools.cached_property
    def rng(self) -> np.random.Generator:
        """Its own generator. It costs as much as a decision, so without an `__init__` it is made on use."""
        return self._luck()

    @abstractmethod
    def choose(self, view: Json, events: list[Json]) -> int:
        """One of `view["legal"]`. It is called only where there is a choice.

        :param events: what this seat has seen since its last call, or since the game began
        """


class PlayerAgent(Agent):
    """A `Player` class as an agent. It turns the player's faults into messages that name it."""

    slots_read, reads_events = 0, True
    instead = "it is a Player, which is given views and events, as by move or evaluate"

    def __init__(self, make: Callable[[int, Spec, np.random.Generator], Player], name: str) -> None:
        self.make, self.name = make, name

    def answer(self, seats: Seats, rows: Integers, observations: Floats, masks: Masks) -> Floats:
        actions, asked = [], zip(rows.tolist(), seats.views(rows, masks), seats.events(rows), strict=True)
        for row, view, events in asked:
            players = seats.objects(row)
            if row not in players:
                players[row] = self._seat(seats, row)
            actions.append(self._choice(players[row], view, events))
        return certain(actions, masks)

    @property
    def identity(self) -> str:
        return re.sub(r" at 0x\w+", "", repr(self.make))  # with the arguments of a partial

    def why_not_exact(self, spec: Spec) -> str | None:
        return f"{self.name} is a Player, which may remember, and gives no probabilities"

    def _seat(self, seats: Seats, row: int) -> Player:
        seat = row & SEAT_MASK
        spec, luck = seats.spec(row), seats.rng_factory(row)
        try:
            if getattr(self.make, "__init__", None) is not Player.__init__:
                return self.make(seat, spec, luck())
            player: Player = object.__new__(self.make)  # type: ignore[arg-type]
            player.seat, player.spec, player._luck = seat, spec, luck
            return player
        except Exception as error:
            raise self._raised(error, seat, "when made from (seat, spec, rng)") from error

    def _choice(self, player: Player, view: Json, events: list[Json]) -> int:
        seat, legal = view["seat"], view["legal"].copy()
        try:
            action: Any = player.choose(view, events)
        except Exception as error:
            raise self._raised(error, seat, "in choose") from error
        if isinstance(action, WHOLE) and action in legal:
            return int(action)
        raise InputError(
            f"{self.name}, in seat {seat}, returned {brief(action)}; the legal moves were {legal}"
        )

    def _raised(self, error: Exception, seat: int, doing: str) -> InputError:
        frames = traceback.extract_tb(error.__traceback__)[1:]
        where = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
        problem = one_line(f"{type(error).__name__}: {error}")
        return InputError(f"{self.name}, in seat {seat}, raised {problem} {doing}{where}")


def player_agent(kind: object) -> PlayerAgent | None:
    """The agent for a `Player` class, or for a `functools.partial` of one. None for anything else."""
    if isinstance(kind, Player):
        raise InputError(
            f"give the class {type(kind).__name__}, not an object: one is made for each seat and game"
        )
    own = kind.func if isinstance(kind, functools.partial) else kind
    if not (isinstance(own, type) and issubclass(own, Player)):
        return None
    if inspect.isabstract(own):
        raise InputError(f"{own.__name__} must define choose")
    return PlayerAgent(kind, own.__name__)  # type: ignore[arg-type]
