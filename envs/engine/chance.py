"""Each table's own random numbers: SplitMix64 (Steele, Lea and Flood, 2014)."""

import math
import secrets
from typing import Any

import numpy as np

from trevite.common.compute.jit import rule
from trevite.common.errors import InputError, brief
from trevite.envs.engine.table import Table

GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # the generator's increment
MOVES = np.uint64(0xD1B54A32D192ED03)  # sets the agents' stream apart from the cards'
HALF = np.uint64(32)
LOW_HALF = np.uint64(0xFFFFFFFF)
TURN = 2.0 * math.pi * 2.0**-32  # the angle of one in 32 bits
CIRCLE = np.exp(1j * TURN * (np.arange(256) << 24))  # by the first 8 of those bits


def checked_seed(seed: object) -> int:
    """`seed` as an int, or a fresh one for None. One past 64 bits, as Gymnasium's are, is hashed."""
    if seed is None:
        return secrets.randbits(63)
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed must be a whole number from 0 up, not {brief(seed)}")
    return int(seed if seed < 2**64 else np.random.SeedSequence(int(seed)).generate_state(1, np.uint64)[0])


@rule
def scramble(bits: Any) -> Any:
    """SplitMix64's output function: a bijection of 64 bits, each of which affects all the others."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@rule
def keyed(key: Any, number: Any) -> Any:
    """A new key that depends on `key` and `number` alone."""
    return scramble(scramble(key + GOLDEN) + np.uint64(number) * GOLDEN)


@rule
def move_uniform(seed: Any, game: int, step: int, seat: int) -> float:
    """The number in [0, 1) that decides one sampled move, whatever else is played beside it."""
    bits = keyed(keyed(seed ^ MOVES, game), np.uint64(step) * np.uint64(64) + np.uint64(seat))
    return float(bits >> np.uint64(11)) * 2.0**-53


@rule
def random_bits(table: Any) -> Any:
    """The next 64 bits of the table's generator."""
    table.rng += GOLDEN
    return scramble(table.rng)


@rule
def scaled(bits: Any, bound: int) -> Any:
    """Random `bits` as a whole number from 0 to `bound` - 1."""
    return (bits >> HALF) * np.uint64(bound) >> HALF


@rule
def below(table: Table, bound: int) -> Any:
    """A uniformly random whole number from 0 to `bound` - 1, from the table's generator."""
    return scaled(random_bits(table), bound)


@rule
def cosine(bits: Any) -> float:
    """The cosine of the angle `bits` * TURN, to within 2e-15, without the branches that slow `math.cos`.

    It takes the nearest angle below from a lookup, and the rest from Taylor series.
    """
    near = CIRCLE[bits >> np.uint64(24)]
    rest = float(bits & np.uint64(0xFFFFFF)) * TURN
    square = rest * rest
    cos = 1 - square * (1 / 2 - square * (1 / 24 - square * (1 / 720)))
    sin = rest * (1 - square * (1 / 6 - square * (1 / 120 - square * (1 / 5040))))
    return float(near.real * cos - near.imag * sin)


@rule
def normal(table: Table) -> float:
    """A standard normal draw, by the Box-Muller transform."""
    bits = random_bits(table)
    radius = math.sqrt(-2.0 * math.log((float(bits >> HALF) + 0.5) * 2.0**-32))
    return radius * cosine(bits & LOW_HALF)
