"""The games whose moves are graded. Little is kept of each, and any can be played again to look at it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, Protocol

import numpy as np

from trevite.agents.answers import Answers
from trevite.agents.base import Agent
from trevite.agents.play.seating import CALLER, Asked, Seating, around, needs
from trevite.agents.seats import split_rows
from trevite.arena.matches import play_around
from trevite.common.progress import Count
from trevite.common.types import Floats, Integers, Json, Masks, Records
from trevite.envs.chance.rounds import PlayedGame, before_the_deal
from trevite.envs.chance.sampler import Positions
from trevite.envs.live import LiveTable
from trevite.envs.replay import Replay
from trevite.envs.spec import Spec
from trevite.envs.tables import Tables
from trevite.envs.views import read_view

MOVE = np.dtype([("game", np.int64), ("step", np.int64), ("action", np.int64)])
GAMES_AT_ONCE = 1024  # that are played again together

# Is shown some `MOVE`s as they are made, with their summary observations and masks. Any thread may call it.
Witness = Callable[[Records, Floats, Masks], None]


class Rerun(NamedTuple):
    """One game, played again."""

    seat: int  # whose moves are graded
    tables: Iterator[LiveTable]  # after the deal and after each step. It is one object, which moves on
    notes: Mapping[int, Json]  # by step, a text agent's prompt and reply


class Source(Protocol):
    """Where graded moves come from."""

    def positions(self, moves: Records, seed: int) -> Positions:
        """At some `MOVE`s, which are in the order of the games and their steps."""

    def reruns(self, games: Integers) -> Iterator[Rerun]: ...


class Games:
    """The games of `evaluate`: `agent` has seat k mod the players in game k, among copies of `against`."""

    def __init__(self, agent: Agent, against: Agent, spec: Spec, seed: int) -> None:
        self._agents = [agent, against]
        self._spec = spec
        self._seed = seed
        self._notes: defaultdict[int, dict[int, Json]] = defaultdict(dict)  # by game and step
        #: The agent's choices, in the order of the games and their steps.
        self.moves: Records = np.zeros(0, MOVE)
        self.games = range(0)
        self.truncated = 0

    def play(
        self,
        games: range,
        threads: int | None = None,
        answers: Answers | None = None,
        count: Count = lambda _: None,
        witness: Witness | None = None,
    ) -> None:
        """Play those games of the seed, and keep the agent's `moves`."""
        self.games = games
        parts = [self.moves]

        def watch(tables: Tables, asked: Asked) -> None:
            indices = split_rows(asked.rows)[0]
            moves = np.empty(len(indices), MOVE)
            moves["game"] = tables.game_indices[indices]
            moves["step"] = tables.records["steps"][indices]
            moves["action"] = asked.actions
            parts.append(moves)
            for row, note in asked.notes.items():
                move = moves[asked.rows == row][0]
                self._notes[int(move["game"])][int(move["step"])] = note
            if witness:
                witness(moves, *self._spec.gather(tables.records, asked.rows))

        for finished in play_around(
            self._spec,
            self._agents,
            len(games),
            self._seed,
            first_game=games.start,
            threads=threads,
            watch=watch,
            answers=answers,
        ):
            self.truncated += int(finished.truncated.sum())
            count(len(finished.games))
        self.moves = in_order(np.concatenate(parts))

    def positions(self, moves: Records, seed: int) -> Positions:
        games, firsts = np.unique(moves["game"], return_index=True)
        steps = np.split(np.array(moves["step"]), firsts[1:])
        played = [
            PlayedGame(before_the_deal(self._spec, self._seed, game), actions, its_steps)
            for game, actions, its_steps in zip(games.tolist(), self._all_actions(games), steps, strict=False)
        ]
        return Positions.of_games(self._spec, played, seed)

    def reruns(self, games: Integers) -> Iterator[Rerun]:
        for game, actions in zip(games.tolist(), self._all_actions(games), strict=True):
            yield Rerun(game % self._spec.players, self._tables(game, actions), self._notes.get(game, {}))

    def _tables(self, game: int, actions: Integers) -> Iterator[LiveTable]:
        live = LiveTable(self._spec).reset(self._seed, game=game)
        yield live
        for action in actions.tolist():
            live.actions[0] = action
            live.step()
            yield live

    def _all_actions(self, games: Integers) -> Iterator[Integers]:
        """For each game, everyone's actions until the agent is paid. Only the opponents are asked again."""
        for first in range(0, len(games), GAMES_AT_ONCE):
            yield from self._played_again(games[first : first + GAMES_AT_ONCE])

    def _played_again(self, games: Integers) -> list[Integers]:
        """The actions of a few games at once. The opponents' draws depend on the game and step alone."""
        spec = self._spec
        against = self._agents[1:]
        moves = self.moves[np.isin(self.moves["game"], games)]
        recorded = np.zeros((moves["step"].max(initial=0) + 2, len(games)), np.uint8)  # and a row of no move
        recorded[moves["step"], games.searchsorted(moves["game"])] = moves["action"]

        tables = Tables([spec], len(games), self._seed, **needs(against, spec))
        tables.game_indices[:] = games
        unpaid = np.ones(len(games), np.bool_)
        tables.deal(unpaid)
        line_ups = around(spec.players, 1) + CALLER
        seating = Seating(tables, against, lambda _, indices: line_ups[indices % spec.players])
        seats = np.arange(len(games)), games % spec.players
        lengths = np.zeros(len(games), np.int64)
        steps: list[Integers] = []
        while unpaid.any():
            seating.actions[:, 0] = recorded[min(len(steps), len(recorded) - 1)]
            steps.append(seating.choose(unpaid)[:, 0].copy())
            tables.advance(seating.actions, unpaid, restart=False)
            lengths += unpaid
            unpaid &= ~(tables.done | tables.terminated[seats])
        return [actions[:length] for actions, length in zip(np.stack(steps, axis=1), lengths, strict=True)]


