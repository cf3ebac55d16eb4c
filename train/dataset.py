"""An agent's play as plain arrays, for an algorithm of one's own or as a data set."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trevite.common.errors import FieldError, whole_number
from trevite.common.types import Flags, Floats, Integers, Masks
from trevite.envs.tables import ENDLESS
from trevite.train.rollout.buffer import TERMINAL
from trevite.train.rollout.collector import TRAINING_GAMES, RolloutCollector

WHOLE_GAMES = 2 * TRAINING_GAMES  # where the games of `collect_games` begin
MAX_ROWS = 1 << 40


class Decisions(NamedTuple):
    """Arrays with one row for each decision. A seat's rows come in the order of its play.

    :param observations: what the seat observed: (n, size)
    :param masks: 1 for each legal action: (n, actions)
    :param actions: what it played
    :param probabilities: with which it would have played each action: (n, actions). In a `Mixture`, they are
        those of the member that acted.
    :param rewards: the seat's payoff on its last decision of a game, and 0 before
    :param dones: whether this was the seat's last decision in that game
    :param next_observations: at the same seat's next decision, or zeros where it is done
    :param next_masks: likewise
    :param games: the game's number. With `seats`, it says which trajectory the row belongs to.
    :param seats: the seat that decided
    :param members: which member of a `Mixture` acted, by its position among those that the mixture was given.
        It is 0 for any other agent.
    """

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
    members: Integers


class Trajectories(NamedTuple):
    """The `Decisions` of whole games, ordered by game, then seat, then play. It has one more array.

    :param returns: the seat's payoff in that game, on each of its rows
    """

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
    returns: Floats
    members: Integers


class Collector(RolloutCollector):
    """Gathers an agent's decisions at many tables, for a learning algorithm or as a data set.

    :param config: as for `train`. Its `game`, `players`, `rules`, `variants`, `observation`, `opponents`,
        `tables`, `threads`, `seed` and `network.slots` apply.
    :param agent: who decides. It is asked afresh at every step, so it may go on learning.
    :param opponents: an agent or a line-up for each name in the config's `opponents` that is not one itself
    :param allow_code: permit agents that are named `py:`, `sb3:` or `chat:`
    """

    _whole_games = 0  # played so far

    def collect(self, decisions: int) -> Decisions:
        """Play on for at least this many decisions, and return all whose next step or outcome is now known.

        The others wait for a later call, so that none is lost and none is given twice.
        """
        return self._gather(whole_number("decisions", decisions, 1, MAX_ROWS), TRAINING_GAMES)

    def collect_games(self, games: int) -> Trajectories:
        """Play this many new games to their ends, and return every decision in them with its outcome.

        They are numbered on their own, from 0, and the games of `collect` stay as they stand.
        """
        games = whole_number("games", games, 1, MAX_ROWS)
        collector = self._collector_of(games)
        decisions = collector._gather(ENDLESS, WHOLE_GAMES)
        self._whole_games += games
        self.steps += collector.steps

        order = np.lexsort((decisions.seats, decisions.games))
        decisions = Decisions._make(column[order] for column in decisions)
        last_rows = np.flatnonzero(decisions.dones)
        lengths = np.diff(last_rows, prepend=-1)
        return Trajectories(**decisions._asdict(), returns=np.repeat(decisions.rewards[last_rows], lengths))

    def state(self) -> dict[str, NDArray[Any]]:
        """Plain arrays that hold all that it needs to go on, between calls. Copy what you keep."""
        return super().state() | {"collector.whole_games": np.array([self._whole_games])}

    def restore(self, saved: Mapping[str, NDArray[Any]]) -> None:
        """Go on from a `state`, with the same agent seated. What an earlier release did not save stays."""
        super().restore(saved)
        if "collector.whole_games" in saved:
            self._whole_games = int(saved["collector.whole_games"][0])

    def _collector_of(self, games: int) -> "Collector":
        """Another collector, whose tables play the next so many whole games and then stop."""
        config = self.config
        # Every table plays as many games, since each has its own size and opponents.
        games_a_table = math.ceil(games / config.table_count)
        tables = max(math.ceil(games / games_a_table), len(config.specs) * len(config.opponents))
        config = config.model_copy(update={"tables": tables})
        collector = Collector(config, self.agent, self._given_opponents, allow_code=self._allow_code)
        collector.opponents.pool = self.opponents.pool
        first_game = WHOLE_GAMES + self._whole_games
        collector.tables.games = first_game + games
        collector.tables.begin_at(first_game)
        return collector

    def _gather(self, decisions: int, first_game: int) -> Decisions:
        """Play one rollout at a time, since that is what the buffer holds."""
        if self.opponents.uses_pool and not self.opponents.pool:
            raise FieldError("opponents", "the pool belongs to train: name past selves as opponents here")
        rollouts = []
        while decisions > 0 and not self.tables.records["over"].all():
            with self.thread_pool:
                decisions -= self.play(min(decisions, self.config.ppo.rollout))
            rollouts.append(self._complete_decisions(first_game))
            self.buffer.keep_pending()
        return Decisions._make(np.concatenate(columns) for columns in zip(*rollouts, strict=True))

    def _complete_decisions(self, first_game: int) -> Decisions:
        buffer = self.buffer
        rows = buffer.complete_rows()
        dones = buffer.next_index[rows] == TERMINAL
        next_rows = buffer.next_index[rows].clip(0)
        goes_on = ~dones[:, None]
        masks = buffer.masks[rows]
        probabilities = buffer.probabilities[rows] * masks
        return Decisions(
            observations=buffer.observations[rows],
            masks=masks,
            actions=buffer.actions[rows],
            probabilities=probabilities / probabilities.sum(axis=1, keepdims=True),
            rewards=np.where(dones, buffer.payoffs(rows), 0).astype(np.float32),
            dones=dones,
            next_observations=buffer.observations[next_rows] * goes_on,
            next_masks=buffer.masks[next_rows] * goes_on,
            games=buffer.games[rows] - first_game,
            seats=buffer.seats[rows],
            members=buffer.members[rows],
        )
