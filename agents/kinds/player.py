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

INTEGER_TYPES = (int, np.integer, np.bool_)


class Player(ABC):
    """A subclass writes `choose`. It is made anew for each seat of each game, so it may remember anything.

    :param seat: the seat that it plays
    :param spec: the table: its `game`, `players`, `rules` and the names of its `moves`
    :param rng: its own generator, which the seed, the game and the seat decide
    """

    def __init__(self, seat: int, spec: Spec, rng: np.random.Generator) -> None:
        #: The seat that it plays, numbered in playing order from 0.
        self.seat = seat
        #: The table.
        self.spec = spec
        self.rng = rng

    _new_rng: Callable[[], np.random.Generator]

    @functools.cached_property
    def rng(self) -> np.random.Generator:
        """Its own generator. It costs as much as a decision, so without an `__init__` it is made on use."""
        return self._new_rng()

    @abstractmethod
    def choose(self, view: Json, events: list[Json]) -> int:
        """One of `view["legal"]`. It is called only where there is a choice.

        :param view: what this seat knows now
        :param events: what this seat has seen since its last call, or since the game began
        """


class PlayerAgent(Agent):
    """A `Player` class as an agent. It turns the player's faults into messages that name it."""

    slots_read = 0
    reads_events = True
    advice_without_probabilities = "it is a Player, which is given views and events, as by move or evaluate"

    def __init__(self, make: Callable[[int, Spec, np.random.Generator], Player], name: str) -> None:
        self.make = make
        self.name = name

    def answer(self, seats: Seats, rows: Integers, observations: Floats, masks: Masks) -> Floats:
        actions = []
        for row, view, events in zip(
            rows.tolist(), seats.views(rows, masks), seats.events(rows), strict=True
        ):
            players = seats.objects(row)
            if row not in players:
                players[row] = self._new_player(seats, row)
            actions.append(self._choice(players[row], view, events))
        return certain(actions, masks)

    @property
    def identity(self) -> str:
        return re.sub(r" at 0x\w+", "", repr(self.make))  # with the arguments of a partial

    def why_not_exact(self, spec: Spec) -> str | None:
        return f"{self.name} is a Player, which may remember, and gives no probabilities"

    def _new_player(self, seats: Seats, row: int) -> Player:
        seat = row & SEAT_MASK
        spec = seats.spec(row)
        new_rng = seats.rng_factory(row)
        try:
            if getattr(self.make, "__init__", None) is not Player.__init__:
                return self.make(seat, spec, new_rng())
            # What `Player.__init__` does, but for making a generator that may never be used.
            player: Player = object.__new__(self.make)  # type: ignore[arg-type]
            player.seat = seat
            player.spec = spec
            player._new_rng = new_rng
            return player
        except Exception as error:
            raise self._failure(error, seat, "when made from (seat, spec, rng)") from error

    def _choice(self, player: Player, view: Json, events: list[Json]) -> int:
        seat = view["seat"]  # read first, since the player may change its view
        legal = view["legal"].copy()
        try:
            action: object = player.choose(view, events)
        except Exception as error:
            raise self._failure(error, seat, "in choose") from error
        if isinstance(action, INTEGER_TYPES) and action in legal:
            return int(action)
        raise InputError(
            f"{self.name}, in seat {seat}, returned {brief(action)}; the legal moves were {legal}"
        )

    def _failure(self, error: Exception, seat: int, when: str) -> InputError:
        frames = traceback.extract_tb(error.__traceback__)[1:]
        where = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
        problem = one_line(f"{type(error).__name__}: {error}")
        return InputError(f"{self.name}, in seat {seat}, raised {problem} {when}{where}")


def player_agent(candidate: Any) -> PlayerAgent | None:
    """The agent for a `Player` class, or for a `functools.partial` of one. None for anything else."""
    if isinstance(candidate, Player):
        raise InputError(
            f"give the class {type(candidate).__name__}, not an object: one is made for each seat and game"
        )
    player_class = candidate.func if isinstance(candidate, functools.partial) else candidate
    if not (isinstance(player_class, type) and issubclass(player_class, Player)):
        return None
    if inspect.isabstract(player_class):
        raise InputError(f"{player_class.__name__} must define choose")
    return PlayerAgent(candidate, player_class.__name__)
