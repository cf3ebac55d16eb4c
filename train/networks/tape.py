"""A memory for things that come round again in order, such as cards that go under a stack."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from trevite.train.networks.rings import scan

# What a weight of 1 adds to a gate's logit, to a place in cells, and to the log of the focus.
GATE_PACE, PLACE_PACE, FOCUS_PACE = 2.0, 6.0, 2.0
LEAST_SPREAD = 0.1
FIRST_FOCUS = 5  # so wide that a wrong place still has a gradient. It learns to narrow


class Tape(nn.Module):
    """Rings of cells, each with a head, after the location addressing of a Neural Turing Machine.

    It steps only where the input holds an item, which is where the `stores` columns are not all zero. Then
    one head moves on by a cell, the item is written some way ahead of each, and the output is what lies under
    the head that moved. One linear layer, which starts at random, decides all of that, softly.

    One more output compares that item with a learned query, which a perceptron is slow to learn to do.
    """

    def __init__(self, input_size: int, stores: Sequence[int], cells: int, rings: int = 2) -> None:
        super().__init__()
        self._shape = rings, len(stores), cells
        self._parts = [rings, len(stores), math.prod(self._shape)]  # the heads, the last output, the cells
        self.state_size, self.output_size = sum(self._parts), len(stores) + 1
        self.stores = nn.Buffer(torch.tensor(stores))
        self.control, self.focus = nn.Linear(input_size, 3 * rings), nn.Parameter(torch.zeros(rings))
        self.query = nn.Linear(input_size, len(stores), bias=False)
        for weights in (*self.control.parameters(), self.query.weight):
            nn.init.normal_(weights, std=0.01)
        self.moments, self.updates = nn.Buffer(torch.zeros(2, input_size)), nn.Buffer(torch.tensor(0))

    def forward(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        (heads, last, cells), count = state.split(self._parts, dim=1), self._shape[2]
        items = inputs.index_select(2, self.stores)
        has_item = items.abs().sum(2, keepdim=True) > 0
        read, write, ahead = self._controls(inputs, has_item).chunk(3, dim=2)
        read = (GATE_PACE * read).softmax(2)
        write = (GATE_PACE * write).sigmoid()

        # With a gate of its own, a head may come to a stop, and its ring then learns only an average.
        heads = heads + (has_item * read).cumsum(0)
        centres = torch.stack([heads + count / 2 + PLACE_PACE * ahead, heads], dim=2)
        gates = torch.stack([write, read], dim=2)
        focus = FIRST_FOCUS / count * (FOCUS_PACE * self.focus).exp()
        outputs, cells = scan(centres, gates, focus, items, cells.unflatten(1, self._shape))

        numbers = torch.arange(1, len(inputs) + 1, device=inputs.device)[:, None, None] * has_item
        latest = numbers.cummax(0).values if len(inputs) > 1 else numbers  # ONNX has no cummax
        held = torch.cat([last[None], outputs]).gather(0, latest.expand_as(outputs))
        answer = (held * self.query(inputs)).sum(2, keepdim=True)
        return torch.cat([held, answer], dim=2), torch.cat(
            [heads[-1] % count, held[-1], cells.flatten(1)], dim=1
        )

    def _controls(self, inputs: Tensor, has_item: Tensor) -> Tensor:
        """It standardises the inputs, or the place would hardly learn from one such as a stack's size."""
        if self.training and len(rows := inputs.detach()[has_item[..., 0]]):
            self.updates.add_(1)
            self.moments.lerp_(torch.stack([rows.mean(0), rows.square().mean(0)]), 1 / int(self.updates))
        mean, square = self.moments.clone()
        weight = self.control.weight / ((square - mean.square()).clamp(min=0).sqrt() + LEAST_SPREAD)
        return nn.functional.linear(inputs, weight, self.control.bias - weight @ mean)
