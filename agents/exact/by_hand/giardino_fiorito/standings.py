"""Giardino fiorito's states: a standing, and the unseen cards on each side and for the pot."""

import functools
import itertools

import numpy as np

from trevite.agents.exact.by_hand.method import living_from
from trevite.envs.giardino_fiorito.table import MOST_STAKE, POT_CARDS, SIDE_CARDS
from trevite.envs.spec import Spec

PLACES = 3  # at the largest table that is solved
OUT = PLACES  # the place of a player who has no lives
WON, LOST, TO_POT = range(3)
COUNTS = (POT_CARDS + 1, SIDE_CARDS + 1, SIDE_CARDS + 1)  # unseen: pot cards, on side 0, on side 1

# The lives of the living, from the bettor on, and the place among them of the next to deal.
Standing = tuple[tuple[int, ...], int]
GAME_OVER: Standing = ((1,), 0)


class StandingIndex:
    """Listed by the lives in play, which never rise. A move's `places` say where each player goes."""

    def __init__(self, players: int, most_lives: int) -> None:
        spreads = [
            lives
            for living in range(2, players + 1)
            for lives in itertools.product(range(1, most_lives), repeat=living)
            if sum(lives) <= most_lives
        ]
        self.listed = [GAME_OVER]
        self.listed += [(lives, dealer) for lives in sorted(spreads, key=sum) for dealer in range(len(lives))]
        self.lives = np.array([(*lives, *[0] * (players - len(lives))) for lives, _ in self.listed])
        self.next_dealer = np.array([dealer for _, dealer in self.listed])
        self.index = np.zeros((*[most_lives + 1] * players, players), np.int64)  # 0 where there is none
        self.index[(*self.lives.T, self.next_dealer)] = np.arange(len(self.listed))
        starts = np.searchsorted(self.lives.sum(axis=1), np.arange(2, most_lives + 2)).tolist()
        self.levels = list(itertools.pairwise(starts))  # ranges with equal lives in play

        self.most_stake = self.lives[:, :2].min(axis=1).clip(max=MOST_STAKE)
        self.after_bet = np.zeros((len(self.listed), MOST_STAKE, 3), np.int64)  # by stake, then result
        self.bet_places = np.full((*self.after_bet.shape, PLACES), OUT)
        self.after_flower = np.zeros(len(self.listed), np.int64)
        self.flower_places = np.full((len(self.listed), PLACES), OUT)
        self._numbers = {standing: number for number, standing in enumerate(self.listed)}
        for number, (lives, dealer) in enumerate(self.listed):
            self.after_flower[number], self.flower_places[number] = self._seat(lives, dealer + 1, dealer + 1)
            for stake in range(1, self.most_stake[number] + 1):
                for result, (own, theirs) in {WON: (1, -1), LOST: (-1, 1), TO_POT: (-1, 0)}.items():
                    left = (lives[0] + own * stake, lives[1] + theirs * stake, *lives[2:])
                    move = number, stake - 1, result
                    self.after_bet[move], self.bet_places[move] = self._seat(left, 1, dealer)

    def _seat(self, lives: tuple[int, ...], bettor: int, dealer: int) -> tuple[int, list[int]]:
        """The standing where the first living from `bettor` on bets, and from `dealer` on deals next."""
        order = living_from(lives, bettor)
        standing = tuple(lives[place] for place in order), order.index(living_from(lives, dealer)[0])
        places = [order.index(place) if place in order else OUT for place in range(PLACES)]
        return self._numbers[standing if len(order) > 1 else GAME_OVER], places


_standings = functools.lru_cache(maxsize=8)(StandingIndex)


def standings_of(spec: Spec) -> StandingIndex:
    return _standings(spec.players, spec.players * spec.options["lives"])
