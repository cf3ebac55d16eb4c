"""The products of small matrices, against their formula in double precision."""

import numpy as np
import pytest

from trevite.agents.kinds.perceptron import packed, probabilities
from trevite.common.compute.matmul import NO_FLOOR, multiply_add, plain_multiply_add

GUARD = 7.0


def drawn(rng, *shape):
    return rng.normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("columns", [1, 2, 16, 20, 32, 48, 96, 144, 192, 224])
@pytest.mark.parametrize("rows", [1, 5, 6, 7, 8, 25])
def test_every_shape_gives_the_product_and_writes_nowhere_else(rows, columns):
    rng = np.random.default_rng([rows, columns])
    for depth, extra in (1, 0), (9, 0), (9, 3), (9, -3), (300, 0):
        left, right, bias = (
            drawn(rng, rows, depth + extra),
            drawn(rng, depth, columns),
            drawn(rng, 1, columns),
        )
        plain_multiply_add(left.astype(float), right, bias, expected := np.empty((rows, columns)), 0, False)
        guarded = np.full((rows + 16, columns), GUARD, np.float32)
        multiply_add(left, right, bias, guarded[8:-8], np.float32(0), False)
        np.testing.assert_allclose(guarded[8:-8], expected, atol=1e-6 * (10 + depth))
        assert (guarded[:8] == GUARD).all() and (guarded[-8:] == GUARD).all()


@pytest.mark.parametrize("columns", [3, 32])
def test_a_transposed_product_is_added_in_place_once(columns):
    rng = np.random.default_rng(columns)
    inputs, slopes, total = drawn(rng, 40, 8), drawn(rng, 40, columns), drawn(rng, 8, columns)
    expected = total + inputs.T.astype(float) @ slopes
    multiply_add(inputs, slopes, total, total, NO_FLOOR, True)
    np.testing.assert_allclose(total, expected, atol=1e-5)


@pytest.mark.parametrize("columns", [2, 32])
def test_a_floor_does_not_hide_a_diverged_weight(columns):
    left, right = np.ones((2, 3), np.float32), np.full((3, columns), np.nan, np.float32)
    bias, out = np.zeros((1, columns), np.float32), np.zeros((2, columns), np.float32)
    multiply_add(left, right, bias, out, np.float32(0), False)
    assert np.isnan(out).all()


@pytest.mark.parametrize("tanh", [False, True])
def test_a_perceptron_gives_the_softmax_of_its_layers_whatever_rows_lie_beside(tanh):
    rng, flow = np.random.default_rng(0), np.empty(10_000, np.float32)
    layers = [(drawn(rng, *shape), drawn(rng, shape[1])) for shape in [(7, 32), (32, 20), (20, 3)]]
    inputs, masks = drawn(rng, 101, 7), (rng.random((101, 3)) < [1, 0.7, 0.7]).astype(np.int8)
    expected = inputs.astype(float)
    for weight, bias in layers:
        logits = expected @ weight + bias
        expected = np.tanh(logits) if tanh else logits.clip(0)
    expected = np.exp(logits) * masks
    found, alone = np.empty((2, 101, 3), np.float32)
    probabilities((*packed(layers), tanh, flow), inputs, masks, found)
    np.testing.assert_allclose(found, expected / expected.sum(1, keepdims=True), rtol=2e-4, atol=1e-37)
    for row in (slice(each, each + 1) for each in range(101)):
        probabilities((*packed(layers), tanh, flow), inputs[row], masks[row], alone[row])
    assert np.array_equal(found, alone)
