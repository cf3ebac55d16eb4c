"""Runs the play loop at the training tables, and records the learner's decisions in a buffer."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trevite.agents.base import Agent
from trevite.agents.loading import Named, NamedLineUp, resolve
from trevite.agents.play.compiled import CompiledLoop, DecisionRows, can_compile
from trevite.agents.play.loop import LoopOptions, PlayLoop, Step
from trevite.agents.play.parts import MIN_ROWS, TableParts
from trevite.agents.play.seating import Asked, Seating, needs
from trevite.common.compute.jit import specialised
from trevite.common.compute.threads import ThreadPool
from trevite.common.errors import InputError
from trevite.common.types import Floats, Integers
from trevite.envs.chance.rounds import as_words
from trevite.envs.spec import Spec
from trevite.envs.tables import ENDLESS, Tables
from trevite.train.config import Source, load_config
from trevite.train.rollout.buffer import RowSizes, SeatBuffer
from trevite.train.rollout.move_log import MoveLog
from trevite.train.rollout.opponents import TrainingOpponents
from trevite.train.rollout.storage import HOOKS, add_decisions, add_outcomes

TRAINING_GAMES = 1 << 48  # where training's games begin, far from those that an evaluation of that seed plays
MIN_STEPS_TO_COMPILE = 200_000  # a shorter run would spend more on compiling the loop than it saves
COMPILED_PART_ROWS = 200  # movers in a step of one part of the compiled loop: at the least, on average
MAX_COMPILED_PARTS = 12
JOURNAL_COUNTS = ("table.noted", "table.heard")  # a journal is not stored: playing again refills it


class RolloutCollector:
    """An agent decides in the learner's seats, among the opponents of a config.

    :param opponents: an agent or a line-up for each name in the config's `opponents` that is not one itself
    """

    def __init__(
        self,
        config: Source,
        agent: Named,
        opponents: Mapping[str, NamedLineUp] | None = None,
        *,
        allow_code: bool = False,
    ) -> None:
        self.config = config = load_config(config)
        self._spec = spec = config.spec
        self._given_opponents = opponents
        self._allow_code = allow_code
        #: Who decides in the learner's seats.
        self.agent = resolve(agent, spec, allow_code)
        self.opponents = TrainingOpponents(config, opponents, allow_code)
        #: How many decisions it has played so far.
        self.steps = 0

        self.tables = self._new_tables()
        self.seating = Seating(self.tables, self._agents(), self.opponents.line_up)
        self._move_log = MoveLog(self.tables)

        # What the buffer keeps, which need not be what the agent observes.
        self._observed = spec.observed(config.observation, config.slots)
        self._critic_observed, critic_features = config.critic_input
        self._critic_features = np.array(critic_features, np.int64)
        sizes = RowSizes(
            observation=self._observed.size,
            actions=len(spec.moves),
            critic_input=len(critic_features),
            memory=self.agent.seat_memory,
            position=as_words(self.tables.records).shape[1] if config.plays_both_actions else 0,
        )
        self.buffer = SeatBuffer(config.ppo.rollout, self.tables.players, sizes, spec.game.last_wins)

        self.thread_pool = ThreadPool(config.threads)
        self._loop_options = LoopOptions(control_variate=config.ppo.less_luck)
        self._python_parts = TableParts(self.seating, self.thread_pool, self._python_loop)
        self._compiled_parts = TableParts(self.seating, self.thread_pool, self._compiled_loop)
        self._next_step = 0  # of the play loop, which moves every table once

    @property
    def progress(self) -> float:
        """The fraction of the config's `steps` that it has played, from 0 to 1."""
        return min(1.0, self.steps / self.config.steps)

    def seat(self, agent: Named) -> None:
        """From now on `agent` decides, among the opponents as they now stand.

        The games in progress go on. A new `Mixture` with the same weights keeps each seat's member.
        """
        seated = resolve(agent, self._spec, self._allow_code)
        has_journal = "journal" in (self.tables.records.dtype.names or ())
        lacks_journal = needs([seated], self._spec)["journal"] and not has_journal
        if lacks_journal or (seated.reads_events and not self.seating.reads_events):
            raise InputError(
                f"{seated.name} follows the events of a game, which these tables have not kept: "
                "give it to a new Collector"
            )
        self.agent = seated
        self.seating.replace_agents(self._agents())
        if self.opponents.uses_pool:
            self.seating.seat(self.opponents.occupied_tables)

    def play(self, decisions: int) -> int:
        """Add at least so many decisions to the buffer, or all that are left, and return how many."""
        if self.seating.agents != self._agents():  # the pool has changed
            self.seat(self.agent)
        movers = self.seating.actions.size
        size_before = self.buffer.size
        played = 0
        while played < decisions and not self.tables.records["over"].all():
            # As many steps as must be played anyway, so that the threads seldom meet and never go too far.
            steps = math.ceil(min(decisions - played, self.config.ppo.rollout) / movers)
            self._play_steps(range(self._next_step, self._next_step + steps))
            self._next_step += steps
            played = self.buffer.size - size_before
        self.steps += played
        return played

    def state(self) -> dict[str, NDArray[Any]]:
        """Plain arrays that hold all that it needs to go on, between rollouts. Copy what you keep."""
        return self._game_state() | self.buffer.state() | {"collector.steps": np.array([self.steps])}

    def restore(self, saved: Mapping[str, NDArray[Any]]) -> None:
        """Go on from a `state`. What an earlier release did not save stays as it is."""
        tables = self.tables
        tables.game_indices[:] = saved["games"]
        tables.deal(tables.everywhere)
        self.seating.use_agents(self._agents())
        self.seating.begin(np.arange(tables.count))
        self._move_log.moves = saved.get("moves", self._move_log.moves).copy()
        if self.seating.reads_events:
            self._move_log.play_again(self.seating, saved["table.steps"])
        for key, values in self._game_state().items():
            if key in saved and key not in JOURNAL_COUNTS:
                values[...] = saved[key]
        self.buffer.restore(saved)
        if "collector.steps" in saved:
            self.steps = int(saved["collector.steps"][0])

    def _game_state(self) -> dict[str, NDArray[Any]]:
        """The tables and the seats, in arrays that share their memory."""
        records = self.tables.records
        fields = {f"table.{name}": records[name] for name in records.dtype.names or () if name != "journal"}
        games: dict[str, NDArray[Any]] = {"games": self.tables.game_indices, "moves": self._move_log.moves}
        return fields | games | self.seating.seats.state

    def _agents(self) -> list[Agent]:
        """In the order that `TrainingOpponents.line_up` numbers them."""
        return [self.agent, *self.opponents.fixed, *self.opponents.pool]

    def _new_tables(self) -> Tables:
        config = self.config
        required = needs(self._agents(), self._spec)
        required["journal"] |= config.observation == "raw"
        specs = [spec.observed("summary") for spec in config.specs]
        return Tables(specs, config.table_count, config.seed, **required).begin_at(TRAINING_GAMES)

    def _play_steps(self, steps: range) -> None:
        """Run the play loop at every table. The two loops fill the buffer with the same rows."""
        movers = self.seating.actions.size
        if self._can_compile():
            count = min(max(movers // COMPILED_PART_ROWS, 1), MAX_COMPILED_PARTS)
            self._compiled_parts.run(lambda loop: loop.play(steps), self._compiled_parts.tapered(count))
        else:
            slices = self._python_parts.one_for_each_thread(movers // MIN_ROWS)
            self._python_parts.run(lambda loop: loop.play(steps), slices)

    def _can_compile(self) -> bool:
        """Whether this is a long run of self-play, in which the buffer takes just what the agent observes."""
        agent = self.agent
        critic_reads_the_same = self._critic_observed == self._observed or not len(self._critic_features)
        return (
            self.config.steps >= MIN_STEPS_TO_COMPILE
            and self.tables.games == ENDLESS
            and not len(self.opponents.occupied_tables)
            and can_compile([agent])
            and self._spec.observed(agent.observes, agent.slots_read) == self._observed
            and critic_reads_the_same
        )

    def _compiled_loop(self, seating: Seating, tables: slice) -> CompiledLoop:
        writer = self.buffer.writer(tables, seating.seats.tables.records, self._critic_features)
        return CompiledLoop(seating, self._loop_options, HOOKS, writer)

    def _python_loop(self, seating: Seating, tables: slice) -> PlayLoop:
        return _Recorder(self, seating, tables).loop


class _Recorder:
    """The callbacks of the Python loop at one part of a collector's tables.

    They do what the compiled loop's hooks do, and besides serve opponents, memories and mixtures.
    """

    def __init__(self, collector: RolloutCollector, seating: Seating, tables: slice) -> None:
        self._collector = collector
        self._seating = seating
        self._tables: Tables = seating.seats.tables
        self._first_table: int = tables.start
        self._writer = collector.buffer.writer(tables, self._tables.records, collector._critic_features)
        # Numba's look at the types of a writer's many arrays would take a twentieth of a step.
        self._add_decisions: Callable[..., int] | None = None
        self._add_outcomes: Callable[..., None] | None = None
        self.loop = PlayLoop(seating, collector._loop_options, self._on_decisions, self._on_step)

    def _on_decisions(self, asked: Asked) -> None:
        collector = self._collector
        observations = self._observe(collector._observed, asked)
        critic_observations = observations
        if len(collector._critic_features) and collector._critic_observed != collector._observed:
            critic_observations = self._observe(collector._critic_observed, asked)
        decisions = DecisionRows(
            self.loop.step_number,
            asked.rows,
            observations,
            asked.masks,
            asked.probabilities,
            self._seating.actions,
            self._tables.game_indices,
        )
        if self._add_decisions is None:
            self._add_decisions = specialised(add_decisions, self._writer, decisions, critic_observations)
        start = self._add_decisions(self._writer, decisions, critic_observations)

        added = slice(start, start + len(asked.rows))
        if asked.memory is not None and asked.memory.shape[1] == collector.buffer.memory.shape[1]:
            collector.buffer.memory[added] = asked.memory
        members = collector.agent.acting_members(self._seating.seats, asked.rows)
        if members is not None:
            collector.buffer.members[added] = members

    def _observe(self, spec: Spec, asked: Asked) -> Floats:
        if spec == asked.spec:
            return asked.observations
        observations, _ = spec.gather(self._tables.records, asked.rows)
        return observations

    def _on_step(self, step: Step) -> None:
        if self._add_outcomes is None:
            self._add_outcomes = specialised(add_outcomes, self._writer, step)
        self._add_outcomes(self._writer, step)
        if self._seating.reads_events:
            self._collector._move_log.add(step.actions)
        if len(self._collector.opponents.occupied_tables) and self._tables.spec.players > 2:
            self._drop_games_without_the_learner(step)

    def _drop_games_without_the_learner(self, step: Step) -> None:
        """Once the learner is out among opponents, the rest of that game would teach it nothing."""
        tables = self._tables
        opponents = self._collector.opponents
        at_tables, seats = np.divmod(np.flatnonzero(step.terminated), tables.spec.players)
        table_numbers: Integers = at_tables + self._first_table
        is_learner = seats == opponents.learner_seats(table_numbers, tables.game_indices[at_tables])
        goes_on = ~step.done[at_tables] & opponents.are_at(table_numbers)
        dropped = np.zeros(tables.count, np.bool_)
        dropped[at_tables[is_learner & goes_on]] = True
        tables.next_game(dropped)
