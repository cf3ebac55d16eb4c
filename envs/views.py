"""Views: from a table to what one seat knows as JSON, and from there back to a table."""

import functools
import itertools
import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from trevite.common.errors import FieldError, InputError, brief, in_field
from trevite.common.types import Floats, Integers, Json, Masks, Records
from trevite.common.validation import parse
from trevite.envs.engine.bytecode import names_used
from trevite.envs.engine.cards import CODES, card_names
from trevite.envs.engine.game import Game, View, check_seat
from trevite.envs.engine.table import Table, copy_fields
from trevite.envs.engine.trials import random_positions
from trevite.envs.registry import find
from trevite.envs.spec import Spec

PLAIN = {int, float, bool, str}
SEAT_KEYS = {"seat", "dealer", "to"}  # of events
TRIAL_DEALS = (1, 32, 1024)  # of a view's hidden cards, until one gives a field its true value


class _Fields:
    """`first_table` for a record that is used once. NumPy's own attributes cost several times as much."""

    def __init__(self, records: Records) -> None:
        object.__setattr__(self, "record", records[0])

    def __getattribute__(self, name: str) -> Any:
        return object.__getattribute__(self, "record")[name]

    def __setattr__(self, name: str, value: Any) -> None:
        object.__getattribute__(self, "record")[name] = value


@functools.cache
def _fields_read(game: Game) -> dict[str, None]:
    """The fields that the game's `write_view` has read so far, as an ordered set."""
    return {}


@functools.cache
def _row_type(game: Game, fields: tuple[str, ...], prefetched: tuple[str, ...]) -> type:
    """A tuple that reads as a table, far quicker than a record does.

    It holds the values of the `prefetched` fields, then the records, then the table's index among them. Any
    other field is looked up in the records, and is prefetched from the next call on.
    """

    def look_up(name: str, row: tuple[Any, ...]) -> object:
        *_, records, index = row
        _fields_read(game)[name] = None
        value = records[name][index]
        return value if value.ndim else value.item()

    members: dict[str, object] = {"__slots__": ()}
    members |= {name: property(functools.partial(look_up, name)) for name in fields}
    members |= {name: property(operator.itemgetter(index)) for index, name in enumerate(prefetched)}
    return type("Row", (tuple,), members)


def _quick_tables(game: Game, records: Records, tables: slice | Integers) -> Iterator[Table]:
    """The chosen `tables`, for reading alone. Their fields are fetched a column at a time."""
    prefetched = tuple(_fields_read(game))
    columns = [records[name][tables] for name in prefetched]
    values = [column.tolist() if column.ndim == 1 else column for column in columns]
    indices = np.arange(len(records))[tables].tolist()
    row_type = _row_type(game, records.dtype.names, prefetched)
    return map(row_type, zip(*values, itertools.repeat(records), indices))


def write_views(
    specs: Sequence[Spec], records: Records, tables: slice | Integers, seats: Sequence[int], masks: Masks
) -> Iterator[Json]:
    """A view for each of `seats`, from the spec, the table and the mask at the same index.

    :param tables: which of `records` those are
    """
    game = specs[0].game
    actions = range(masks.shape[1])
    rows = zip(specs, seats, masks.tolist(), _quick_tables(game, records, tables), strict=True)
    for spec, seat, mask, table in rows:
        over = table.over
        turn = seat if game.simultaneous else table.turn
        view = {
            "game": game.name,
            "version": game.version,
            "rules": spec.rules_in_views(),
            "seat": seat,
            "turn": None if over else turn,
            "over": over,
            "legal": [*itertools.compress(actions, mask)],
            **game.write_view(table, seat),
        }
        if game.reads_steps:
            view["steps"] = table.steps
        yield view


def write_view(spec: Spec, records: Records, seat: int, mask: Masks, turn: int | None = None) -> Json:
    """The view of `seat` at the first of `records`.

    :param turn: the seat that an interface is waiting for, where it takes simultaneous moves one by one
    """
    view = next(write_views([spec], records, slice(1), [seat], mask[None]))
    return view if turn is None or view["over"] else view | {"turn": turn}


@dataclass(frozen=True)
class Position:
    """A checked view, and a table that holds what the view says and no hidden card."""

    spec: Spec
    view: View
    records: Records

    def observe(self, kind: str = "summary") -> tuple[Floats, Masks]:
        """The seat's observation and mask, each as a batch of one. A raw one needs `with_news`."""
        spec = self.spec.observed(kind)
        seat = self.view.seat
        if self.view.over or not spec.game.replaced:
            return spec.look(self.records, np.array([seat]))
        if _observes_repurposed_fields(spec.game):
            refuse_if_views_forget(self.spec)
        # Only the house rules themselves can tell what the view means, such as whose swap took which card.
        records = self.records.copy()
        self.spec.deal_hidden(records, [seat], 0)
        observations, masks = spec.gather(records, np.array([seat]))
        moves = records["playing"][0, seat] if spec.game.simultaneous else records["turn"][0] == seat
        return observations, masks * bool(moves)

    def written(self) -> Json:
        """The view with every key, as the engine writes it."""
        return write_view(self.spec, self.records, self.view.seat, self.observe()[1][0])

    def checked_events(self, events: object, field: str = "events") -> list[Json]:
        """`events`, refused with the blame on `field` unless each could happen at this table."""
        if not isinstance(events, list | tuple):
            raise FieldError(field, f"must be a list, not {brief(events)}")
        deck = set(card_names(self.records["deck"][0, : self.records["cards"][0]])) if events else set()
        for index, event in enumerate(events):
            with in_field(field, index, nested=True):
                self.spec.game.events.write(event)
                for key in event.keys() & SEAT_KEYS:
                    check_seat(key, event[key] or 0, self.spec.players)
                if event.get("card") in CODES and event["card"] not in deck:
                    raise FieldError("card", f"{event['card']} is not in this game's deck")
        return list(events)

    def with_news(self, events: list[Json]) -> "Position":
        """This position, ready for a raw observation, given the events since the seat's last decision."""
        game = self.spec.game
        records = self.spec.blank(journal=True)
        copy_fields(self.records, records)
        raw = game.observer("raw")
        news = np.zeros(records["news"].shape[2], np.int64)
        for entry in map(game.events.write, events):
            if raw.witness and not game.events.kinds[entry[0]].private:
                raw.witness(news, *entry)
        records["news"][0, self.view.seat] = news.clip(0, 255)
        return Position(self.spec, self.view, records)

    def name_move(self, action: int) -> str:
        """The action's name in this position."""
        name = self.spec.game.name_move
        return name(_Fields(self.records), action) if name else self.spec.moves[action]


