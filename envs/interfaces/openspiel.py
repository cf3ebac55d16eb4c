"""OpenSpiel's interface, with explicit chance."""

import functools
import json
import random
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import pyspiel

from trevite.common.errors import InputError
from trevite.common.types import Json
from trevite.envs.chance.script import MAX_NODES
from trevite.envs.engine.game import Game
from trevite.envs.histories import Node, tree_of
from trevite.envs.resampling import resample
from trevite.envs.spec import DEFAULT_PLAYERS, Spec

MAX_OUTCOMES = 256
MAX_MOVES = 1 << 29  # OpenSpiel doubles it, in 32 bits
CHANCE = int(pyspiel.PlayerId.CHANCE)
TERMINAL = int(pyspiel.PlayerId.TERMINAL)


def game_at(spec: Spec) -> "SpielGame":
    """The table `spec` as a `pyspiel.Game`."""
    game_class = _registered(spec.game)
    options = {"players": spec.players, **spec.options}
    return game_class({name: _parameter(value, game_class.defaults[name]) for name, value in options.items()})


def _is_plain(default: object) -> bool:
    """OpenSpiel's parameters are single values of their default's type. Any other option is given as JSON."""
    return isinstance(default, int | float | str)


def _parameter(value: object, default: object) -> object:
    return value if _is_plain(default) else json.dumps(value)


@functools.cache
def _registered(game: Game) -> type["SpielGame"]:
    """Register the game, so that OpenSpiel can load it by name, as it must to read a state back."""
    defaults = {"players": DEFAULT_PLAYERS, **game.rules().model_dump(mode="json")}
    game_type = pyspiel.GameType(
        short_name=f"trevite_{game.name}_v{game.version}",
        long_name=game.title,
        dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
        chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
        information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
        utility=pyspiel.GameType.Utility.ZERO_SUM,
        reward_model=pyspiel.GameType.RewardModel.TERMINAL,
        max_num_players=game.most_players,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=False,  # no tensor of a fixed size could recall a whole game
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification={name: _parameter(value, value) for name, value in defaults.items()},
    )
    attributes = {"game": game, "game_type": game_type, "defaults": defaults}
    game_class = type(game_type.short_name, (SpielGame,), attributes)
    pyspiel.register_game(game_type, game_class)
    return game_class


class SpielGame(pyspiel.Game):  # type: ignore[misc]
    """Each of our games has a subclass, which sets the three class attributes."""

    game: ClassVar[Game]
    game_type: ClassVar[Any]
    defaults: ClassVar[Json]

    def __init__(self, parameters: Json) -> None:
        rules = {
            name: value if _is_plain(self.defaults[name]) else json.loads(value)
            for name, value in parameters.items()
        }
        players = rules.pop("players", DEFAULT_PLAYERS)
        self.spec = Spec.of(self.game.id, players, rules)
        self.tree = tree_of(self.spec)
        prize = 1 if self.game.last_wins else -1
        forfeit = -prize / (players - 1)
        # OpenSpiel takes a game's length for a bound on its chance nodes too.
        bound_on_moves = min((self.spec.rules.max_steps + 1) * MAX_NODES, MAX_MOVES)
        info = pyspiel.GameInfo(
            num_distinct_actions=len(self.spec.moves),
            max_chance_outcomes=MAX_OUTCOMES,
            num_players=players,
            min_utility=min(prize, forfeit),
            max_utility=max(prize, forfeit),
            utility_sum=0.0,
            max_game_length=self.tree.max_moves or bound_on_moves,
        )
        super().__init__(self.game_type, info, parameters)

    def new_initial_state(self) -> "SpielState":
        return SpielState(self, self.tree.root)

    def make_py_observer(self, kind: Any = None, parameters: Json | None = None) -> "SpielObserver | None":
        """A player's own observations are the only kind. For any other, OpenSpiel expects None."""
        if parameters:
            raise InputError("observations take no parameters")
        if kind is None:
            return SpielObserver(self.spec, perfect_recall=False)
        if kind.public_info and kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER:
            return SpielObserver(self.spec, kind.perfect_recall)
        return None

    def __reduce__(self) -> tuple[Any, ...]:
        return game_at, (self.spec,)


class SpielState(pyspiel.State):  # type: ignore[misc]
    """A node of the game's tree of histories."""

    def __init__(self, game: SpielGame, node: Node) -> None:
        super().__init__(game)
        self.node = node

    def current_player(self) -> int:
        if self.node.chances:
            return CHANCE
        return TERMINAL if self.node.over else self.node.turn

    def is_terminal(self) -> bool:
        return not self.node.chances and self.node.over

    def _legal_actions(self, player: int) -> list[int]:
        return self.node.moves.copy()

    def chance_outcomes(self) -> list[tuple[int, float]]:
        if len(self.node.chances) > MAX_OUTCOMES:
            raise InputError(f"chance may have {MAX_OUTCOMES} outcomes here, not {len(self.node.chances)}")
        return list(self.node.chances.items())

    def _apply_action(self, action: int) -> None:
        if action not in self.node.moves:
            raise InputError(f"action {action} is not among the legal ones, {self.node.moves}")
        self.node = self.node.child(int(action))

    def _action_to_string(self, player: int, action: int) -> str:
        if player != CHANCE:
            return self.node.tree.spec.moves[action]
        return self.node.outcome_name(action) if action in self.node.chances else str(action)

    def returns(self) -> list[float]:
        return self.node.payoffs.copy() if self.is_terminal() else [0.0] * self.node.tree.spec.players

    def view(self, player: int) -> Json:
        """What the player knows, as an agent's `move` takes it."""
        if not (position := self.node.last_position):
            raise InputError("there is no view before the first deal")
        return position.view(player)

    def information_state_tensor(self, player: int | None = None) -> list[float]:
        """OpenSpiel's own would be empty, and a learner would train on that."""
        raise InputError("no tensor has perfect recall here: use observation_tensor, which does not")

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "SpielState":
        """A state with the same information state for `player`, and the hidden cards dealt afresh."""
        node = resample(self.node, player, random.Random(sampler()))
        return _state_after(self.get_game(), node.history())

    def __reduce__(self) -> tuple[Any, ...]:
        """OpenSpiel's own pickle names the game, which a new process has not registered yet."""
        return _state_after, (self.get_game(), self.history())

    def __str__(self) -> str:
        return " ".join(map(str, self.history()))


def _state_after(game: SpielGame, moves: list[int]) -> SpielState:
    state = game.new_initial_state()
    for move in moves:
        state.apply_action(move)
    return state


class SpielObserver:
    """With perfect recall it gives a string with a line for each step. Without, the view and observation."""

    def __init__(self, spec: Spec, perfect_recall: bool) -> None:
        self._perfect_recall = perfect_recall
        self.tensor = None if perfect_recall else np.zeros(spec.size, np.float32)
        self.dict = {} if perfect_recall else {"observation": self.tensor}

    def set_from(self, state: SpielState, player: int) -> None:
        if self.tensor is not None:
            position = state.node.last_position
            self.tensor[:] = position.observation(player) if position else 0

    def string_from(self, state: SpielState, player: int) -> str:
        node = state.node
        if self._perfect_recall:
            return "\n".join([f"seat {player}", *(step.information(player) for step in node.steps())])
        return node.tree.as_text(node.last_position.view(player)) if node.last_position else ""
