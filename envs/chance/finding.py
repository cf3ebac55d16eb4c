"""Finding the round of a view, for a game whose `deal_hidden` writes the hands down and plays no move.

The dealt table is the target. Hill climbing looks for an order of its drawn cards, the dice and a list of
moves with which the rules get from `begin` to that very table. It succeeds where `begin` starts a round
afresh, and fails where, say, lives have moved since.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from trevite.common.compute.jit import rule, signed
from trevite.common.compute.primitives import clear, copy
from trevite.common.types import Integers
from trevite.envs.engine.chance import below, random_bits

MAX_CHANGES = 50_000
MOVES_ALONE = 200  # the first changes leave the cards alone, since the game may have dealt them in order
UNREACHED = 1 << 30
ACTIONS = np.arange(256)[:, None]  # each as `step` takes it


class Dynamics(NamedTuple):
    begin: Callable[[Any], None]
    step: Callable[[Any, Integers], None]


@rule
def _rewind(table: Any, drawn: int) -> None:
    """Put the target's table back before its deal, with the trial order on top of the deck."""
    copy(table.round.position, table.words)
    copy(table.round.trial, table.deck)
    table.drawn = 0
    table.stacked = drawn
    table.round.shuffles = table.round.rolls = 0


@rule
def _bytes_that_differ(table: Any) -> int:
    count = 0
    for word in range(len(table.words)):
        difference = (table.words[word] ^ table.round.position[word]) & table.round.compared[word]
        while difference:
            count += (difference & np.uint64(255)) != 0
            difference >>= np.uint64(8)
    return count


@rule
def _exchange(values: Any, first: int, second: int) -> None:
    value = values[first]
    values[first] = values[second]
    values[second] = value


def finding_the_round(
    deal_hidden: Callable[[Any, int], None], playing: Dynamics, recording: Dynamics, rolls_dice: bool
) -> Callable[[Any, int], None]:
    """`deal_hidden` for a record `with_round`, which then also records a round if it finds one."""
    begin, step = playing
    record_begin, record_step = recording

    @rule
    def nearest(table: Any, drawn: int) -> tuple[int, int]:
        """Play the moves on trial until the next shuffle. Returns the least distance, and after how many."""
        round = table.round
        _rewind(table, drawn)
        begin(table)
        round.shuffles = 0
        least = UNREACHED
        moves = 0
        for move in range(len(round.trial_actions)):
            distance = _bytes_that_differ(table)
            if distance < least:
                least = distance
                moves = move
            step(table, ACTIONS[round.trial_actions[move]])
            if round.shuffles or table.over or distance == 0:
                break
        return least, moves

    @rule
    def deal_and_find_the_round(table: Any, seat: int) -> None:
        """Each change exchanges two drawn cards, or alters a die or a move. One that is worse is undone."""
        round = table.round
        deal_hidden(table, seat)
        round.rng = random_bits(table)
        copy(table.words, round.position)
        copy(table.deck, round.trial)
        clear(round.trial_actions)
        round.in_order = True  # or a `begin` that shuffles would mix the trial order
        round.given_dice = len(round.trial_dice) if rolls_dice else 0
        for die in range(round.given_dice):
            round.trial_dice[die] = random_bits(round)
        drawn = signed(table.drawn)
        least = UNREACHED
        moves = 0
        for change in range(MAX_CHANGES):
            of_cards = change > MOVES_ALONE and change % 2 == 0
            of_dice = rolls_dice and change % 4 == 3
            die = signed(below(round, min(round.rolls, round.given_dice))) if of_dice else 0
            bits = round.trial_dice[die]
            first = signed(below(round, drawn)) if of_cards else 0
            second = signed(below(round, drawn)) if of_cards else 0
            move = signed(below(round, min(moves + 2, len(round.trial_actions) - 1)))
            action = round.trial_actions[move]
            _exchange(round.trial, first, second)
            if of_dice:
                round.trial_dice[die] = random_bits(round)
            elif not of_cards:
                round.trial_actions[move] = below(round, round.choices)
            distance, length = nearest(table, drawn)
            if distance <= least:
                least = distance
                moves = length
            else:
                _exchange(round.trial, first, second)
                round.trial_dice[die] = bits
                round.trial_actions[move] = action
            if least == 0:
                break
        if least > 0:
            copy(round.position, table.words)
            return
        _rewind(table, drawn)
        record_begin(table)
        for move in range(moves):
            record_step(table, ACTIONS[round.trial_actions[move]])
        round.in_order = round.last_shuffle > 0
        table.stacked = table.leavers = 0

    return deal_and_find_the_round
