"""A view as a table of one, at which an agent is asked as at any other."""

import base64
import collections
from array import array
from collections.abc import Callable, Hashable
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
        self.objects: dict[Hashable, Any] = {}
        self.rng = np.random.default_rng(0)  # the objects hold it, and each request sets its state

    @staticmethod
    def recall(token: str, packed_events: str, spec: Spec) -> "Past":
        """The one kept for `token`, or else a new one that has yet to hear all the `packed_events`."""
        past = _running.pop(token, None)
        if past is None:
            past = Past()
            entries = array("q", b"".join(map(base64.b64decode, packed_events.split("."))))
            for entry in entries:
                event, _ = spec.game.events.unpack(entry)
                past.events.append(event.copy())
        return past

    def keep(self, token: str) -> None:
        """Have it ready for the request that brings `token`. The oldest make way."""
        _running[token] = self
        if len(_running) > MAX_PASTS:
            _running.popitem(last=False)


_running = collections.OrderedDict[str, Past]()


def pack_events(events: list[Json], spec: Spec) -> str:
    """As text to append to a token."""
    if not events:
        return ""
    entries = np.array([spec.game.events.write(event) for event in events], np.int16)
    return "." + base64.b64encode(entries.tobytes()).decode()


class OneSeat(Seats):
    """The seat of a request. What `Seats` takes from a game in progress comes here from the request.

    :param rng: for an agent's draws as it starts, or None where a token has them
    """

    def __init__(self, position: Position, rng: np.random.Generator | None) -> None:
        super().__init__(position)
        self.position = position
        self.news: list[Json] = []  # the events since the seat's last decision
        self.recalled_before: list[list[int]] = []  # at that decision, as the game's `recollect` gave it
        self.recalled_now: list[list[int]] = []  # once the seat has been observed
        self.past: Past
        self._rng = rng

    def observe(self, kind: str, slots: int | None, rows: Integers) -> tuple[Floats, Masks]:
        position = self.position.with_news(self.news) if kind == "raw" else self.position
        if recollect := position.spec.game.observer(kind).recollect:
            self.recalled_now = recollect(first_table(position.records), self.recalled_before, self.news)
        return position.observe(kind)

    def uniforms(self, stream: int, tables: Integers) -> Doubles:
        return np.full((1, 1), self._rng.random() if self._rng else 0.0)

    def rng_factory(self, row: int) -> Callable[[], np.random.Generator]:
        return lambda: self.past.rng

    def listen(self, tables: Integers) -> None:
        """The requests bring the events."""

    def events(self, rows: Integers) -> list[list[Json]]:
        unheard = self.past.events
        self.past.events = []
        return [unheard]

    def spec(self, row: int) -> Spec:
        return self.position.spec

    def views(self, rows: Integers, masks: Masks) -> list[Json]:
        return [self.position.written()]

    def objects(self, row: int) -> dict[Hashable, Any]:
        return self.past.objects