def read_view(
    data: object, usual: Spec | None = None, slots: int | None = None, journal: bool = False
) -> Position:
    """Check a view. One that gives no rules has those of `usual`, if that is the same game."""
    if not isinstance(data, Mapping):
        raise InputError(f"a view must be a JSON object, not {brief(data)}")
    if "game" not in data:
        raise FieldError("game", "is required")
    game = _game_of(data, usual)
    view = parse(game.view, data)
    if view.players > game.most_players:
        raise FieldError(
            view.by_seat(), f"{game.title} seats at most {game.most_players}, not {view.players}"
        )
    rules = view.rules
    if rules is None and usual is not None and usual.game is game:
        rules = usual.changed_rules
    options = rules or {}
    is_hashable = PLAIN.issuperset(map(type, options.values())) and (slots is None or type(slots) is int)
    prepare = _prepared if is_hashable else _prepared.__wrapped__
    spec, prepared = prepare(game, view.players, slots, journal, **options)

    turn = view.seat if view.turn is None else view.turn
    check_seat("seat", view.seat, spec.players)
    check_seat("turn", turn, spec.players)
    records = np.frombuffer(bytearray(prepared.tobytes()), prepared.dtype)
    table = _Fields(records)
    table.turn = turn
    table.over = view.over
    table.steps = _steps_of(view, spec)
    game.restore(table, view)
    return Position(spec, view, records)


def refuse_if_views_forget(spec: Spec) -> None:
    """Refuse a variant that keeps a memory in a field which neither a view nor its hidden cards give back."""
    if spec.game.repurposed_fields and (field := _first_forgotten_field(spec.observed("summary"))):
        raise InputError(
            f"a view of {spec.game.title} does not tell `table.{field}`, which a house rule depends on, so "
            "no position can be made from it. Write a game of your own, whose view has that field"
        )


@functools.cache
def _observes_repurposed_fields(game: Game) -> bool:
    return bool(game.repurposed_fields & names_used(game.allowed, game.observe))


@functools.lru_cache(maxsize=256)
def _first_forgotten_field(spec: Spec) -> str | None:
    """In seeded random games, each position is made again from the view of the seat to move."""
    no_mask = np.zeros(len(spec.moves), np.int8)
    for records in random_positions(spec.game, len(spec.moves), spec.blank(journal=True)):
        seat = int(records["playing"][0].argmax() if spec.game.simultaneous else records["turn"][0])
        known = read_view(write_view(spec, records, seat, no_mask)).records
        for field in sorted(spec.game.repurposed_fields):
            if not _can_be_dealt(spec, known, seat, field, records[field][0]):
                return field
    return None


def _can_be_dealt(spec: Spec, known: Records, seat: int, field: str, value: object) -> bool:
    """Whether some deal of the hidden cards, from the table `known`, gives `field` that value."""
    for deals in TRIAL_DEALS:
        tables = known.repeat(deals)
        try:
            spec.deal_hidden(tables, [seat], deals)
        except FieldError:  # no deal gives the view at all
            return False
        if (tables[field] == value).any():
            return True
    return False


def _steps_of(view: View, spec: Spec) -> int:
    """The steps played before a view, which only some rules need to know."""
    if view.steps is None:
        if spec.game.reads_steps:
            raise FieldError("steps", f"is required, since the rules of {spec.game.title} read it")
        return 0
    if view.steps >= spec.rules.max_steps + view.over:
        raise FieldError("steps", f"the game ends at rules.max_steps, which is {spec.rules.max_steps:,}")
    return view.steps


def _game_of(data: Mapping[str, Any], usual: Spec | None) -> Game:
    """A view that gives no version has that of `usual`, if that is the same game, or else the newest."""
    with in_field("game"):
        game = find(data["game"], usual.game if usual else None)
        version = data.get("version")
    if type(version) is bool or not isinstance(version, int | float | np.integer) or version % 1:
        return game  # whose view refuses a version that is no whole number
    try:
        return game if version == game.version else find(f"{game.name}-v{int(version)}")
    except InputError:
        raise FieldError("version", f"{game.title} has no version {brief(version)}") from None


@functools.lru_cache(maxsize=256, typed=True)
def _prepared(
    game: Game, players: int, slots: int | None, journal: bool, /, **rules: Any
) -> tuple[Spec, Records]:
    """A table before its first deal. A bot is asked about the same few again and again."""
    spec = Spec.of(game.id, players, rules, slots)
    # Full-size records serve every table size with one compiled loop.
    records = spec.blank(seats=game.most_players, journal=journal)
    spec.kernels.prepare(records, np.uint64(0), 0)
    return spec, records
