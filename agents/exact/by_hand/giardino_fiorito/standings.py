"""Giardino fiorito's states: a *standing* of the lives, and the counts of the unseen cards.

Players are numbered from the bettor on, among the living.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from trevite.agents.exact.by_hand.method import living_from
from trevite.common.types import Integers
from trevite.envs.giardino_fiorito.table import MOST_STAKE, POT_CARDS, SIDE_CARDS
from trevite.envs.spec import Spec

MAX_PLAYERS = 3
OUT = MAX_PLAYERS  # the number of a player who has no lives
WON, LOST, TO_POT = range(3)  # a bet's results
LIVES_MOVED = {
    WON: (1, -1),
    LOST: (-1, 1),
    TO_POT: (-1, 0),
}  # for each life staked: the bettor's, the opponent's
COUNTS = (POT_CARDS + 1, SIDE_CARDS + 1, SIDE_CARDS + 1)  # unseen: pot cards, on side 0, on side 1


class Standing(NamedTuple):
    lives: tuple[int, ...]  # by player
    next_dealer: int


GAME_OVER = Standing((1,), 0)


class Bets(NamedTuple):
    """Where each bet leads."""

    highest_stakes: Integers  # (standings,)
    next_standings: Integers  # (standings, stakes, results)
    next_players: Integers  # (standings, stakes, results, MAX_PLAYERS): each player's number there


class GiardinoStandings:
    """All those of a table. Number 0 is GAME_OVER, and the rest go by the lives in play, which never rise."""

    def __init__(self, players: int, total_lives: int) -> None:
        spreads = [
            lives
            for living in range(2, players + 1)
            for lives in itertools.product(range(1, total_lives), repeat=living)
            if sum(lives) <= total_lives
        ]
        spreads.sort(key=sum)
        standings = [GAME_OVER]
        standings += [Standing(lives, dealer) for lives in spreads for dealer in range(len(lives))]
        self.count = len(standings)
        self._number_of = {standing: number for number, standing in enumerate(standings)}

        self.lives = np.array(
            [standing.lives + (0,) * (players - len(standing.lives)) for standing in standings]
        )
        self.next_dealers = np.array([standing.next_dealer for standing in standings])
        #: By each player's lives and the next dealer: the standing's number, or 0 where there is none.
        self.numbers = np.zeros((total_lives + 1,) * players + (players,), np.int64)
        self.numbers[(*self.lives.T, self.next_dealers)] = np.arange(self.count)
        level_starts = np.searchsorted(self.lives.sum(axis=1), np.arange(2, total_lives + 2))
        #: The runs of standings that have the same lives in play.
        self.levels = [range(first, last) for first, last in itertools.pairwise(level_starts.tolist())]

        self.bets = Bets(
            highest_stakes=self.lives[:, :2].min(axis=1).clip(max=MOST_STAKE),
            next_standings=np.zeros((self.count, MOST_STAKE, len(LIVES_MOVED)), np.int64),
            next_players=np.full((self.count, MOST_STAKE, len(LIVES_MOVED), MAX_PLAYERS), OUT),
        )
        self.standings_after_flower = np.zeros(self.count, np.int64)
        self.players_after_flower = np.full((self.count, MAX_PLAYERS), OUT)
        for number, standing in enumerate(standings):
            self._add_transitions(number, standing)

    def _add_transitions(self, number: int, standing: Standing) -> None:
        lives = standing.lives
        after_dealer = standing.next_dealer + 1
        next_standing, next_players = self._renumber(lives, after_dealer, after_dealer)
        self.standings_after_flower[number] = next_standing
        self.players_after_flower[number] = next_players
        for stake in range(1, self.bets.highest_stakes[number] + 1):
            for result, (bettor_gains, opponent_gains) in LIVES_MOVED.items():
                lives_left = (lives[0] + bettor_gains * stake, lives[1] + opponent_gains * stake, *lives[2:])
                next_standing, next_players = self._renumber(lives_left, 1, standing.next_dealer)
                self.bets.next_standings[number, stake - 1, result] = next_standing
                self.bets.next_players[number, stake - 1, result] = next_players

    def _renumber(self, lives: tuple[int, ...], bettor: int, dealer: int) -> tuple[int, list[int]]:
        """The standing in which the first living player from `bettor` on bets, and from `dealer` on is next
        to deal. With it comes each player's number there."""
        order = living_from(lives, bettor)
        next_dealer = order.index(living_from(lives, dealer)[0])
        standing = Standing(tuple(lives[player] for player in order), next_dealer)
        numbers = [order.index(player) if player in order else OUT for player in range(MAX_PLAYERS)]
        return self._number_of[standing if len(order) > 1 else GAME_OVER], numbers


_standings = functools.lru_cache(maxsize=8)(GiardinoStandings)


def standings_of(spec: Spec) -> GiardinoStandings:
    return _standings(spec.players, spec.players * spec.options["lives"])
