"""Views: from a table to what one seat knows as JSON, and from there back to a table."""

import functools
import itertools
import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from trevite.common.errors import FieldError, InputError, brief, in_field
from trevite.common.types import Floats, Json, Masks, Records
from trevite.common.validation import parse
from trevite.envs.engine.cards import CODES, card_names
from trevite.envs.engine.game import Game, View, check_seat
from trevite.envs.engine.table import copy_fields
from trevite.envs.registry import find
from trevite.envs.spec import Spec

PLAIN = {int, float, bool, str}
SEAT_KEYS = {"seat", "dealer", "to"}  # of events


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
    """Those that its views have needed so far."""
    return {}


@functools.cache
def _row_type(game: Game, names: tuple[str, ...], taken: tuple[str, ...]) -> type:
    """A tuple that reads as a table, far quicker than a record: the `taken` fields, records and an index."""

    def look_up(name: str, row: Any) -> Any:
        _fields_read(game)[name], value = None, row[-2][name][row[-1]]
        return value if value.ndim else value.item()

    fields = {name: functools.partial(look_up, name) for name in names}
    fields |= {name: operator.itemgetter(place) for place, name in enumerate(taken)}  # type: ignore[misc]
    return type("Row", (tuple,), {"__slots__": ()} | {name: property(get) for name, get in fields.items()})


def write_views(
    specs: Sequence[Spec], records: Records, tables: Any, seats: Sequence[int], masks: Masks
) -> Iterator[Json]:
    """A view for each of `seats`, from the spec, table and mask in the same place. `tables` is an index."""
    game, actions = specs[0].game, range(masks.shape[1])
    taken = tuple(_fields_read(game))
    columns = [each.tolist() if (each := records[name][tables]).ndim == 1 else each for name in taken]
    rows = zip(*columns, itertools.repeat(records), np.arange(len(records))[tables].tolist())
    row_type = _row_type(game, records.dtype.names, taken)
    name, version, at_once, own_keys = game.name, game.version, game.simultaneous, game.write_view
    for spec, seat, mask, table in zip(specs, seats, masks.tolist(), map(row_type, rows), strict=True):
        over = table.over
        view = {
            "game": name,
            "version": version,
            "rules": spec.rules_in_views(),
            "seat": seat,
            "turn": None if over else seat if at_once else table.turn,
            "over": over,
            "legal": [*itertools.compress(actions, mask)],
            **own_keys(table, seat),
        }
        if game.reads_steps:
            view["steps"] = table.steps
        yield view


def write_view(spec: Spec, records: Records, seat: int, mask: Masks, turn: int | None = None) -> Json:
    """`turn` is the seat that an interface is waiting for, where it takes simultaneous moves one by one."""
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
        spec, seat = self.spec.observed(kind), self.view.seat
        if self.view.over or not spec.game.replaced:
            return spec.look(self.records, np.array([seat]))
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
        if not isinstance(events, list | tuple):
            raise FieldError(field, f"must be a list, not {brief(events)}")
        deck = set(card_names(self.records["deck"][0, : self.records["cards"][0]])) if events else set()
        for place, event in enumerate(events):
            with in_field(field, place, nested=True):
                self.spec.game.events.write(event)
                for key in event.keys() & SEAT_KEYS:
                    check_seat(key, event[key] or 0, self.spec.players)
                if event.get("card") in CODES and event["card"] not in deck:
                    raise FieldError("card", f"{event['card']} is not in this game's deck")
        return list(events)

    def with_news(self, events: list[Json]) -> "Position":
        """Ready for a raw observation, given the checked events since the seat's last decision."""
        game, records = self.spec.game, self.spec.blank(journal=True)
        copy_fields(self.records, records)
        raw, news = game.observer("raw"), np.zeros(records["news"].shape[2], np.int64)
        for entry in map(game.events.write, events):
            if raw.witness and not game.events.kinds[entry[0]].private:
                raw.witness(news, *entry)
        records["news"][0, self.view.seat] = news.clip(0, 255)
        return Position(self.spec, self.view, records)

    def name_move(self, action: int) -> str:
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
    can_be_key = PLAIN.issuperset(map(type, options.values())) and (slots is None or type(slots) is int)
    prepare = _prepared if can_be_key else _prepared.__wrapped__
    spec, prepared = prepare(game, view.players, slots, journal, **options)

    turn = view.seat if view.turn is None else view.turn
    check_seat("seat", view.seat, spec.players)
    check_seat("turn", turn, spec.players)
    records = np.frombuffer(bytearray(prepared.tobytes()), prepared.dtype)
    table = _Fields(records)
    table.turn, table.over = turn, view.over
    table.steps = _steps_of(view, spec)
    game.restore(table, view)
    return Position(spec, view, records)


def _steps_of(view: View, spec: Spec) -> int:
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
        game, version = find(data["game"], usual.game if usual else None), data.get("version")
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
    records = spec.blank(room=game.most_players, journal=journal)
    spec.kernels.prepare(records, np.uint64(0), 0)
    return spec, records
