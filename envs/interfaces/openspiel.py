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
from trevite.envs.histories import Node, resampled, tree_of
from trevite.envs.spec import DEFAULT_PLAYERS, Spec

MAX_OUTCOMES = 256
MAX_MOVES = 1 << 29  # OpenSpiel doubles it, in 32 bits
CHANCE, TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)


def game_at(spec: Spec) -> "SpielGame":
    kind = _registered(spec.game)
    given = {"players": spec.players, **spec.options}
    return kind({name: _parameter(value, kind.defaults[name]) for name, value in given.items()})


def _parameter(value: object, default: object) -> Any:
    """OpenSpiel takes single values of the default's type. Any other is JSON, as is then its default."""
    return value if isinstance(default, int | float | str) else json.dumps(value)


@functools.cache
def _registered(game: Game) -> type["SpielGame"]:
    """OpenSpiel then loads it by name, as it must to read a game or a state back."""
    defaults, kinds = {"players": DEFAULT_PLAYERS, **game.rules().model_dump(mode="json")}, pyspiel.GameType
    declared = pyspiel.GameType(
        short_name=f"trevite_{game.name}_v{game.version}",
        long_name=game.title,
        dynamics=kinds.Dynamics.SEQUENTIAL,
        chance_mode=kinds.ChanceMode.EXPLICIT_STOCHASTIC,
        information=kinds.Information.IMPERFECT_INFORMATION,
        utility=kinds.Utility.ZERO_SUM,
        reward_model=kinds.RewardModel.TERMINAL,
        max_num_players=game.most_players,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=True,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification={name: _parameter(value, value) for name, value in defaults.items()},
    )
    kind = type(declared.short_name, (SpielGame,), {"game": game, "declared": declared, "defaults": defaults})
    pyspiel.register_game(declared, kind)
    return kind


class SpielGame(pyspiel.Game):  # type: ignore[misc]
    game: ClassVar[Game]
    declared: ClassVar[Any]
    defaults: ClassVar[Json]

    def __init__(self, parameters: Json) -> None:
        rules = {
            name: value if isinstance(self.defaults[name], int | float | str) else json.loads(value)
            for name, value in parameters.items()
        }
        self.spec = spec = Spec.of(self.game.id, rules.pop("players", DEFAULT_PLAYERS), rules)
        self.tree = tree_of(spec)
        prize, forfeit = (1, -1 / (spec.players - 1)) if self.game.last_wins else (-1, 1 / (spec.players - 1))
        info = pyspiel.GameInfo(
            num_distinct_actions=len(spec.moves),
            max_chance_outcomes=MAX_OUTCOMES,
            num_players=spec.players,
            min_utility=min(prize, forfeit),
            max_utility=max(prize, forfeit),
            utility_sum=0.0,
            max_game_length=min((spec.rules.max_steps + 1) * MAX_NODES, MAX_MOVES),  # it bounds draws too
        )
        super().__init__(self.declared, info, parameters)

    def new_initial_state(self) -> "SpielState":
        return SpielState(self, self.tree.root)

    def make_py_observer(self, kind: Any = None, parameters: Json | None = None) -> "SpielObserver":
        own = kind is None or (
            kind.public_info and kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        )
        if parameters or not own:
            raise InputError("the only observations are a player's own, and they take no parameters")
        return SpielObserver(self.spec, recalls=kind is not None and kind.perfect_recall)

    def __reduce__(self) -> tuple[Any, ...]:
        return game_at, (self.spec,)


class SpielState(pyspiel.State):  # type: ignore[misc]
    def __init__(self, game: SpielGame, node: Node) -> None:
        super().__init__(game)
        self.node = node

    def current_player(self) -> int:
        node = self.node
        return CHANCE if node.chances else TERMINAL if node.over else node.turn

    def is_terminal(self) -> bool:
        return not self.node.chances and self.node.over

    def _legal_actions(self, player: int) -> list[int]:
        return self.node.legal[:]

    def chance_outcomes(self) -> list[tuple[int, float]]:
        if len(self.node.chances) > MAX_OUTCOMES:
            raise InputError(f"chance may have {MAX_OUTCOMES} outcomes here, not {len(self.node.chances)}")
        return [*self.node.chances.items()]

    def _apply_action(self, action: int) -> None:
        node = self.node
        if action not in (possible := node.chances or node.legal):
            raise InputError(f"action {action} is not among the legal ones, {[*possible]}")
        self.node = node.child(int(action))

    def _action_to_string(self, player: int, action: int) -> str:
        if player != CHANCE:
            return self.node.tree.spec.moves[action]
        return self.node.name(action) if action in self.node.chances else str(action)

    def returns(self) -> list[float]:
        return self.node.payoffs[:] if self.is_terminal() else [0.0] * self.node.tree.spec.players

    def view(self, player: int) -> Json:
        """What the player knows, as an agent's `move` takes it."""
        if not (shown := self.node.shown):
            raise InputError("there is no view before the first deal")
        return shown.view(player)

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "SpielState":
        state: SpielState = self.get_game().new_initial_state()
        for move in resampled(self.node.tree, self.history(), player, random.Random(sampler())):
            state.apply_action(move)
        return state

    def __str__(self) -> str:
        return " ".join(map(str, self.history()))


class SpielObserver:
    """Both tensors are the game's observation. The string with recall has a line for each step."""

    def __init__(self, spec: Spec, recalls: bool) -> None:
        self.tensor, self._recalls = np.zeros(spec.size, np.float32), recalls
        self.dict = {"observation": self.tensor}

    def set_from(self, state: SpielState, player: int) -> None:
        shown = state.node.shown
        self.tensor[:] = shown.observation(player) if shown else 0

    def string_from(self, state: SpielState, player: int) -> str:
        node = state.node
        if self._recalls:
            return "\n".join([f"seat {player}", *(step.told(player) for step in node.steps())])
        return node.tree.text(node.shown.view(player)) if node.shown else ""
