"""A game as TextArena's `Env`, which its loop and wrappers run without TextArena being a dependency."""

import enum
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from trevite.common.errors import InputError, true_or_false
from trevite.common.errors import brief as short_repr
from trevite.common.types import Json
from trevite.envs.drawing import render
from trevite.envs.drawing.prompter import Prompter, need_turns
from trevite.envs.drawing.replies import is_failed
from trevite.envs.drawing.words import result_of
from trevite.envs.interfaces.opponents import GradeMove, Named, move_grader
from trevite.envs.live import LiveTable
from trevite.envs.spec import DEFAULT_PLAYERS, Spec

GAME_ID = -1  # the sender of the game's own messages


class ObservationType(enum.Enum):
    """Each is equal to TextArena's own of the same name, with which its wrappers compare."""

    PROMPT = "the rules"
    GAME_MESSAGE = "an event"
    GAME_BOARD = "the position, and the legal moves"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, enum.Enum) and other.name == self.name

    __hash__ = enum.Enum.__hash__


Message = tuple[int, str, ObservationType]  # TextArena's: the sender, the text and its type


@dataclass
class State:
    """What TextArena's wrappers read."""

    num_players: int
    current_player_id: int
    role_mapping: dict[int, str]
    game_info: dict[int, Json]
    turn: int = 0
    done: bool = False
    rewards: dict[int, float] | None = None
    logs: list[tuple[int, str]] = field(default_factory=list)  # each reply, which no other seat is shown


