"""Random games, stopped at every step so that they can be looked at, copied and tried otherwise."""

import copy
import random
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from trevite.common.types import Floats, Integers
from trevite.envs.engine.layout import Layout
from trevite.envs.live import LiveTable
from trevite.envs.spec import Spec

FIRST_STEPS, SHARE_OF_LATER = 6, 0.08  # the steps that are looked at closely, with those that pay


def require(holds: object, kind: str, fault: str) -> None:
    if not holds:
        raise AssertionError(f"{kind}: {fault}")


def fork(live: LiveTable) -> LiveTable:
    """A copy that plays on by itself."""
    return copy.deepcopy(live, {id(live.spec): live.spec, id(live.check): live.check})


def played(live: LiveTable, actions: Integers) -> LiveTable:
    live.actions[:] = actions
    live.step()
    return live


def movers(live: LiveTable) -> list[int]:
    return [] if live.over else live.playing() if live.spec.game.simultaneous else [live.turn]


def feature_at(layout: Layout, column: int) -> str:
    slot, offset = divmod(column - layout.head_size, layout.slot_size or 1)
    features, offset = (layout.head_features, column) if slot < 0 else (layout.slot_features, offset)
    name = next(each.name for each in reversed(features) if each.offset <= offset)
    return f"{name!r}" if slot < 0 else f"{name!r} of slot {slot}"


def observation(live: LiveTable, seat: int, kind: str = "summary") -> Floats:
    spec = live.spec.observed(kind)
    seen = np.empty(spec.size, np.float32)
    spec.observe_one(live.records, seat, seen, np.empty(len(spec.moves), np.int8))
    return seen


def difference(first: LiveTable, second: LiveTable, seat: int, kinds: tuple[str, ...] = ("summary",)) -> str:
    """The first thing that `seat` is told differently at two tables, or "" if there is none."""
    view, other = first.view(seat), second.view(seat)
    if keys := [key for key in view | other if view.get(key) != other.get(key)]:
        return f"the key {keys[0]!r} of seat {seat}'s view, {view.get(keys[0])} or {other.get(keys[0])}"
    for kind in kinds:
        one, two = observation(first, seat, kind), observation(second, seat, kind)
        if len(columns := np.flatnonzero(one != two)):
            feature = feature_at(first.spec.observed(kind).layout, columns[0])
            return f"the feature {feature} of seat {seat}'s {kind} observation"
    return ""


def same_cards(first: LiveTable, second: LiveTable) -> bool:
    one, two = first.table, second.table
    return np.array_equal(np.sort(one.deck[: one.cards]), np.sort(two.deck[: two.cards]))


def changed_fields(first: LiveTable, second: LiveTable) -> str:
    """The fields of the game in which two tables differ."""
    one, two = first.records, second.records
    names = (
        name for name in first.spec.blank().dtype.names or () if one[name].tobytes() != two[name].tobytes()
    )
    return ", ".join(f"table.{name}" for name in names)


@dataclass
class Moment:
    """A game before a step, or at its end."""

    live: LiveTable
    actions: Integers  # those to come
    before: "Moment | None"
    rng: random.Random
    looked_at_closely: bool

    def seats(self) -> set[int]:
        """A mover, and any other seat."""
        players = self.live.spec.players
        return {self.rng.choice(movers(self.live) or [0]) % players, self.rng.randrange(players)}

    def __str__(self) -> str:
        return f"game {self.live.game_index} of seed {self.live.seed}, after {self.live.table.steps} steps"


class Trial:
    def __init__(self, spec: Spec, seed: int, games: int) -> None:
        self.spec, self.seed, self.games = spec, seed, games
        self.played: list[list[Moment]] = []

    def moments(self) -> Iterator[Moment]:
        rng = random.Random(self.seed)
        for game in range(self.games):
            live, moment = LiveTable(self.spec).reset(self.seed, game=game), None
            self.played.append([])
            while True:
                closely = live.table.steps < FIRST_STEPS or live.terminated.any() or live.over
                closely = bool(closely or rng.random() < SHARE_OF_LATER)
                moment = Moment(fork(live), _any_actions(fork(live), rng), moment, rng, closely)
                self.played[-1].append(moment)
                yield moment
                if live.over:
                    break
                played(live, moment.actions)


def _any_actions(live: LiveTable, rng: random.Random) -> Integers:
    """The first legal action is more often the quiet one, which lets a game last."""
    actions, calm = np.zeros_like(live.actions), rng.random() < 0.4
    for seat in movers(live):
        if seat < live.spec.players and (legal := live.observe(seat)[1].nonzero()[0].tolist()):
            actions[seat % len(actions)] = legal[0] if calm else rng.choice(legal)
    return actions
