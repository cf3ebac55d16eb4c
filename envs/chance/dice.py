"""The dice of a round: all the chance that a game's rules take from `below` and `normal`, and not from cards.

A recorded round lists the random bits of each roll, in the order of the rolls. A replay reads them from that
list, so the walk can roll one die again and leave every other die, and every card, as it was.
"""

from typing import Any

from trevite.common.compute.jit import rule, signed
from trevite.envs.engine import chance

MAX_DICE = 256  # in a round that can be recorded


@rule
def random_bits(table: Any) -> Any:
    """Stands in for `chance.random_bits`. A die past the `given_dice` is rolled now, and then listed."""
    round = table.round
    bits = chance.random_bits(table)
    die = round.rolls
    round.rolls += 1
    if die >= len(round.trial_dice):
        return bits
    if die >= round.given_dice:
        round.trial_dice[die] = bits if round.recording else chance.random_bits(round)
    return round.trial_dice[die]


@rule
def below(table: Any, bound: int) -> Any:
    """Stands in for `chance.below`. As on scripted chance, a sure outcome is no roll."""
    return chance.below(table, bound) if bound < 2 else chance.scaled(random_bits(table), bound)


@rule
def forget_rolls(round: Any, count: int) -> None:
    """Take the first `count` dice off the list, since a new round has begun."""
    for die in range(count, min(round.rolls, len(round.trial_dice))):
        round.trial_dice[die - count] = round.trial_dice[die]
    round.rolls -= count


@rule
def roll_again(round: Any, die: int) -> None:
    """One die of the trial or, half of the time, the next one too, since a seat may have seen their sum."""
    for rolled in range(die, min(die + 1 + signed(chance.below(round, 2)), round.given_dice)):
        round.trial_dice[rolled] = chance.random_bits(round)


def bits_for(outcome: int, bound: int) -> int:
    """Random bits from which `below(table, bound)` gives `outcome`."""
    return ((2 * outcome + 1) << 63) // bound
