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

# Looked at closely are a game's first steps, a share of the later ones, and all that pay someone.
FIRST_STEPS = 6
SHARE_OF_LATER = 0.08


def require(holds: object, kind: str, fault: str) -> None:
    """Raise `AssertionError` for this `kind` of fault, unless the condition `holds`."""
    if not holds:
        raise AssertionError(f"{kind}: {fault}")


def fork(live: LiveTable) -> LiveTable:
    """A copy that plays on by itself."""
    return copy.deepcopy(live, {id(live.check): live.check})


def played(live: LiveTable, actions: Integers) -> LiveTable:
    """`live`, after one step with `actions`."""
    live.actions[:] = actions
    live.step()
    return live


def movers(live: LiveTable) -> list[int]:
    """The seats that act in the next step."""
    if live.over:
        return []
    return live.playing() if live.spec.game.simultaneous else [live.turn]


def feature_at(layout: Layout, column: int) -> str:
    """The feature that holds a column of an observation, in words."""
    slot, offset = divmod(column - layout.head_size, layout.slot_size or 1)
    features, offset = (layout.head_features, column) if slot < 0 else (layout.slot_features, offset)
    name = next(feature.name for feature in reversed(features) if feature.offset <= offset)
    return f"{name!r}" if slot < 0 else f"{name!r} of slot {slot}"


def observation(live: LiveTable, seat: int, kind: str = "summary") -> Floats:
    """What `seat` observes, as that kind of observation."""
    spec = live.spec.observed(kind)
    features = np.empty(spec.size, np.float32)
    spec.observe_one(live.records, seat, features, np.empty(len(spec.moves), np.int8))
    return features


def difference(first: LiveTable, second: LiveTable, seat: int, kinds: tuple[str, ...] = ("summary",)) -> str:
    """The first thing that `seat` is told differently at two tables, or "" if there is none."""
    view = first.view(seat)
    other = second.view(seat)
    if keys := [key for key in view | other if view.get(key) != other.get(key)]:
        return f"the key {keys[0]!r} of seat {seat}'s view, {view.get(keys[0])} or {other.get(keys[0])}"
    for kind in kinds:
        one = observation(first, seat, kind)
        two = observation(second, seat, kind)
        if len(columns := np.flatnonzero(one != two)):
            feature = feature_at(first.spec.observed(kind).layout, columns[0])
            return f"the feature {feature} of seat {seat}'s {kind} observation"
    return ""


def same_cards(first: LiveTable, second: LiveTable) -> bool:
    """Whether two decks hold the same cards, in any order."""
    one = first.table
    two = second.table
    return np.array_equal(np.sort(one.deck[: one.cards]), np.sort(two.deck[: two.cards]))


def changed_fields(first: LiveTable, second: LiveTable) -> str:
    """The fields of the game in which two tables differ."""
    one = first.records
    two = second.records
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


class SampleGames:
    """Some seeded random games at one table. `played` keeps the moments of each."""

    def __init__(self, spec: Spec, seed: int, games: int) -> None:
        self.spec = spec
        self.seed = seed
        self.games = games
        self.played: list[list[Moment]] = []

    def moments(self) -> Iterator[Moment]:
        """Play the games, and stop before each step and at each end."""
        rng = random.Random(self.seed)
        for game in range(self.games):
            live = LiveTable(self.spec).reset(self.seed, game=game)
            moment = None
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
    """Random legal actions. The first is favoured, as it is often the quiet one, which lets games last."""
    actions = np.zeros_like(live.actions)
    calm = rng.random() < 0.4
    for seat in movers(live):
        if seat < live.spec.players and (legal := live.observe(seat)[1].nonzero()[0].tolist()):
            actions[seat % len(actions)] = legal[0] if calm else rng.choice(legal)
    return actions
