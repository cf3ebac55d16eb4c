"""One table played move by move, with its journal. The single-game interfaces are thin layers over this."""

import functools
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from trevite.common.errors import InputError, brief, whole_number
from trevite.common.types import Flags, Floats, Integers, Json, Masks, Records
from trevite.common.validation import parse
from trevite.envs.actions import ActionCheck
from trevite.envs.engine.chance import checked_seed
from trevite.envs.engine.game import Observed
from trevite.envs.engine.kernels import JOURNAL_FULL, SETTLED
from trevite.envs.engine.table import SEATS, Table, declared_fields, first_table
from trevite.envs.journal import Journal
from trevite.envs.spec import MASK, OBSERVATION, Spec
from trevite.envs.views import Position, read_view, write_view

CONFORMANCE_PROBE = {"options": 1}  # what PettingZoo's own tests pass to `reset`
MAX_STATE_FLOAT = 1e6
NOT_STATE = ("rng", "leavers", "max_steps", "slots", "stacked")


class LiveTable:
    """One game at a time, with its events.

    `origin` and `history` say how the game began and what was played, which is all that a replay needs.

    :param strict: raise on a masked action, instead of playing the game's fallback
    """

    def __init__(self, spec: Spec, strict: bool = False) -> None:
        self.spec = spec
        self.check = ActionCheck(spec, strict)
        self.seed: int | None = None
        self.game_index = 0
        self.seeds = np.zeros(1, np.uint64)  # the same two, for a seating
        self.game_indices = np.zeros(1, np.int64)
        self.turn = 0  # the seat to move, in a game of turns
        self.over = False
        self.rewards = np.zeros(spec.players, np.float32)  # of the last step, as is `terminated`
        self.terminated = np.zeros(spec.players, np.bool_)
        self.actions = np.zeros(spec.movers, np.int64)  # fill this, then call `step`
        self.origin: Json = {}
        self.history = bytearray()  # `movers` actions for each step
        self._size = spec.size
        self._choices = len(spec.moves)
        self.sure_actions = self.check.sure
        self.journal = Journal()

    def __getstate__(self) -> dict[str, Any]:
        """Without the blank table, whose data type would take most of the time of a copy."""
        return {name: value for name, value in vars(self).items() if name != "_blank"}

    @classmethod
    def from_view(
        cls,
        view: object,
        seed: int | None,
        slots: int | None = None,
        strict: bool = False,
        observation: Observed = "summary",
    ) -> Self:
        """A table in the position of `view`. Its hidden cards are those of table 0 of a batch with `seed`."""
        position = read_view(view, slots=slots, journal=True)
        seed = checked_seed(seed)
        spec = position.spec
        spec.deal_hidden(position.records, [position.view.seat], seed)
        live = cls(Spec.of(spec.game.id, spec.players, spec.options, slots, observation), strict)
        return live.resume(position, seed)

    def resume(self, position: Position, seed: int, **origin: object) -> Self:
        """Go on from a position that has a journal, and whose hidden cards have been dealt from `seed`."""
        self.seed = seed
        records = position.records
        records["heard"] = records["noted"]
        records["kept"] = True
        self._adopt(records, {"view": position.view.model_dump(mode="json", exclude_none=True), **origin})
        self.turn = int(self.table.turn)
        self.over = position.view.over
        return self

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None, game: int = 0) -> Self:
        """Deal game `game` of `seed`, or without a seed the next game. A refused set-up changes nothing."""
        if seed is None and self.seed is not None:
            seed = self.seed
            game = self.game_index + 1
        seed = checked_seed(seed)
        blank_bytes, record_type = self._blank
        records = np.frombuffer(bytearray(blank_bytes), record_type)
        self.spec.kernels.prepare(records, np.uint64(seed), game)
        origin: Json = {}
        if options is not None and (asked := _without_probe(options)):
            setup = parse(self.spec.game.setup, asked, ("options",))
            self.spec.game.set_up(first_table(records), setup)
            origin["options"] = setup.model_dump(mode="json", exclude_defaults=True)
        self.turn = int(self.spec.kernels.begin(records))
        self.over = False
        self.seed = seed
        self.game_index = game
        self._adopt(records, origin)
        return self

    @functools.cached_property
    def _blank(self) -> tuple[bytes, np.dtype[np.void]]:
        records = self.spec.blank(journal=True)
        records["kept"] = True
        return records.tobytes(), records.dtype

    def _adopt(self, records: Records, origin: Json) -> None:
        """Make `records` the game in progress, with no history yet."""
        self.records = records
        self.origin = origin
        self.seeds = np.array([self.seed], np.uint64)
        self.game_indices = np.array([self.game_index])
        self.history = bytearray()
        self.journal = Journal()
        self.rewards.fill(0)
        self.terminated.fill(False)

    @functools.cached_property
    def records(self) -> Records:
        """The table, as the kernels take it. A new game assigns it."""
        raise InputError("call reset() first")

    @property
    def table(self) -> Table:
        """The whole table, hidden cards included. Never keep it: a copy of `self` has its own."""
        return first_table(self.records)

    def playing(self) -> list[int]:
        """The seats still in the game."""
        seats: list[int] = self.records["playing"][0].nonzero()[0].tolist()
        return seats

    def unpaid(self) -> list[int]:
        """Those, and any that the first deal has put out, since it is the first step that pays them."""
        seats = self.playing()
        if leavers := int(self.records["leavers"][0]):
            return [seat for seat in range(self.spec.players) if seat in seats or leavers >> seat & 1]
        return seats

    def checked_action(self, seat: int, action: Any, waiting: bool = False) -> tuple[int, Json]:
        """The action that will be played for `action`, and an info that tells of any replacement.

        A `waiting` seat, which an interface asks although it is not to move, may only give 0.
        """
        asked = self.check.one(action)
        if self.sure_actions and not waiting:
            return asked, {}
        played = 0 if waiting else int(self.spec.kernels.allowed(self.records, seat, asked))
        if played == asked:
            return played, {}
        self.check.masked(f"action {asked} is not legal for player_{seat} now")
        return played, {"illegal_action": asked, "replaced_by": played}

    def step(self) -> bool:
        """Play `actions`. Returns whether anyone was paid, in `rewards`."""
        if self.over:
            raise InputError("the game is over: call reset()")
        actions = self.actions
        outcome = self.spec.advance_one(self.records, actions, self.rewards, self.terminated)
        return self.stepped(outcome, actions)

    def stepped(self, outcome: int, actions: Integers | memoryview) -> bool:
        """The rest of `step`, once a kernel has played the `actions` of one step or more."""
        self.history.extend(actions.tolist())
        self.turn = outcome % SETTLED
        if outcome < SETTLED:
            return False
        if outcome & JOURNAL_FULL:
            self.journal.take_from(self.records, 0)
        if outcome & SETTLED:
            self.over = bool(self.records["over"][0])
            return True
        return False

    def advance(self, actions: Integers, chosen: Flags | None = None, restart: bool = False) -> None:
        """`step`, as a `Seating` asks it of any tables. This one never restarts."""
        self.actions[:] = actions[0]
        self.step()

    def spec_at(self, table: int) -> Spec:
        """The spec, as a `Seating` asks it of any tables."""
        return self.spec

    def observe(self, seat: int) -> tuple[Floats, Masks]:
        """New arrays with the seat's observation, and its mask, which is zeros unless it is to move."""
        observation = np.empty(self._size, OBSERVATION)
        mask = np.empty(self._choices, MASK)
        self.spec.observe_one(self.records, seat, observation, mask)
        return observation, mask

    def view(self, seat: int, turn: int | None = None) -> Json:
        """What `seat` knows now, as JSON.

        :param turn: the seat that an interface is waiting for, where it takes simultaneous moves one by one
        """
        _, mask = self.observe(seat)
        if turn not in (None, seat):
            mask.fill(0)
        return write_view(self.spec, self.records, seat, mask, turn)

    def events(self, seat: int | None, since: int = 0) -> list[Json]:
        """What `seat` has seen happen, from its event number `since` on. For None, everything."""
        since = whole_number("since", since, 0, 1 << 62)
        return [event.copy() for event in self._seen_by(seat)[since:]]

    def last_events(self, seat: int | None, count: int) -> list[Json]:
        """The last `count` of `events`, at a cost that does not grow with the game."""
        return [event.copy() for event in self._seen_by(seat)[-count:]]

    def _seen_by(self, seat: int | None) -> list[Json]:
        self.journal.take_from(self.records, 0)
        return self.journal.seen_by(seat, self.spec.game.events)

    def state(self) -> Floats:
        """Every field of the table, hidden or not, in the order of its declaration."""
        record = self.records[0]
        return np.concatenate(
            [np.ravel(record[name][entries]) for name, entries in _state_fields(self.spec)], dtype=np.float32
        )

    def state_bounds(self) -> tuple[Floats, Floats]:
        """The lowest and the highest value of each number in `state`."""
        record = self.spec.blank(journal=True)[0]
        bounds: list[tuple[float, float]] = []
        for name, entries in _state_fields(self.spec):
            values = np.ravel(record[name][entries])
            bounds += [_bounds_of(values.dtype)] * len(values)
        low, high = np.array(bounds, np.float32).T
        return low, high


def _bounds_of(dtype: np.dtype[Any]) -> tuple[float, float]:
    if dtype.kind == "f":
        return -MAX_STATE_FLOAT, MAX_STATE_FLOAT
    return 0, 1 if dtype.kind == "b" else np.iinfo(dtype).max


def _without_probe(options: Mapping[str, Any]) -> Json:
    """A reset's options, less the made-up key that PettingZoo's tests send."""
    if not isinstance(options, Mapping):
        raise InputError(f"options must be a dict, not {brief(options)}")
    return {
        key: value
        for key, value in options.items()
        if not (type(value) is int and CONFORMANCE_PROBE.get(key) == value)
    }


@functools.lru_cache(maxsize=64)
def _state_fields(spec: Spec) -> list[tuple[str, tuple[slice, ...]]]:
    """For each field of the state, the part that belongs to seats at this table."""
    return [
        (name, tuple(slice(spec.players if length == SEATS else None) for length in shape))
        for name, (_, *shape) in declared_fields(spec.game.table).items()
        if name not in NOT_STATE
    ]
