"""A view as a table of one, at which an agent is asked as at any other."""

import base64
import collections
from array import array
from collections.abc import Callable
from typing import Any

import numpy as np

from trevite.agents.seats import Seats
from trevite.common.types import Doubles, Floats, Integers, Json, Masks
from trevite.envs.engine.table import first_table
from trevite.envs.spec import Spec
from trevite.envs.views import Position

MAX_PASTS = 4096


class Past:
    """For an agent that reads events: those that it has yet to hear, and the objects that heard the rest.

    A running bot keeps it by its token, so that a move costs the same however long the game has lasted.
    """

    def __init__(self) -> None:
        self.events: list[Json] = []
        self.objects: dict[Any, Any] = {}
        self.rng = np.random.default_rng(0)  # the objects hold it, and each request sets its state

    @staticmethod
    def recall(token: str, packed: str, spec: Spec) -> "Past":
        """The one kept for `token`, or a new one with the `packed` events, which nobody has heard yet."""
        if (past := _running.pop(token, None)) is None:
            past, entries = Past(), array("q", b"".join(map(base64.b64decode, packed.split("."))))
            past.events += [spec.game.events.unpack(entry)[0].copy() for entry in entries]
        return past

    def keep(self, token: str) -> None:
        _running[token] = self
        if len(_running) > MAX_PASTS:
            _running.popitem(last=False)


_running = collections.OrderedDict[str, Past]()


def packed(events: list[Json], spec: Spec) -> str:
    """As text to append to a token."""
    entries = np.array([spec.game.events.write(event) for event in events], np.int16)
    return "." + base64.b64encode(entries.tobytes()).decode() if events else ""


class OneSeat(Seats):
    """:param rng: for an agent's draws as it starts, or None where a token has them"""

    def __init__(self, position: Position, rng: np.random.Generator | None) -> None:
        super().__init__(position)
        self.news: list[Json] = []  # since the seat's last decision
        self.recalled: list[list[int]] = []  # at that decision, as the game's `recollect` gave it
        self.recalls: list[list[int]] = []  # and now, once it has been observed
        self.past: Past
        self._position, self._rng = position, rng

    def observe(self, kind: str, slots: int | None, rows: Integers) -> tuple[Floats, Masks]:
        position = self._position.with_news(self.news) if kind == "raw" else self._position
        if recollect := position.spec.game.observer(kind).recollect:
            self.recalls = recollect(first_table(position.records), self.recalled, self.news)
        return position.observe(kind)

    def uniforms(self, stream: int, tables: Integers) -> Doubles:
        return np.full((1, 1), self._rng.random() if self._rng else 0.0)

    def listen(self, tables: Integers) -> None:
        """The requests bring the events."""

    def events(self, rows: Integers) -> list[list[Json]]:
        unheard, self.past.events = self.past.events, []
        return [unheard]

    def spec(self, row: int) -> Spec:
        return self._position.spec

    def views(self, rows: Integers, masks: Masks) -> list[Json]:
        return [self._position.written()]

    def objects(self, row: int) -> dict[Any, Any]:
        return self.past.objects

    def rng_factory(self, row: int) -> Callable[[], np.random.Generator]:
        return lambda: self.past.rng
