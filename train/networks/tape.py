"""A memory for things that come round again in order, such as cards that go under a stack."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

# What a control of 1 adds to a gate's logit, to an address in cells, and to the log of the focus.
GATE_SCALE = 2.0
ADDRESS_SCALE = 6.0
FOCUS_SCALE = 2.0
FIRST_FOCUS = 5  # so wide that a wrong address still has a gradient. It learns to narrow
MIN_SPREAD = 0.1  # added to each input's standard deviation
# A cell keeps at least this share at each write, so that its product over a block fits a float64.
MIN_KEPT = 1e-4
BLOCK = 32


class Tape(nn.Module):
    """Rings of cells, each with a head, after the location addressing of a Neural Turing Machine.

    It steps only where the input holds an item, which is where the `stores` columns are not all zero. Then
    one head moves on by a cell, the item is written some way ahead of each, and the output is what lies under
    the head that moved. One linear layer, which starts at random, decides all of that, softly.

    One more output compares that item with a learned query, which a perceptron is slow to learn to do.
    """

    def __init__(self, input_size: int, stores: Sequence[int], cells: int, rings: int = 2) -> None:
        super().__init__()
        width = len(stores)
        self._cell_count = cells
        self._cells_shape = rings, width, cells
        self._state_parts = [
            rings,
            width,
            math.prod(self._cells_shape),
        ]  # the heads, the last read, the cells
        self.state_size = sum(self._state_parts)
        self.output_size = width + 1

        self.stores = nn.Buffer(torch.tensor(stores))
        self.control = nn.Linear(input_size, 3 * rings)
        self.focus = nn.Parameter(torch.zeros(rings))
        self.query = nn.Linear(input_size, width, bias=False)
        for weights in *self.control.parameters(), self.query.weight:
            nn.init.normal_(weights, std=0.01)
        # The running mean of the inputs, and of their squares.
        self.moments = nn.Buffer(torch.zeros(2, input_size))
        self.updates = nn.Buffer(torch.tensor(0))

    def forward(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """From inputs (steps, seats, input_size) and a state (seats, state_size), as any memory."""
        heads, last_read, cells = state.split(self._state_parts, dim=1)
        items = inputs.index_select(2, self.stores)
        has_item = items.abs().sum(dim=2, keepdim=True) > 0
        move, write, ahead = self._controls(inputs).chunk(3, dim=2)

        # The rings share one move. A head with its own gate may stop, and its ring learn only an average.
        moves = has_item * (GATE_SCALE * move).softmax(dim=2)
        heads = heads + moves.cumsum(dim=0)
        write_addresses = heads + self._cell_count / 2 + ADDRESS_SCALE * ahead
        addresses = torch.stack([write_addresses, heads])
        gates = torch.stack([has_item * (1 - MIN_KEPT) * (GATE_SCALE * write).sigmoid(), moves])
        focus = FIRST_FOCUS / self._cell_count * (FOCUS_SCALE * self.focus).exp()
        cells = cells.unflatten(1, self._cells_shape)
        if torch.compiler.is_exporting():  # ONNX needs shapes that do not depend on the inputs' values
            reads, cells = write_and_read(addresses, gates, focus, items, cells)
        else:
            reads, cells = _at_items_alone(has_item[..., 0], addresses, gates, focus, items, cells)

        # Between items, the output is the last read.
        step_numbers = has_item * torch.arange(1, len(inputs) + 1, device=inputs.device)[:, None, None]
        latest = step_numbers.cummax(dim=0).values if len(inputs) > 1 else step_numbers  # ONNX has no cummax
        held = torch.cat([last_read[None], reads]).gather(0, latest.expand_as(reads))
        match = (held * self.query(inputs)).sum(dim=2, keepdim=True)

        if self.training:  # after their use, so that no step depends on a later one or on another seat
            self._update_moments(inputs.detach()[has_item[..., 0]])
        next_state = torch.cat([heads[-1] % self._cell_count, held[-1], cells.flatten(1)], dim=1)
        return torch.cat([held, match], dim=2), next_state

    def _controls(self, inputs: Tensor) -> Tensor:
        """It standardises the inputs, or the address would hardly learn from one such as a stack's size."""
        mean, mean_square = self.moments.clone()
        spread = (mean_square - mean.square()).clamp(min=0).sqrt() + MIN_SPREAD
        weight = self.control.weight / spread
        return nn.functional.linear(inputs, weight, self.control.bias - weight @ mean)

    def _update_moments(self, rows: Tensor) -> None:
        if len(rows):
            self.updates.add_(1)
            self.moments.lerp_(
                torch.stack([rows.mean(dim=0), rows.square().mean(dim=0)]), 1 / int(self.updates)
            )


