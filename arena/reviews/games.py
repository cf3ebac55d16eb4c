"""The games of a review. Little is kept of each move, and any game can be dealt again to look at it."""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from trevite.agents.answers import Answers
from trevite.agents.base import Agent
from trevite.agents.exact.replies import Exploitability
from trevite.agents.play.seating import CALLER, Asked, Seating, around
from trevite.agents.seats import split_rows
from trevite.arena.matches import play_around
from trevite.arena.reviews.grading import graded, regrets_of
from trevite.arena.reviews.result import Decision
from trevite.common.progress import counting
from trevite.common.types import Json
from trevite.envs.live import LiveTable
from trevite.envs.spec import Spec
from trevite.envs.tables import Tables

MOVE = np.dtype([("game", np.int64), ("step", np.int64), ("action", np.int64), ("regret", np.float64)])


class Games:
    """`agent` has seat k mod the players in game k, and `found` is the best reply to `against`."""

    def __init__(self, found: Exploitability, agent: Agent, against: Agent, spec: Spec, seed: int) -> None:
        self._found, self._agents, self._spec, self._seed = found, [agent, against], spec, seed
        self._line_ups, self._parts = around(spec.players, 1), [np.zeros(0, MOVE)]
        self.notes: defaultdict[int, dict[int, Json]] = defaultdict(dict)  # by game and step

    def play(
        self, games: int, threads: int | None = None, answers: Answers | None = None, progress: bool = False
    ) -> Self:
        """Then `moves` are in the order of the games and their steps, and `sums` has each game's regret."""
        with counting(" against ".join(each.name for each in self._agents), games, progress) as count:
            options = {"threads": threads, "watch": self._watch, "answers": answers, "count": count}
            deque(play_around(self._spec, self._agents, games, self._seed, **options), maxlen=0)
        moves = np.concatenate(self._parts)
        self.moves: Any = moves[np.argsort(moves["game"], kind="stable")]
        self.sums = np.bincount(self.moves["game"], self.moves["regret"], games)
        self._firsts = self.moves["game"].searchsorted(np.arange(games + 1))
        return self

    def _watch(self, tables: Tables, asked: Asked) -> None:
        at, moves = split_rows(asked.rows)[0], np.empty(len(asked.rows), MOVE)
        moves["game"], moves["step"] = tables.game_indices[at], tables.records["steps"][at]
        values = self._found.batch_values(*self._spec.gather(tables.records, asked.rows))
        moves["action"], moves["regret"] = asked.actions, regrets_of(values, asked.actions)
        self._parts.append(moves)
        for row, move in zip(asked.rows.tolist(), moves, strict=True) if asked.notes else ():
            if row in asked.notes:
                self.notes[int(move["game"])][int(move["step"])] = asked.notes[row]

    def again(self, index: int) -> tuple[list[Decision], float]:
        """The agent's decisions in that game, and its payoff. Only the opponents are asked again."""
        live, seat = LiveTable(self._spec).reset(self._seed, game=index), index % self._spec.players
        own = self.moves[self._firsts[index] : self._firsts[index + 1]]
        actions = dict(zip(own["step"].tolist(), own["action"].tolist(), strict=True))
        seating = Seating(live, self._agents[1:], lambda *_: [self._line_ups[seat] + CALLER])

        def steps() -> Iterator[tuple[LiveTable, int]]:
            while not (live.over or live.terminated[seat]):
                seating.actions[0, 0] = actions.get(len(live.history), 0)
                yield live, int(seating.choose()[0, 0])
                live.advance(seating.actions)

        return list(graded(self._found, steps(), seat, self.notes.get(index, {}))), float(live.rewards[seat])
