"""A policy's parameters as flat arrays, which kernels can work on, and their way to and from torch."""

import itertools

import numpy as np
import torch

from trevite.agents.kinds.perceptron import unpacked
from trevite.common.compute.matmul import empty_aligned
from trevite.common.types import Floats
from trevite.train.networks.policy import SeatPolicy
from trevite.train.ppo.fused.backprop import CACHE_LINE, FlatPerceptron


class FlatArray:
    """A number for each parameter, such as its value or its gradient. It begins as zeros.

    :param flat: the memory to use, if not a new array
    """

    def __init__(self, layout: "FlatParameters", flat: Floats | None = None) -> None:
        self.flat = empty_aligned(layout.size) if flat is None else flat
        self.flat[:] = 0
        #: Views of `flat`, in the order and the shapes of torch's parameters.
        self.views = [
            array.T
            for offset, widths in zip(layout.offsets, layout.widths, strict=False)
            for layer in unpacked(self.flat[offset:], widths)
            for array in layer
        ]

    def read(self, tensors: list[torch.Tensor]) -> None:
        for view, tensor in zip(self.views, tensors, strict=True):
            view[...] = tensor.numpy(force=True)

    def write(self, tensors: list[torch.Tensor]) -> None:
        for view, tensor in zip(self.views, tensors, strict=True):
            tensor.numpy(force=True)[...] = view


class FlatParameters:
    """The actor, the critic and any GRU's two layers, one after another, each from a new cache line on."""

    def __init__(self, policy: SeatPolicy) -> None:
        networks = policy.linear_layers()
        self.tensors = [tensor for layers in networks for layer in layers for tensor in layer]
        self.widths = [
            np.array([layers[0].weight.shape[1], *(len(layer.bias) for layer in layers)])
            for layers in networks
        ]
        sizes = (sum(layer.weight.numel() + len(layer.bias) for layer in layers) for layers in networks)
        self.offsets = [0, *itertools.accumulate(-(-size // CACHE_LINE) * CACHE_LINE for size in sizes)]
        self.size = self.offsets[-1]

        self.weights = FlatArray(self)
        transposed = FlatArray(self).flat
        self.perceptrons = [
            FlatPerceptron(
                self.weights.flat[offset:], transposed[offset:], widths, policy.activation == "tanh", offset
            )
            for offset, widths in zip(self.offsets, self.widths, strict=False)
        ]
        self._transposes = [
            pair for perceptron in self.perceptrons for pair in _transposes(perceptron, policy.memory)
        ]

    def transpose(self) -> None:
        """Bring each perceptron's `transposed` up to date with its `weights`."""
        for source, target in self._transposes:
            target[...] = source


def _transposes(perceptron: FlatPerceptron, memory: int) -> list[tuple[Floats, Floats]]:
    """Views of each transposed weight, and of its place. Of the first layer's, a memory's part is enough."""
    pairs = []
    offset = 0
    for index, (weight, bias) in enumerate(unpacked(perceptron.weights, perceptron.widths)):
        needed = weight if index else weight[max(len(weight) - memory, 0) :]
        if needed.size:
            pairs.append(
                (needed.T, perceptron.transposed[offset : offset + needed.size].reshape(needed.T.shape))
            )
        offset += weight.size + bias.size
    return pairs