def write_and_read(
    addresses: Tensor, gates: Tensor, focus: Tensor, items: Tensor, cells: Tensor
) -> tuple[Tensor, Tensor]:
    """Up to `BLOCK` steps of this recurrence, where `write` and `read` are each cell's weights::

        cells = (1 - write) * cells + write * item
        output = sum(read * cells)

    It is linear in the cells, so all steps are worked out at once, as in gated linear attention: what a step
    reads of an earlier write is that write, times the share of it that has been kept since.

    :param addresses: (2, steps, seats, rings), where to write, and where to read
    :param gates: the same shape: how much
    :param focus: (rings,), 1 / the width of a write or a read, in cells
    :param items: (steps, seats, width)
    :param cells: (seats, rings, width, cells)
    :return: the outputs (steps, seats, width), and the cells after the last step
    """
    write, read = _cell_weights(addresses, gates, focus, cells.shape[3]).unbind()
    kept = 1 - write  # then, after each step, the share that is left of a cell's first content
    if len(items) > 1:
        kept = kept.double().cumprod(dim=2)
    keys = write / kept
    queries = read * kept
    attention = (queries @ keys.mT).sum(dim=1).tril().float()  # (seats, reading step, writing step)
    items = items.transpose(0, 1)
    outputs = attention @ items + (cells @ queries.float().mT).sum(dim=1).mT

    kept_at_end = kept[:, :, -1:]
    written = torch.einsum("stw,srtc->srwc", items, (keys * kept_at_end).float())
    return outputs.transpose(0, 1), written.addcmul(kept_at_end.float(), cells)


def _cell_weights(addresses: Tensor, gates: Tensor, focus: Tensor, count: int) -> Tensor:
    """A bump around each address, which adds up to its gate: (2, seats, rings, steps, cells)."""
    addresses = addresses.permute(0, 2, 3, 1)[..., None].contiguous()
    gates = gates.permute(0, 2, 3, 1)[..., None]
    turns = torch.arange(count, device=addresses.device) / count - addresses / count
    distances = (turns - turns.detach().round()) * (count * focus[:, None, None])  # the short way round
    bumps = (1 + distances.square()).pow(-2)
    return bumps * (gates / bumps.sum(dim=4, keepdim=True))


def _at_items_alone(
    has_item: Tensor, addresses: Tensor, gates: Tensor, focus: Tensor, items: Tensor, cells: Tensor
) -> tuple[Tensor, Tensor]:
    """`write_and_read` for any number of steps. It leaves out those with no item, which are most of them."""
    item_counts = has_item.sum(dim=0)
    # Each seat's steps with an item come first. Any others that fill up a block have gates of zero.
    steps_in_order = has_item.argsort(dim=0, descending=True, stable=True)[: int(item_counts.max())]
    outputs = torch.zeros_like(items)
    for start in range(0, len(steps_in_order), BLOCK):
        seats = (item_counts > start).nonzero()[:, 0]
        steps = steps_in_order[start : start + BLOCK, seats]
        block_outputs, block_cells = write_and_read(
            addresses[:, steps, seats],
            gates[:, steps, seats],
            focus,
            items[steps, seats],
            cells.index_select(0, seats),
        )
        outputs = outputs.index_put((steps, seats), block_outputs)
        cells = cells.index_copy(0, seats, block_cells)
    return outputs, cells
