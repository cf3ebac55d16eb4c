"""Many tables stepped in one compiled call, with no check of the actions. All batched play runs on this."""

import contextlib
import copy
import os
import threading
from collections.abc import Sequence
from typing import Any, Self

import numba
import numpy as np

from trevite.common.compute.threads import MAX_THREADS
from trevite.common.errors import FieldError, whole_number
from trevite.common.types import Flags, Integers, Json
from trevite.envs.engine.chance import checked_seed
from trevite.envs.engine.sharing import counters
from trevite.envs.engine.table import copy_fields
from trevite.envs.spec import Spec
from trevite.envs.views import Position, write_view

MAX_TABLES = 1 << 22
MAX_BYTES = 4 << 30
ENDLESS = 1 << 62

# Numba's threads serve one batch at a time. Any other steps on its own thread, and plays the same games.
_threads_free = threading.Lock()


def _after_fork() -> None:
    """OpenMP's threads do not survive a fork, and using them would end the child."""
    with contextlib.suppress(ValueError):  # no thread has been started
        numba.threading_layer()
        _threads_free.acquire(blocking=False)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


class Tables:
    """Table `i` plays games `i`, `i + count`, ... of the seed. Tables take their sizes from `specs` in turn.

    :param games: deal no game from this one on
    :param shown: after each step, write the movers' `seats`, `observations` and `masks`
    :param journal: note the events, as `Player`s need. Raw observations always do
    :param bytes_each: what the caller will keep for each table, which counts towards the limit
    """

    def __init__(
        self,
        specs: Sequence[Spec],
        count: int,
        seed: int | None,
        threads: int = 1,
        games: int | None = None,
        *,
        shown: bool = False,
        journal: bool = False,
        bytes_each: int = 0,
    ) -> None:
        self.specs, journal = specs, journal or specs[0].observation == "raw"
        self.spec = spec = max(specs, key=lambda each: each.players)
        self.count = count = whole_number("tables", count, 1, MAX_TABLES)
        threads = min(whole_number("threads", threads, 1, MAX_THREADS), numba.config.NUMBA_NUM_THREADS)
        self._taken = counters(threads)  # a row for each thread
        self.games = ENDLESS if games is None else whole_number("games", games, 1, ENDLESS)
        bytes_each += spec.blank(journal=journal).nbytes + 5 * spec.players + 28
        bytes_each += shown * spec.movers * (4 * spec.size + len(spec.moves) + 8)
        if count * bytes_each > MAX_BYTES:
            raise FieldError(
                "tables", f"{count:,} would take {count * bytes_each >> 20:,} MB; the limit is 4,096 MB"
            )
        self.records = spec.blank(count, journal=journal)
        for place, each in enumerate(specs):
            if each is not spec:
                self.records[place :: len(specs)] = each.blank(room=spec.players, journal=journal)
        self.players = self.records["players"].astype(np.int64)
        self.everywhere = np.ones(count, np.bool_)
        self.observations = np.zeros((count * shown, spec.movers, spec.size), np.float32)
        self.masks = np.zeros((count * shown, spec.movers, len(spec.moves)), np.int8)
        self.seats = np.full((count * shown, spec.movers), -1, np.int64)
        self.rewards = np.zeros((count, spec.players), np.float32)
        self.terminated = np.zeros((count, spec.players), np.bool_)
        self.done = np.zeros(count, np.bool_)
        self.truncated = np.zeros(count, np.bool_)
        self.game_indices = np.zeros(count, np.int64)
        self.seeds = np.zeros(count, np.uint64)
        self.reseed(seed)._bundle()

    def _bundle(self) -> None:
        self._outcomes = self.rewards, self.terminated, self.done, self.truncated
        self._outputs = self.observations, self.masks, self.seats, *self._outcomes, self.game_indices

    def part(self, within: slice) -> Self:
        """Some of these tables, in the same memory. They begin at a multiple of the number of `specs`."""
        part = copy.copy(self)
        vars(part).update(
            {name: each[within] for name, each in vars(self).items() if isinstance(each, np.ndarray)}
        )
        part.count, part._taken = len(part.records), counters(1)
        part._bundle()
        return part

    def reseed(self, seed: int | None) -> Self:
        self.seeds[:], self.stride = checked_seed(seed), self.count  # from one game's number to the next
        return self

    def copy_games(self, other: "Tables") -> None:
        """Go on from where `other` stands. It has the same tables, with or without a journal."""
        copy_fields(other.records, self.records)
        self.seeds[:], self.game_indices[:], self.stride = other.seeds, other.game_indices, other.stride

    def begin_at(self, first_game: int) -> Self:
        """Reset, skipping the games before `first_game`."""
        for outcome in self._outcomes:
            outcome.fill(0)
        self.game_indices[:] = first_game + np.arange(self.count)
        self.deal(self.everywhere)
        return self

    def deal(self, chosen: Flags) -> None:
        """At the `chosen` tables, start the games of `game_indices`."""
        self.spec.kernels.start(self.records, *self.stepping(chosen, False))

    def resume(self, positions: Sequence[Position]) -> Self:
        """Share the tables out among `positions`, in equal runs, and draw each table's hidden cards."""
        copies = self.count // len(positions)
        originals, room = self.records[: len(positions)].copy(), positions[0].records.dtype
        copy_fields(np.frombuffer(b"".join(each.records.tobytes() for each in positions), room), originals)
        originals["slots"] = self.spec.slots
        as_bytes = self.records.view(np.uint8).reshape(len(positions), copies, -1)  # quicker than by field
        as_bytes[:] = originals.view(np.uint8).reshape(len(positions), 1, -1)
        self.spec.deal_hidden(self.records, [each.view.seat for each in positions], self.seeds[0])
        self.spec.kernels.resume(self.records, self._outputs)
        return self

    def next_game(self, chosen: Flags) -> None:
        """Drop the game at the `chosen` tables, finished or not, and deal their next."""
        self.game_indices[chosen] += self.stride
        self.deal(chosen)

    def advance(self, actions: Integers, chosen: Flags | None = None, restart: bool = True) -> None:
        """Play (tables, movers) actions at the `chosen` tables. Without `restart`, none is dealt anew."""
        plan, out = self.stepping(chosen, restart)
        if len(self._taken) == 1 or not _threads_free.acquire(blocking=False):
            self.spec.kernels.step(self.records, actions, plan, out)
            return
        try:
            self.spec.kernels.step_threaded(self.records, actions, plan, out, self._taken)
        finally:
            _threads_free.release()

    def stepping(self, chosen: Flags | None = None, restart: bool = True) -> tuple[Any, Any]:
        """The last two arguments of the kernel `step`, with which it does as `advance`."""
        chosen = self.everywhere if chosen is None else chosen
        return (self.seeds, self.stride, self.games, restart, chosen), self._outputs

    def spec_at(self, table: int) -> Spec:
        return self.specs[table % len(self.specs)]

    def view(self, table: int, seat: int) -> Json:
        spec, records = self.spec_at(table), self.records[table : table + 1].copy()  # `look` recounts
        return write_view(spec, records, seat, spec.look(records, np.array([seat]))[1][0])
