"""The passes through the built-in network, written out by hand. They are tested against torch's.

A minibatch is cut into parts by its size alone, and their gradients are added in order, so the weights do not
depend on the threads.
"""

import functools
import itertools
from collections import defaultdict

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer

from trevite.agents.kinds.gru import BLOCK, Gru, as_gru, remember
from trevite.agents.kinds.perceptron import unpacked
from trevite.common.compute.matmul import room_for
from trevite.common.compute.threads import ThreadPool, tapered
from trevite.common.types import Doubles, Floats, Integers
from trevite.train.config.settings import PpoSettings
from trevite.train.networks.policy import SeatPolicy
from trevite.train.ppo.fused.adam import MOMENTS, adam_step, is_plain_adam
from trevite.train.ppo.fused.gradients import (
    SPARE,
    add_up_and_clip,
    gradients_of_parts,
    rooms_for,
    transpose,
    values_of,
)
from trevite.train.ppo.fused.unrolling import Unrolled, roll_back, unroll
from trevite.train.ppo.loss import STATISTICS, Coefficients, Rollout
from trevite.train.ppo.passes import Passes, packed
from trevite.train.rollout.buffer import SeatBuffer
from trevite.train.sb3.hooks import is_hooked

MAX_PARTS = 16
MAX_FLOATS = 1 << 26  # in the gradients of all parts
VALUES_A_PART = 8192
ACTOR, CRITIC, SEEN, KEPT = range(4)  # the perceptrons. The last two are a GRU's layers.
NO_COLUMNS = np.zeros((0, 0), np.float32)


