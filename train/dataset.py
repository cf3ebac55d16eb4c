"""An agent's play as plain arrays, for an algorithm of one's own or as a dataset."""

import math
from typing import NamedTuple

import numpy as np

from trevite.common.errors import FieldError, whole_number
from trevite.common.types import Flags, Floats, Integers, Masks
from trevite.envs.engine.sampling import SEAT_MASK
from trevite.envs.tables import ENDLESS
from trevite.train.rollout.buffer import LAST
from trevite.train.rollout.collector import TRAINING_GAMES, RolloutCollector

WHOLE_GAMES = 2 * TRAINING_GAMES  # where those of `collect_games` begin
MAX_ROWS = 1 << 40


class Decisions(NamedTuple):
    """One row for each decision. A seat's rows come in the order of its play."""

    observations: Floats
    masks: Masks
    actions: Integers
    probabilities: Floats  # with which each action could have been played
    rewards: Floats  # the seat's payoff on its last decision, and 0 before
    dones: Flags  # it was the seat's last decision in that game
    next_observations: Floats  # at the same seat's next decision, or zeros where it is done
    next_masks: Masks
    games: Integers  # with `seats`, which trajectory this is
    seats: Integers


class Trajectories(NamedTuple):
    """The `Decisions` of whole games, by game, then seat, then the order of play."""

    observations: Floats
    masks: Masks
    actions: Integers
    probabilities: Floats
    rewards: Floats
    dones: Flags
    next_observations: Floats
    next_masks: Masks
    games: Integers
    seats: Integers
    returns: Floats  # the seat's payoff in that game, on each of its rows


class Collector(RolloutCollector):
    """Gathers an agent's decisions at many tables, for a learning algorithm or as a dataset.

    :param config: as for `train`. Its `game`, `players`, `rules`, `variants`, `observation`, `opponents`,
        `tables`, `threads`, `seed` and `network.slots` apply.
    :param agent: who decides. It is asked afresh at every step, so it may go on learning.
    :param opponents: an agent or a line-up for each name in the config's `opponents` that is not one itself
    """

    _next_whole_game = WHOLE_GAMES

    def collect(self, decisions: int) -> Decisions:
        """Play on for at least this many decisions, and return all whose next step or outcome is now known.

        The others wait for a later call, so that none is lost and none is given twice.
        """
        return self._gather(whole_number("decisions", decisions, 1, MAX_ROWS), TRAINING_GAMES)

    def collect_games(self, games: int) -> Trajectories:
        """Play this many new games to their ends, and return every decision in them with its outcome.

        They are numbered on their own, from 0, and the games of `collect` stay as they stand.
        """
        games, config = whole_number("games", games, 1, MAX_ROWS), self.config
        # Every table plays as many games, since each has its own size and opponents.
        rounds = math.ceil(games / config.table_count)
        tables = max(math.ceil(games / rounds), len(config.specs) * len(config.opponents))
        config = config.model_copy(update={"tables": tables})
        own = Collector(config, self.agent, self._given, allow_code=self._allow_code)
        own.tables.games = self._next_whole_game + games
        own.tables.begin_at(self._next_whole_game)
        found = own._gather(ENDLESS, WHOLE_GAMES)
        self._next_whole_game += games
        order = np.lexsort((found.seats, found.games))
        found = Decisions._make(column[order] for column in found)
        ends = np.flatnonzero(found.dones)
        return Trajectories(*found, np.repeat(found.rewards[ends], np.diff(ends, prepend=-1)))

    def _gather(self, decisions: int, first_game: int) -> Decisions:
        if self.opponents.uses_pool:
            raise FieldError("opponents", "the pool belongs to train: name past selves as opponents here")
        parts = []
        while decisions > 0 and not self.tables.records["over"].all():
            with self.thread_pool:
                decisions -= self.play(min(decisions, self.config.ppo.rollout))
            parts.append(self._complete(first_game))
            self.buffer.keep_open()
        return Decisions(*map(np.concatenate, zip(*parts, strict=True)))

    def _complete(self, first_game: int) -> Decisions:
        buffer, rows = self.buffer, self.buffer.complete()
        following = buffer.following[rows]
        dones, masks = following == LAST, buffer["masks"][rows]
        probabilities = buffer["probabilities"][rows] * masks
        return Decisions(
            buffer["observations"][rows],
            masks,
            buffer["actions"][rows],
            probabilities / probabilities.sum(axis=1, keepdims=True),
            np.where(dones, buffer.payoffs(rows, self.tables.players), 0).astype(np.float32),
            dones,
            buffer["observations"][following.clip(0)] * ~dones[:, None],
            buffer["masks"][following.clip(0)] * ~dones[:, None],
            buffer["games"][rows] - first_game,
            buffer["rows"][rows] & SEAT_MASK,
        )
