"""Other histories that one seat cannot tell from a given one, as information-set search needs them.

All actions stay as they were. The history's last round is given to the sampler of hidden cards as a true
deal, with no policy to weigh the moves. The cards and dice that it returns are the new outcomes of chance.
"""

import functools
import random

import numpy as np

from trevite.common.errors import InputError
from trevite.common.types import Records
from trevite.envs.chance.dice import MAX_DICE, bits_for
from trevite.envs.chance.rounds import MAX_MOVES, NEW_GAME, as_words, blank_tables, with_rounds
from trevite.envs.chance.sampler import Chains
from trevite.envs.chance.script import UNSEEN
from trevite.envs.engine.cards import NO_CARD
from trevite.envs.engine.chance import scaled
from trevite.envs.histories import Node

# The sampler knows a seat's events and observations, and an information state also has its views. Where those
# tell more, such as the suit of a card that no event names, a deal may have to be drawn again.
MAX_DEALS = 10_000
SWEEPS = 96  # each deal starts from the true one, and must keep no trace of it
ROUNDS_KEPT = 16  # a search resamples one state again and again


def resample(node: Node, seat: int, rng: random.Random) -> Node:
    """A history that looks the same to `seat`, each as often as chance gives it."""
    position = node.last_position
    for _ in range(MAX_DEALS):
        other = _last_round(position, seat).dealt_again(rng) if position else node.tree.root
        if other and node.chances:
            other = _into_the_step(other, node, rng)
        if other:
            return other
    raise InputError(
        f"none of {MAX_DEALS:,} deals gave seat {seat} the same views: let the rules of "
        f"{node.tree.spec.game.title} `note` each card and die that a player is shown"
    )


def _into_the_step(position: Node, node: Node, rng: random.Random) -> Node | None:
    """As far into the step after `position` as `node` is into its own. Nobody has seen those outcomes yet."""
    if node.before and node.action not in position.moves:
        return None
    other = position.child(node.action) if node.before else position
    for _ in node.outcomes:
        if other.chances:
            other = other.child(*rng.choices(list(other.chances), list(other.chances.values())))
    return other if other.chances else None


class _LastRound:
    """The steps of a history from the last one that shuffled, as a chain of the sampler."""

    def __init__(self, position: Node, seat: int) -> None:
        steps = position.steps()
        first = max((number for number, step in enumerate(steps) if step.gathered), default=0)
        self._steps = steps[first:]
        self._seat = seat
        draws = [draw for step in self._steps for draw in step.draws()]
        # The first outcome of a game is its dealer, who stays.
        self._start = steps[first].before or position.tree.root.child(draws.pop(0).drawn)

        table = position.tree.unpack(position.table)[0]
        self._may_be_drawn = np.flatnonzero(table["deck"][: table["cards"]] < UNSEEN)  # by place in the deck
        cards = [draw.drawn for draw in draws if draw.node.draws_a_card]
        since_the_shuffle = int((self._may_be_drawn < table["drawn"]).sum())
        self._cards_before_the_shuffle = cards[: len(cards) - since_the_shuffle]
        dice = [bits_for(draw.drawn, len(draw.node.chances)) for draw in draws if not draw.node.draws_a_card]
        keys = np.zeros(1, np.uint64)
        self._chain = Chains.of_true_rounds(position.tree.spec, self._recorded(dice), keys, SWEEPS)

    def _recorded(self, dice: list[int]) -> Records:
        """The last position `with_round`, as if a real game had been recorded."""
        first = self._steps[0]
        spec = first.tree.spec
        records = with_rounds(spec, _table_of(self._steps[-1]), np.array([self._seat]))
        if len(self._steps) > MAX_MOVES or len(dice) > MAX_DICE:
            return records
        round = records["round"][0]
        if first.before:
            start = _table_of(first.before)
        else:
            start = blank_tables(spec, 1)
            start["dealer"] = first.outcomes[0]
        round["start"] = as_words(start)[0]
        round["moves"] = len(self._steps)
        for move, step in enumerate(self._steps):
            round["actions"][move] = step.action if step.before else NEW_GAME
            if step.before:
                round["movers"][move] = step.before.turn
                round["steps"][move] = _table_of(step.before)["steps"][0]
        round["last_shuffle"] = len(first.gathered)
        for shuffle, deck in enumerate(first.gathered):
            round["gathered"][shuffle] = list(deck)
        round["rolls"] = len(dice)
        round["trial_dice"][: len(dice)] = dice
        round["order"] = records["deck"][0]
        round["in_order"] = round["ignores_play"] = True
        return records

    def dealt_again(self, rng: random.Random) -> Node | None:
        """The same actions on the sampler's cards and dice, or None if the seat could tell the difference."""
        if not self._chain.records["round"]["moves"][0]:  # which the sampler allows if nothing is hidden
            return self._steps[-1]
        chain = self._chain[[0]].with_keys(np.array([rng.getrandbits(64)], np.uint64))
        chain.draw(None, 1)
        round = chain.records["round"][0]
        cards = iter(self._cards_before_the_shuffle + round["order"][self._may_be_drawn].tolist())
        dice = iter(round["dice"])
        node = self._start
        for step in self._steps:
            if step.before:
                if step.action not in node.moves:
                    return None
                node = node.child(step.action)
            while node.chances:
                drawn = next(cards, NO_CARD) if node.draws_a_card else scaled(next(dice), len(node.chances))
                if (outcome := node.outcome_for(int(drawn))) not in node.chances:
                    return None
                node = node.child(outcome)
            if node.information(self._seat) != step.information(self._seat):
                return None
        return node


_last_round = functools.lru_cache(maxsize=ROUNDS_KEPT)(_LastRound)


def _table_of(position: Node) -> Records:
    """As one of `blank_tables`. A card that was set aside unseen is now a card like any other."""
    table = blank_tables(position.tree.spec, 1)
    table.view(np.uint8)[: len(position.table)] = np.frombuffer(position.table, np.uint8)
    table["deck"] %= UNSEEN
    return table