class ByHand(Passes):
    """It works on flat copies of the weights and of Adam's moments, until `finish` hands them back."""

    part_rows = 384  # at the least, on average, since each part has a whole gradient to clear and to add

    def __init__(
        self,
        policy: SeatPolicy,
        optimizer: Optimizer,
        buffer: SeatBuffer,
        settings: PpoSettings,
        thread_pool: ThreadPool,
    ) -> None:
        super().__init__(policy, optimizer, buffer, settings)
        self._thread_pool, self._tanh, perceptrons = (
            thread_pool,
            policy.activation == "tanh",
            policy.perceptrons(),
        )
        self._widths = [np.array([each[0][0].shape[1], *(len(b) for _, b in each)]) for each in perceptrons]
        sizes = (sum(weight.numel() + len(bias) for weight, bias in each) for each in perceptrons)
        lines = (-(-each // 16) * 16 for each in sizes)  # each begins on a cache line
        *self._firsts, size = 0, *itertools.accumulate(lines)
        self._weights, self._back, self._learns, *_ = flat = room_for(5, size)
        self._gradients = room_for(min(MAX_PARTS, MAX_FLOATS // size), size)
        self._moments, flat[:], self._gradients[0] = flat[3:], 0, 0
        self._rooms: dict[int, Floats] = defaultdict(functools.partial(rooms_for, *self._widths))  # by thread
        self._network = self._weights, self._back, *self._widths[:2], self._firsts[CRITIC], self._tanh
        self._critic_reads = "states" if policy.state_size else "observations"

        self._parameters: list[Tensor] = [each for layers in perceptrons for pair in layers for each in pair]
        self._own_adam, self._steps = is_plain_adam(optimizer, self._parameters), 0
        self._shared = [each.detach().numpy() for each in self._parameters]  # with torch
        self._copies = self._as_parameters(self._weights)
        self._read_weights()
        for each, learns in zip(self._parameters, self._as_parameters(self._learns), strict=True):
            learns[...] = each.requires_grad
        if self._own_adam and (state := optimizer.state[self._parameters[0]]):
            self._steps = int(state["step"])
            for name, moments in zip(MOMENTS, self._moments, strict=True):
                for each, own in zip(self._parameters, self._as_parameters(moments), strict=True):
                    own[...] = optimizer.state[each][name].numpy()

    def _as_parameters(self, flat: Floats) -> list[Floats]:
        """Its pieces, in the order and the shapes of `_parameters`."""
        layers = (
            unpacked(flat[first:], widths) for first, widths in zip(self._firsts, self._widths, strict=True)
        )
        return [each.T for layer in itertools.chain(*layers) for each in layer]

    def _read_weights(self) -> None:
        for copy, shared in zip(self._copies, self._shared, strict=True):
            copy[...] = shared

    def values(self) -> Floats:
        values, critic = np.empty((self._buffer.size, 1), np.float32), self._weights[self._firsts[CRITIC] :]
        ends = tapered(len(values), min(MAX_PARTS, 1 + len(values) // VALUES_A_PART))

        def work(part: int, thread: int) -> None:
            rows, flow = slice(*ends[part : part + 2]), self._rooms[thread][SPARE]
            values_of(critic, self._widths[CRITIC], self._tanh, self._critic_inputs(rows), flow, values[rows])

        self._thread_pool.run(work, len(ends) - 1)
        return values[:, 0]

    def _critic_inputs(self, rows: slice) -> Floats:
        inputs: Floats = self._buffer[self._critic_reads][rows]
        return inputs

    def backward(
        self, minibatch: Integers, rollout: Rollout, weights: Coefficients, max_norm: float
    ) -> Doubles:
        for first, widths in zip(self._firsts, self._widths, strict=True):
            transpose(self._weights[first:], widths, min(self._policy.memory, widths[0]), self._back[first:])
        sums = self._gradients_of_parts(minibatch, rollout, weights)
        add_up_and_clip(self._gradients[: len(sums)], self._learns, float(max_norm))
        total: Doubles = sums.sum(axis=0)[: len(STATISTICS)]
        return total

    def _gradients_of_parts(self, minibatch: Integers, rollout: Rollout, weights: Coefficients) -> Doubles:
        """It returns the `STATISTICS` of each."""
        observations = self._buffer["observations"]
        inputs = observations, self._buffer["states"] if self._policy.state_size else NO_COLUMNS
        return self._there_and_back(inputs, minibatch, minibatch, rollout, weights, NO_COLUMNS)

    def _there_and_back(
        self,
        inputs: tuple[Floats, Floats],
        places: Integers,
        rows: Integers,
        rollout: Rollout,
        weights: Coefficients,
        at_memory: Floats,
    ) -> Doubles:
        ends = np.array(tapered(len(rows), max(1, min(len(self._gradients), len(rows) // self.part_rows))))
        sums, taken = np.zeros((len(ends) - 1, 16)), np.zeros(1, np.int64)  # no two sums share a cache line
        given, written = (
            (self._network, inputs, places, rows, rollout, weights),
            (sums, self._gradients, at_memory),
        )
        self._thread_pool.run(
            lambda _, thread: gradients_of_parts(ends, taken, given, self._rooms[thread], written),
            1 + self._thread_pool.helpers_for(len(sums)),
        )
        return sums

    def step(self) -> None:
        if self._own_adam:
            self._steps += 1
            adam_step(
                self._weights, self._gradients[0], self._moments, self._steps, self._optimizer.param_groups[0]
            )
        else:
            self._hand_gradient_over()
            self._optimizer.step()
            self._read_weights()

    def finish(self) -> bool:
        self._hand_gradient_over()
        if not self._own_adam:
            return super().finish()
        moments = map(self._as_parameters, self._moments)
        for each, shared, copy, *own in zip(
            self._parameters, self._shared, self._copies, *moments, strict=True
        ):
            shared[...] = copy
            state = zip(("step", *MOMENTS), (np.array(self._steps, np.float32), *own), strict=True)
            self._optimizer.state[each] |= {name: torch.from_numpy(values.copy()) for name, values in state}
        return bool(np.isfinite(self._weights).all())

    def _hand_gradient_over(self) -> None:
        for each, gradient in zip(self._parameters, self._as_parameters(self._gradients[0]), strict=True):
            each.grad = torch.from_numpy(gradient.copy()) if each.requires_grad else None


class ByHandWithGru(ByHand):
    """The GRU's steps follow one another on one thread, and the perceptrons' rows are shared out."""

    part_rows = 2048
    _steps_room: tuple[Floats, ...] = ()

    def _gru(self) -> Gru:
        return as_gru(
            [unpacked(self._weights[self._firsts[each] :], self._widths[each])[0] for each in (SEEN, KEPT)]
        )

    def _critic_inputs(self, rows: slice) -> Floats:
        """The GRU's output is the state that the seat's next decision began with, where there is one."""
        buffer = self._buffer
        following = buffer["following"][rows]
        after, last = buffer["memory"].take(following.clip(0), axis=0), np.flatnonzero(following < 0)
        after[last] = remember(self._gru(), buffer["observations"][rows][last], buffer["memory"][rows][last])[
            0
        ]
        return np.hstack([super()._critic_inputs(rows), after])

    def _gradients_of_parts(self, minibatch: Integers, rollout: Rollout, weights: Coefficients) -> Doubles:
        buffer, size, (rows, counts) = self._buffer, self._policy.memory, packed(minibatch)
        if not self._steps_room or len(self._steps_room[0]) < len(rows):  # fresh pages are slow
            widths = 4 * size, size, self._widths[ACTOR][0], size
            self._steps_room = tuple(room_for(len(rows) * 5 // 4, each) for each in widths)
        own = Unrolled(
            room_for(2, BLOCK, 3 * size),
            buffer["memory"].take(rows[: counts[0]], axis=0),
            buffer["observations"].take(rows, axis=0),
            *(room[: len(rows)] for room in self._steps_room),
        )
        unroll(self._gru(), np.array(counts), own)
        valuing, own.slopes[:] = NO_COLUMNS, 0
        if self._policy.state_size:
            valuing = np.hstack([buffer["states"].take(rows, axis=0), own.after])
        places = np.arange(len(rows))
        sums = self._there_and_back((own.joined, valuing), places, rows, rollout, weights, own.slopes)
        back = self._back[self._firsts[KEPT] :][: 3 * size * size].reshape(-1, size)
        gradients = self._gradients[0, self._firsts[SEEN] :], self._gradients[0, self._firsts[KEPT] :]
        roll_back(back, np.array(counts), own, self._rooms[0], gradients)
        return sums


def goes_by_hand(policy: SeatPolicy) -> bool:
    return (
        bool(policy.activation)
        and not policy.predicts
        and policy.device.type == "cpu"
        and not is_hooked(policy)
    )