class TextEnv:
    """A game of prompts and replies, in which the caller plays every seat. `envs.text_env` makes one."""

    def __init__(self, spec: Spec, rules: Json, regret: Named, brief: bool) -> None:
        need_turns(spec.game)
        self.env_id = spec.game.id
        self.state = State(num_players=spec.players, current_player_id=0, role_mapping={}, game_info={})
        self._rules = rules
        self._regret = regret
        self._brief = true_or_false("brief", brief)
        self._live = LiveTable(spec)
        self._graders: dict[Spec, GradeMove | None] = {}

    def __getstate__(self) -> dict[str, Any]:
        """A copy makes its own graders, which hold compiled code."""
        return vars(self) | {"_graders": {}}

    def reset(self, num_players: int | None = None, seed: int | None = None) -> None:
        """Deal game 0 of `seed`, or without one the next game. By default the table keeps its size."""
        players = self.state.num_players if num_players is None else num_players
        live = LiveTable(Spec.of(self._live.spec.game.id, players, self._rules))
        live.seed = self._live.seed
        live.game_index = self._live.game_index
        live.reset(seed)
        self._grader(live.spec)  # which refuses a table with no values before anything has changed

        seats = range(live.spec.players)
        self._live = live
        self._prompters = [Prompter(live.spec, seat) for seat in seats]
        self._events_sent: dict[int, int] = {}  # by seat
        self._payoffs = np.zeros(len(seats))
        roles = {seat: f"Player {seat}" for seat in seats}
        self.state = State(
            num_players=len(seats),
            current_player_id=live.turn,
            role_mapping=roles | {GAME_ID: "GAME"},
            game_info={
                seat: {"role": role, "turn_count": 0, "invalid_move": False, "invalid_count": 0}
                for seat, role in roles.items()
            },
        )

    def prompt(self) -> str:
        """The whole prompt for the seat to move: the text that a `TextAgent` and a data set have for it."""
        self._need_a_move()
        return self._prompter().prompt(self._live.records, [], self._brief).text

    def get_observation(self) -> tuple[int, list[Message]]:
        """The seat to move, and its new messages: the rules at first, then the events, then the position.

        In a `brief` environment, the one message is the brief prompt.
        """
        seat = self.view()["seat"]
        if self._brief:
            return seat, [] if self._live.over else [(GAME_ID, self.prompt(), ObservationType.GAME_BOARD)]
        prompter = self._prompter()
        messages = []
        if seat not in self._events_sent:
            messages.append((GAME_ID, prompter.rules(), ObservationType.PROMPT))
        for sentence in prompter.history[self._events_sent.get(seat, 0) :]:
            messages.append((GAME_ID, sentence, ObservationType.GAME_MESSAGE))
        self._events_sent[seat] = len(prompter.history)
        if not self._live.over:
            messages.append((GAME_ID, prompter.question(self._live.records).text, ObservationType.GAME_BOARD))
        return seat, messages

    def step(self, action: str, finish_reason: str | None = None) -> tuple[bool, Json]:
        """Play the move in a reply. Returns whether the game is over, and what became of the reply.

        :param action: the reply. If it names no legal move, one is drawn that the seed decides.
        :param finish_reason: why the model stopped. With `"length"` the reply was cut off, and names no move.
        """
        self._need_a_move()
        if not isinstance(action, str):
            raise InputError(f"an action is a reply in text, such as '[keep]', not {short_repr(action)}")
        if is_failed(finish_reason):
            raise InputError(f"a call that ended with {finish_reason!r} has failed: ask the model again")
        live = self._live
        seat = live.turn
        played = self._prompter().read(live.records, action, finish_reason)
        is_invalid = played is None
        if played is None:
            rng = np.random.default_rng([live.seeds[0], live.game_index, self.state.turn])
            played = int(rng.choice(self.view()["legal"]))
        info = {"player_id": seat, "action": played, "invalid_move": is_invalid}
        if grade := self._grader(live.spec):
            info |= grade(live, played)

        live.actions[0] = played
        if live.step():
            self._payoffs += live.rewards
        self._update_state(seat, action, is_invalid)
        return live.over, info

    def close(self) -> tuple[dict[int, float] | None, dict[int, Json]]:
        """Each seat's payoff, or None before the end, and each seat's counts."""
        return self.state.rewards, self.state.game_info

    def view(self) -> Json:
        """What the seat to move knows, as an agent's `move` takes it."""
        return self._live.view(self._live.turn)

    def get_board_str(self) -> str:
        """For somebody who watches: it shows every card."""
        return str(render(self._live, "ansi", None))

    def _need_a_move(self) -> None:
        if self._live.table.over:  # which raises before the first reset
            raise InputError("the game is over: call reset()")

    def _update_state(self, seat: int, reply: str, is_invalid: bool) -> None:
        state = self.state
        state.logs.append((seat, reply))
        state.turn += 1
        state.current_player_id = self._live.turn
        state.done = self._live.over
        seat_info = state.game_info[seat]
        seat_info["turn_count"] += 1
        seat_info["invalid_count"] += is_invalid
        seat_info["invalid_move"] |= is_invalid
        if state.done:
            state.rewards = dict(enumerate(self._payoffs.round(6).tolist()))
            for seat_info in state.game_info.values():
                seat_info["reason"] = f"{result_of(self._live)}."

    def _grader(self, spec: Spec) -> GradeMove | None:
        if spec not in self._graders:
            self._graders[spec] = move_grader(self._regret, spec)
        return self._graders[spec]

    def _prompter(self) -> Prompter:
        """That of the seat to move, once it has heard all that the seat has seen."""
        prompter = self._prompters[self._live.turn]
        prompter.hear(self._live.events(prompter.seat, len(prompter.history)))
        return prompter


def text_env(
    game: str, players: int = DEFAULT_PLAYERS, *, regret: Named = None, brief: bool = False, **rules: Any
) -> TextEnv:
    """An environment of prompts and replies, with the methods of TextArena's `Env`, for a game with turns.

    :param players: until `reset` gives another number
    :param regret: the agent against which each move's regret is given in `info`, True for `expert`, or
        False. By default it is `expert`, in every game that has one.
    :param brief: give the brief form of the prompt
    :param rules: the game's options, such as `lives=1`
    """
    return TextEnv(Spec.of(game, players, rules), rules, regret, brief)
