"""Many tables stepped in one compiled call, with no check of the actions. All batched play runs on this."""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Self

import numba
import numpy as np

from trevite.common.compute.jit import needs_compiling, specialised
from trevite.common.compute.sharing import CALLER, CHUNK, SharedLoop, new_board
from trevite.common.compute.threads import MAX_THREADS, default_threads
from trevite.common.errors import FieldError, InputError, whole_number
from trevite.common.types import Flags, Integers, Json
from trevite.envs.engine.chance import checked_seed
from trevite.envs.engine.kernels import NO_SEAT, PostedStep, Schedule, StepOutputs
from trevite.envs.engine.table import copy_fields
from trevite.envs.engine.trials import first_stale_field
from trevite.envs.spec import Spec
from trevite.envs.views import Position, write_view

MAX_TABLES = 1 << 22
MAX_BYTES = 4 << 30
ENDLESS = 1 << 62
NO_ACTIONS = np.zeros((0, 1), np.int64)


class Tables:
    """Table `i` plays games `i`, `i + count`, ... of the seed. Tables take their sizes from `specs` in turn.

    The arrays are those of `StepOutputs`. Each step writes into them, and none is ever replaced.

    :param threads: share each step among up to so many. It never changes the games
    :param games: deal no game from this number on
    :param shown: after each step, write the movers' `seats`, `observations` and `masks`
    :param journal: note the events, as `Player`s need. Raw observations always do
    :param extra_bytes_per_table: what the caller will keep, which counts towards the limit on memory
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
        extra_bytes_per_table: int = 0,
    ) -> None:
        journal = journal or specs[0].observation == "raw"
        spec = max(specs, key=lambda candidate: candidate.players)
        count = whole_number("tables", count, 1, MAX_TABLES)
        threads = whole_number("threads", threads, 1, MAX_THREADS)
        self.games = ENDLESS if games is None else whole_number("games", games, 1, ENDLESS)
        _check_memory(count, extra_bytes_per_table + _bytes_a_table(spec, shown, journal))
        if spec.game.repurposed_fields:
            _check_games_are_independent(spec)
        self.specs = specs
        self.spec = spec  # the largest
        self.count = count

        self.records = spec.blank(count, journal=journal)
        for first_table, smaller in enumerate(specs):
            if smaller is not spec:
                self.records[first_table :: len(specs)] = smaller.blank(seats=spec.players, journal=journal)
        self.players = self.records["players"].astype(np.int64)
        self.everywhere = np.ones(count, np.bool_)
        self.seeds = np.zeros(count, np.uint64)
        self.reseed(seed)

        shown_tables = count if shown else 0
        self.observations = np.zeros((shown_tables, spec.movers, spec.size), np.float32)
        self.masks = np.zeros((shown_tables, spec.movers, len(spec.moves)), np.int8)
        self.seats = np.full((shown_tables, spec.movers), NO_SEAT, np.int64)
        self.rewards = np.zeros((count, spec.players), np.float32)
        self.terminated = np.zeros((count, spec.players), np.bool_)
        self.done = np.zeros(count, np.bool_)
        self.truncated = np.zeros(count, np.bool_)
        self.game_indices = np.zeros(count, np.int64)
        self._outputs = self._bundle_outputs()

        threads = _useful_threads(threads, count)
        self._shared_loop = SharedLoop(threads) if threads > 1 else None

    def _bundle_outputs(self) -> StepOutputs:
        shown = len(self.seats) > 0
        return StepOutputs(
            observations=self.observations if shown else None,
            masks=self.masks if shown else None,
            seats=self.seats if shown else None,
            rewards=self.rewards,
            terminated=self.terminated,
            done=self.done,
            truncated=self.truncated,
            game_indices=self.game_indices,
        )

    @functools.cached_property
    def _posted(self) -> PostedStep:
        return PostedStep(
            actions=np.zeros((self.count, self.spec.movers), np.int64),
            chosen=np.zeros(self.count, np.bool_),
            stride=np.zeros(1, np.int64),
            games=np.zeros(1, np.int64),
            restart=np.zeros(1, np.bool_),
        )

    @functools.cached_property
    def _step(self) -> Callable[..., None]:
        return specialised(self.spec.kernels.step, self.records, NO_ACTIONS, *self.stepping())

    @functools.cached_property
    def _step_shared(self) -> Callable[..., None]:
        examples = (self.records, NO_ACTIONS, *self.stepping(), self._posted, CALLER, new_board(1))
        return specialised(self.spec.kernels.step_shared, *examples)

    @property
    def needs_compiling(self) -> bool:
        """Whether the first deal will have to compile the game."""
        return needs_compiling(self.spec.kernels.step, self.records, NO_ACTIONS, *self.stepping())

    def __getstate__(self) -> dict[str, object]:
        """Without the machine code."""
        return {name: value for name, value in vars(self).items() if name not in ("_step", "_step_shared")}

    def part(self, within: slice) -> Self:
        """Some of these tables, in the same memory. They begin at a multiple of the number of `specs`."""
        part = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                setattr(part, name, value[within])
        part.count = len(part.records)
        part._outputs = part._bundle_outputs()
        part._shared_loop = None
        return part

    def reseed(self, seed: int | None) -> Self:
        """Take the games that are dealt from now on from `seed`."""
        self.seeds[:] = checked_seed(seed)
        self.stride = self.count  # from the number of a table's game to that of its next
        return self

    def copy_games(self, other: "Tables") -> None:
        """Go on from where `other` stands. It has the same tables, with or without a journal."""
        copy_fields(other.records, self.records)
        self.seeds[:] = other.seeds
        self.game_indices[:] = other.game_indices
        self.stride = other.stride

    def begin_at(self, first_game: int) -> Self:
        """Reset, skipping the games before `first_game`."""
        for outcome in (self.rewards, self.terminated, self.done, self.truncated):
            outcome.fill(0)
        self.game_indices[:] = first_game + np.arange(self.count)
        self.deal(self.everywhere)
        return self

    def deal(self, chosen: Flags) -> None:
        """At the `chosen` tables, start the games of `game_indices`."""
        self._step(self.records, NO_ACTIONS, *self.stepping(chosen, restart=False))

    def resume(self, positions: Sequence[Position]) -> Self:
        """Share the tables out among `positions`, in equal runs, and draw each table's hidden cards."""
        packed = b"".join(position.records.tobytes() for position in positions)
        originals = self.records[: len(positions)].copy()
        copy_fields(np.frombuffer(packed, positions[0].records.dtype), originals)
        originals["slots"] = self.spec.slots
        # Copying records as bytes is many times quicker than field by field.
        runs = self.records.view(np.uint8).reshape(len(positions), self.count // len(positions), -1)
        runs[:] = originals.view(np.uint8).reshape(len(positions), 1, -1)
        self.spec.deal_hidden(self.records, [position.view.seat for position in positions], self.seeds[0])
        self.show()
        return self

    def show(self) -> None:
        """Begin play at tables that were dealt elsewhere, and write what their movers observe."""
        self.spec.kernels.resume(self.records, self._outputs)

    def next_game(self, chosen: Flags) -> None:
        """Drop the game at the `chosen` tables, finished or not, and deal their next."""
        self.game_indices[chosen] += self.stride
        self.deal(chosen)

    def advance(self, actions: Integers, chosen: Flags | None = None, restart: bool = True) -> None:
        """Play (tables, movers) actions at the `chosen` tables. Without `restart`, none is dealt anew."""
        actions = np.ascontiguousarray(actions, np.int64)
        if actions.ndim != 2:  # the specialised kernels check nothing
            raise ValueError(f"actions must have the shape (tables, movers), not {actions.shape}")
        schedule, outputs = self.stepping(chosen, restart)
        if self._shared_loop is None:
            self._step(self.records, actions, schedule, outputs)
        else:
            arguments = (self.records, actions, schedule, outputs, self._posted)
            self._shared_loop.run(functools.partial(self._step_shared, *arguments))

    def stepping(self, chosen: Flags | None = None, restart: bool = True) -> tuple[Schedule, StepOutputs]:
        """The last two arguments of the kernel `step`, with which it does as `advance`."""
        chosen = self.everywhere if chosen is None else np.ascontiguousarray(chosen, np.bool_)
        return Schedule(self.seeds, self.stride, self.games, restart, chosen), self._outputs

    def spec_at(self, table: int) -> Spec:
        """The spec of one of the tables."""
        return self.specs[table % len(self.specs)]

    def view(self, table: int, seat: int) -> Json:
        """What `seat` at `table` knows now, as JSON."""
        spec = self.spec_at(table)
        records = self.records[table : table + 1].copy()  # since `look` writes to them
        _, masks = spec.look(records, np.array([seat]))
        return write_view(spec, records, seat, masks[0])


def _bytes_a_table(spec: Spec, shown: bool, journal: bool) -> int:
    """The memory of one table's record and outputs."""
    by_seat = 5 * spec.players  # a reward and a flag each
    by_table = 28  # its size, seed and game number, and its flags
    by_mover = spec.movers * (4 * spec.size + len(spec.moves) + 8) if shown else 0
    return spec.blank(journal=journal).nbytes + by_seat + by_table + by_mover


@functools.lru_cache(maxsize=256)
def _check_games_are_independent(spec: Spec) -> None:
    """Each table deals game after game in one record, so a house rule's memory must not outlive a game."""
    if field := first_stale_field(spec.game, len(spec.moves), spec.blank(journal=True)):
        raise InputError(
            f"a house rule of {spec.game.title} changes `table.{field}`, and the next game would inherit it: "
            "replace `prepare` too, and reset it there"
        )


def _check_memory(count: int, bytes_a_table: int) -> None:
    if count * bytes_a_table > MAX_BYTES:
        megabytes = count * bytes_a_table >> 20
        raise FieldError(
            "tables", f"{count:,} would take {megabytes:,} MB; the limit is {MAX_BYTES >> 20:,} MB"
        )


def _useful_threads(threads: int, tables: int) -> int:
    """No more than there are cores, or chunks of tables. Interpreted rules have no atomic counters."""
    if threads == 1 or numba.config.DISABLE_JIT:
        return 1
    return min(threads, default_threads(), -(-tables // CHUNK))
