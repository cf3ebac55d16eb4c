"""Plays the tables, and files the learner's decisions in the buffer."""

from collections.abc import Mapping

import numpy as np

from trevite.agents.base import Agent
from trevite.common.types import Integers
from trevite.envs.batch import Hall
from trevite.train.config.settings import Config
from trevite.train.ppo.buffer import SeatBuffer
from trevite.train.ppo.opponents import AT_SELF_PLAY, Opponents

TRAINING_GAMES = 1 << 48  # where training's games begin, far from those that an evaluation of that seed plays


class Collector:
    def __init__(self, config: Config, given: Mapping[str, Agent] | None = None) -> None:
        spec, tables = config.spec, config.table_count
        self.opponents = Opponents(config, given)
        needed = [
            spec.players if agent.slots_read is None else agent.slots_read for agent in self.opponents.fixed
        ]
        slots = min(spec.players, max([config.slots, *needed]))
        self.hall = Hall([each.with_slots(slots) for each in config.specs], tables, config.seed)
        self.hall.begin_at(TRAINING_GAMES)
        sign = 1.0 if spec.game.last_wins else -1.0
        self.buffer = SeatBuffer(
            config.ppo.rollout, tables, spec.players, config.input_size, len(spec.moves), sign
        )
        self._self_play = self.opponents.at_table == AT_SELF_PLAY

    def collect(self, learner: Agent, decisions: int) -> int:
        """Play until `learner` has made at least `decisions`, and return how many it made."""
        before = self.buffer.size
        while self.buffer.size - before < decisions:
            self._step(learner)
        return self.buffer.size - before

    def _learner_seats(self) -> Integers:
        """By table, where the learner sits if it is among opponents. It moves on with each game."""
        hall = self.hall
        return (hall.game_index // hall.tables + np.arange(hall.tables)) % hall.players

    def _step(self, learner: Agent) -> None:
        hall, movers = self.hall, self.hall.seats.shape[1]
        masks = hall.masks.reshape(hall.seats.size, -1)
        actions = masks.argmax(axis=1)  # right as it is where there is no choice
        rows = np.flatnonzero(masks @ np.ones(masks.shape[1], np.int8) > 1)
        tables, seats, own_seats = rows // movers, hall.seats.ravel()[rows], self._learner_seats()
        if not self.opponents.only_self_play:
            own = self._self_play[tables] | (seats == own_seats[tables])
            for agent, places in self.opponents.split(tables[~own]):
                theirs = rows[~own][places]
                observations, legal = hall.rows(theirs)
                actions[theirs] = hall.sample(theirs, agent.probabilities(observations, legal), legal)
            rows, tables, seats = rows[own], tables[own], seats[own]
        observations, legal = hall.rows(rows)
        chances = learner.probabilities(observations, legal)
        actions[rows] = hall.sample(rows, chances, legal)
        self.buffer.add(tables, seats, observations, legal, chances, actions[rows])
        hall.advance(actions.reshape(hall.seats.shape))

        tables, seats = np.nonzero(hall.terminated | hall.truncated[:, None])
        players = hall.players[tables]
        self.buffer.close(
            tables, seats, (hall.rewards[tables, seats] * (players - 1) + self.buffer.sign) / players
        )
        if not self.opponents.only_self_play:
            # Once the learner is out, the rest of the game teaches it nothing.
            hall.next_game(hall.terminated[np.arange(hall.tables), own_seats] & ~hall.done & ~self._self_play)
