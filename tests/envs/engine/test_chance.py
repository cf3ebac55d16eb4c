"""The engine's random numbers, and the released helpers that sample with them."""

import math

import numpy as np

from trevite.envs.engine.chance import TURN, cosine, move_uniform
from trevite.envs.engine.sampling import fill_keys, sample_moves


def test_the_cosine_of_a_normal_draw_is_the_librarys_to_the_last_digits():
    edges = [part << 24 | rest for part in range(256) for rest in (0, 0xFFFFFF)]
    angles = [*edges, *np.random.default_rng(0).integers(1 << 32, size=5000).tolist()]
    assert max(abs(cosine(np.uint64(bits)) - math.cos(bits * TURN)) for bits in angles) < 2e-15


@np.errstate(over="ignore")
def test_a_move_away_from_the_tables_is_drawn_with_the_number_of_its_game_step_and_seat():
    rng, rows = np.random.default_rng(0), np.arange(0, 400, 2)
    games, steps, seats = (
        rng.integers(1000, size=200),
        rng.integers(99, size=200),
        rng.integers(9, size=(200, 2)),
    )
    keys = np.zeros((200, 3), np.int64)
    fill_keys(rows, games, steps, seats, keys)
    assert keys.tolist() == np.column_stack([games, steps, seats[:, 0]]).tolist()
    masks = np.tile(np.array([1, 0, 1], np.int8), (200, 1))
    moves = sample_moves(np.tile([0.125, 0.5, 0.375], (200, 1)), masks, 7, keys)
    assert moves.tolist() == [2 * (move_uniform(np.uint64(7), *key) >= 0.25) for key in keys.tolist()]
