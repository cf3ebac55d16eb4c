"""Two memories of your own, an LSTM and attention, each of which learns to count cards in the GRU's place."""

import sys

import torch
from torch import nn

from trevite.train import train


class Lstm(nn.Module):
    """An LSTM. Its state is the hidden vector and the cell vector, side by side."""

    def __init__(self, input_size, size=32):
        super().__init__()
        self.lstm = nn.LSTM(input_size, size)
        self.state_size = 2 * size
        self.output_size = size

    def forward(self, inputs, state):
        """Run over a sequence.

        :param inputs: (steps, batch, input_size)
        :param state: (batch, state_size)
        :return: the outputs, (steps, batch, output_size), and the state after the last step
        """
        hidden, cell = (part[None].contiguous() for part in state.chunk(2, dim=1))
        outputs, (hidden, cell) = self.lstm(inputs, (hidden, cell))
        return outputs, torch.cat([hidden[0], cell[0]], dim=1)


class Attention(nn.Module):
    """Each step attends to the last `window` steps, by their content and their age. The state holds those."""

    def __init__(self, input_size, window=32, width=16, heads=2):
        super().__init__()
        self.embed = nn.Linear(input_size, width)
        self.project = nn.Linear(width, 3 * width)
        # A learned bias for each head and age. It starts as in ALiBi, falling linearly with age.
        self.by_age = nn.Parameter(-torch.arange(window) / torch.logspace(1, 3, heads, base=2)[:, None])
        self.state_size = window * width
        self.output_size = width

    def forward(self, inputs, state):
        """Causal attention over a sliding window. The shapes are those of `Lstm.forward`."""
        heads, window = self.by_age.shape
        remembered = state.unflatten(1, (window, -1))
        embedded = self.embed(inputs).transpose(0, 1)
        tokens = torch.cat([remembered, embedded], dim=1)  # (batch, window + steps, width)

        projected = self.project(tokens).unflatten(2, (3, heads, -1))
        queries, keys, values = projected.permute(2, 0, 3, 1, 4)  # (batch, heads, window + steps, head width)

        positions = torch.arange(window + len(inputs), device=inputs.device)
        age = positions[window:, None] - positions  # (steps, window + steps)
        outside_window = (age < 0) | (age >= window)
        bias = self.by_age[:, age % window].masked_fill(outside_window, -1e9)

        scores = queries[:, :, window:] @ keys.transpose(2, 3) / keys.shape[3] ** 0.5 + bias
        attended = scores.softmax(3) @ values  # (batch, heads, steps, head width)
        outputs = attended.permute(2, 0, 1, 3).flatten(2)
        next_state = tokens[:, -window:].flatten(1)
        return outputs, next_state


if __name__ == "__main__":
    overrides = {"steps": int(sys.argv[1])} if len(sys.argv) > 1 else {}
    for memory in Lstm, Attention:
        run = train("giardino_fiorito_memory", overrides=overrides, policy_kwargs={"memory_class": memory})
        print(f"{memory.__name__}: {run.results['expert']}")