class OneGame:
    """The moves of one seat in a replay."""

    def __init__(self, replay: Replay, seat: int) -> None:
        self._replay = replay
        self._seat = seat
        self._views: dict[int, Json] = {}  # by step
        spec = replay.spec
        moves = []
        observations = []
        masks = []
        for step, (action, live) in enumerate(
            zip(replay.steps()[:, 0].tolist(), replay.tables(), strict=False)
        ):
            observation, mask = live.observe(seat)
            if np.count_nonzero(mask) > 1:
                moves.append((live.game_index, step, spec.kernels.allowed(live.records, seat, action)))
                observations.append(observation)
                masks.append(mask)
                self._views[step] = live.view(seat)
        self.moves: Records = np.array(moves, MOVE)
        self.observations: Floats = np.array(observations, np.float32).reshape(len(moves), spec.size)
        self.masks: Masks = np.array(masks, np.int8).reshape(len(moves), len(spec.moves))

    def positions(self, moves: Records, seed: int) -> Positions:
        replay = self._replay
        spec = replay.spec
        steps = np.array(moves["step"])
        if replay.origin.view is not None:  # which has no true past
            return Positions.of_views(spec, [read_view(self._views[step]) for step in steps.tolist()], seed)
        start = before_the_deal(spec, replay.seed, replay.game_index, replay.origin.options)
        return Positions.of_games(
            spec, [PlayedGame(start, replay.steps()[:, 0].astype(np.int64), steps)], seed
        )

    def reruns(self, games: Integers) -> Iterator[Rerun]:
        for _ in games:
            yield Rerun(self._seat, self._replay.tables(), {})


def in_order(moves: Records) -> Records:
    """By game, and then by step. Each game's moves must be in order already."""
    return moves[np.argsort(moves["game"], kind="stable")]


def runs_of_games(moves: Records, size: int) -> list[slice]:
    """Slices of about `size` of the `moves`, which are in order, each of which holds whole games."""
    firsts = np.unique(moves["game"].searchsorted(moves["game"][::size])).tolist()
    return [slice(first, last) for first, last in zip(firsts, [*firsts[1:], len(moves)], strict=False)]
