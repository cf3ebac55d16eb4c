"""Plays the tables, and files the learner's decisions along each seat's own trajectory."""

import functools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.loading import Named, resolve
from trevite.agents.play.compiled import are_compiled
from trevite.agents.play.parts import MIN_ROWS, Parts
from trevite.agents.play.seating import Asked, Seating, needs
from trevite.common.compute.threads import ThreadPool
from trevite.common.types import Integers
from trevite.envs.engine.layout import FAIR_SHARE, STANDING
from trevite.envs.tables import ENDLESS, Tables
from trevite.train.config import Source, load_config
from trevite.train.rollout.buffer import SeatBuffer, add_rows
from trevite.train.rollout.opponents import AT_SELF_PLAY, Opponents
from trevite.train.rollout.self_play import SelfPlay

TRAINING_GAMES = 1 << 48  # where training's games begin, far from those that an evaluation of that seed plays
WORTH_COMPILING = 200_000  # the steps of a run


class RolloutCollector:
    """`agent` decides in the learner's seats, among the opponents of the config."""

    def __init__(
        self,
        config: Source,
        agent: Named,
        opponents: Mapping[str, Any] | None = None,
        *,
        allow_code: bool = False,
    ) -> None:
        self.config = config = load_config(config)
        spec, count = config.spec, config.table_count
        self.opponents = Opponents(config, opponents, allow_code)
        self._given, self._allow_code = opponents, allow_code
        self.agent = resolve(agent, spec, allow_code)
        self._seen = spec.observed(config.observation, config.slots)
        self._state, columns = config.critic_input
        self._state_columns = np.array(columns, np.intp)
        needed = needs([self.agent, *self.opponents.fixed], spec)
        needed["journal"] |= config.observation == "raw"
        self.tables = Tables(
            [each.observed("summary") for each in config.specs], count, config.seed, **needed
        )
        self.tables.begin_at(TRAINING_GAMES)
        self.seating = Seating(self.tables, [self.agent, *self.opponents.fixed], self.opponents.line_up)
        self.thread_pool = ThreadPool(config.threads)
        self._parts, self._steps = Parts(self.seating, self.thread_pool), 0
        widths = {"observations": self._seen.size, "masks": len(spec.moves)}
        widths |= {"memory": self.agent.seat_memory} if self.agent.seat_memory else {}
        widths |= {"states": len(columns)} if columns else {}
        sign = 1.0 if spec.game.last_wins else -1.0
        self.buffer = SeatBuffer(config.ppo.rollout, count, spec.players, widths, sign)
        self._among_opponents = np.flatnonzero(self.opponents.at_table != AT_SELF_PLAY)
        # A `Player` cannot be stored, so the moves of its games are, for it to live through them again.
        self._moves = np.zeros((count, 0, spec.movers), np.uint8)

    def seat(self, agent: Agent) -> None:
        """From now on `agent` decides, among the opponents as they now stand."""
        self.agent = agent
        self.seating.take([agent, *self.opponents.fixed, *self.opponents.pool])
        if self.opponents.uses_pool:
            self.seating.seat(self._among_opponents)

    def play(self, decisions: int) -> int:
        """Add at least so many decisions to the buffer, or all that are left, and return how many."""
        before, tables, compiled = self.buffer.size, self.tables, self._plays_alone()
        while (left := before + decisions - self.buffer.size) > 0 and not tables.records["over"].all():
            # As many as must be played anyway, so that the threads seldom meet and never go too far.
            steps = math.ceil(min(left, self.config.ppo.rollout) / (tables.count * tables.spec.movers))
            if compiled:
                self.seating.seated[:] = 0
                compiled = self._self_play.play(
                    self.agent, (self._steps, self._steps + steps), self.thread_pool
                )
            else:  # which also says why compiled play has failed
                self._parts.run(
                    functools.partial(self._play_part, steps),
                    tables.count * tables.spec.movers // MIN_ROWS,
                )
            self._steps += steps
        return self.buffer.size - before

    def _plays_alone(self) -> bool:
        """Whether `SelfPlay` can take the place of `_play_part`."""
        agent, config = self.agent, self.config
        return (
            are_compiled([agent])
            and not len(self._among_opponents)
            and self.tables.games == ENDLESS
            and self.tables.spec.observed(agent.observes, agent.slots_read) == self._seen
            and (self._state == self._seen or not len(self._state_columns))
            and config.steps >= WORTH_COMPILING
        )

    @functools.cached_property
    def _self_play(self) -> SelfPlay:
        return SelfPlay(self.tables, self.config.ppo.less_luck, self.buffer, self._state_columns)

    def _play_part(self, steps: int, seating: Seating, within: slice) -> None:
        for step in range(self._steps, self._steps + steps):
            seating.watch = functools.partial(self._file, seating.seats.tables, within.start, step)
            self._step(seating, within)

    def _file(self, tables: Tables, first_table: int, step: int, asked: Asked) -> None:
        buffer, rows = self.buffer, asked.rows
        seen = state = (
            asked.observations if asked.spec == self._seen else self._seen.gather(tables.records, rows)[0]
        )
        if len(self._state_columns) and self._state != self._seen:
            state = self._state.gather(tables.records, rows)[0]
        own, games = (seen, asked.masks, asked.probabilities, asked.actions, rows), tables.game_indices
        first = add_rows(
            buffer.arrays, buffer.latest, step, first_table, games, own, state, self._state_columns
        )
        if "memory" in buffer.columns:
            buffer.columns["memory"][first : first + len(rows)] = asked.memory

    def _step(self, seating: Seating, within: slice) -> None:
        tables, actions = seating.seats.tables, seating.choose()
        if seating.reads_events:
            self._note(actions)
        if self.config.ppo.less_luck and tables.spec.game.add_luck:
            luck = np.zeros(tables.rewards.shape)
            tables.spec.game.add_luck(tables.records, actions, luck)
            self.buffer.add_luck(within, luck)
        tables.advance(actions)
        self.buffer.close(within, (tables.terminated, tables.truncated), tables.rewards, tables.players)
        # Once the learner is out, the rest of the game teaches it nothing. Between two there is no rest.
        if len(self._among_opponents) and tables.spec.players > 2:
            at, seats = np.divmod(np.flatnonzero(tables.terminated), tables.spec.players)
            own = seats == self.opponents.learner_seats(at + within.start, tables.game_indices[at])
            dropped = np.zeros(tables.count, np.bool_)
            dropped[at[own & ~tables.done[at] & (self.opponents.at_table[within][at] != AT_SELF_PLAY)]] = True
            tables.next_game(dropped)

    def _note(self, actions: Integers) -> None:
        steps = self.tables.records["steps"]
        if steps.max() >= self._moves.shape[1]:
            self._moves = np.pad(self._moves, ((0, 0), (0, 64 + self._moves.shape[1]), (0, 0)))
        self._moves[np.arange(len(steps)), steps] = actions

    def state(self) -> dict[str, Any]:
        """Plain arrays that hold all that it needs to go on, between rollouts. They share its memory."""
        tables, buffer = self.tables, self.buffer
        fields = (name for name in tables.records.dtype.names or () if name != "journal")
        return (
            {f"table.{name}": tables.records[name] for name in fields}
            | {f"buffer.{name}": buffer[name] for name in buffer.columns if name != "standings"}
            | {"buffer.latest": buffer.latest, "games": tables.game_indices}
            | {"moves": self._moves, **self.seating.seats.state}
        )

    def restore(self, saved: Mapping[str, Any]) -> None:
        """Go on from a `state`. What an earlier release did not save stays as it is."""
        tables, steps = self.tables, saved["table.steps"]
        tables.game_indices[:], self._moves = saved["games"], saved.get("moves", self._moves).copy()
        tables.deal(tables.everywhere)
        self.seating.begin(np.arange(tables.count))
        self.seating.watch = None
        for step in range(steps.max() if self.seating.reads_events else 0):
            self.seating.choose(steps > step)
            tables.advance(self._moves[:, step].astype(np.int64), steps > step)
        self.buffer.hold(len(saved["buffer.actions"]))
        for name, values in self.state().items():
            if name in saved and name not in ("table.noted", "table.heard"):
                values[...] = saved[name]
        self.buffer["standings"][:] = self.buffer["observations"][:, [FAIR_SHARE, STANDING]]
