"""A rollout's decisions on their way to the loss: as whole arrays, and as shuffled minibatches."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from trevite.common.compute.jit import kernel
from trevite.common.compute.threads import ThreadPool
from trevite.common.types import Floats, Integers, Masks
from trevite.train.ppo.hyperparameters import Hyperparameters
from trevite.train.rollout.buffer import SeatBuffer

MIN_PROBABILITY = np.float32(1e-30)  # so that an illegal action has a finite log probability
#: Stands for an array that a run does not have, since a kernel takes no None.
ABSENT = np.zeros((0, 0), np.float32)


class Minibatch(NamedTuple):
    """The decisions of one gradient step, as tensors on the policy's device.

    :param observations: (rows, inputs)
    :param masks: (rows, actions), true for a legal action
    :param actions: (rows,), the actions that were taken
    :param old_log_probs: (rows, actions), of the policy that played. An illegal one has log(1e-30) = -69.
    :param advantages: (rows,), from GAE or `ppo.both_actions`, and standardised by `ppo.normalize_advantage`
    :param old_values: (rows,), the critic's values before this update
    :param returns: (rows,), the critic's targets
    :param magnet_log_probs: (rows, actions) under `algorithm: mmd`, and else None
    :param prediction_targets: (rows, features) while `ppo.predict` acts, and else None
    """

    observations: Tensor
    masks: Tensor
    actions: Tensor
    old_log_probs: Tensor
    advantages: Tensor
    old_values: Tensor
    returns: Tensor
    magnet_log_probs: Tensor | None
    prediction_targets: Tensor | None


class NetworkInputs(NamedTuple):
    """What the network reads, with a row for each decision of a rollout."""

    observations: Floats
    critic_inputs: Floats  # with no columns if the critic reads the observations
    memory: Floats  # the seat's state before the decision; with no columns if there is no memory

    @classmethod
    def of(cls, buffer: SeatBuffer) -> "NetworkInputs":
        return cls(buffer.observations, buffer.critic_inputs, buffer.memory)


class LossInputs(NamedTuple):
    """The other fields of `Minibatch`, with a row for each decision of a rollout, or `ABSENT`."""

    masks: Masks
    actions: Integers
    old_log_probs: Floats
    advantages: Floats
    old_values: Floats
    returns: Floats
    magnet_log_probs: Floats = ABSENT
    prediction_targets: Floats = ABSENT


class PackedRows(NamedTuple):
    """Rows of a rollout in the order of torch's `PackedSequence`: step by step, the longest chunk first.

    Without a memory, there is one step.
    """

    rows: Integers
    batch_sizes: list[int]  # how many rows each step has

    @classmethod
    def of_rows(cls, rows: Integers) -> "PackedRows":
        return cls(rows, [len(rows)])

    @classmethod
    def of_chunks(cls, chunks: Integers) -> "PackedRows":
        """`chunks` (chunks, steps) holds the rows of each, padded with -1."""
        longest_first = np.argsort((chunks < 0).sum(axis=1), kind="stable")
        steps = chunks[longest_first].T
        is_real = steps >= 0
        return cls(steps[is_real], [size for size in is_real.sum(axis=1).tolist() if size])

    @property
    def first_rows(self) -> Integers:
        """The row at which each chunk begins."""
        return self.rows[: self.batch_sizes[0]]


def safe_log(probabilities: Floats) -> Floats:
    log_probs: Floats = np.log(probabilities + MIN_PROBABILITY)
    return log_probs


def shuffled_epochs(
    buffer: SeatBuffer,
    rows: Integers,
    settings: Hyperparameters,
    rng: np.random.Generator,
    thread_pool: ThreadPool,
) -> Iterator[list[PackedRows]]:
    """The minibatches of each epoch. A helper thread begins on the first, while the caller goes on."""

    def shuffle(*_: int) -> list[PackedRows]:
        return _shuffled_minibatches(buffer, rows, settings.batch_size, settings.unroll, rng)

    wait_for_first = thread_pool.start(shuffle, 1)
    return (shuffle() if epoch else wait_for_first()[0] for epoch in range(settings.n_epochs))


def _shuffled_minibatches(
    buffer: SeatBuffer, rows: Integers, batch_size: int, unroll: int, rng: np.random.Generator
) -> list[PackedRows]:
    """One epoch over `rows`. With a memory, it shuffles chunks of `unroll` decisions, for truncated BPTT."""
    count = max(1, round(len(rows) / batch_size))
    if not buffer.memory.shape[1]:
        return [PackedRows.of_rows(group) for group in random_groups(rows, count, rng)]
    starts = buffer.chunk_starts(unroll)
    groups = random_groups(starts, min(count, len(starts)), rng)
    return [PackedRows.of_chunks(buffer.chunks(unroll, group)) for group in groups]


def random_groups(rows: Integers, count: int, rng: np.random.Generator) -> list[Integers]:
    """`np.array_split(rng.permutation(rows), count)`, with each group in the order of `rows`.

    The CPU reads rows faster when they lie in order.
    """
    sizes = len(rows) // count + (np.arange(count) < len(rows) % count)
    starts = sizes.cumsum() - sizes
    group_of = np.empty(len(rows), np.int32)
    group_of[rng.permutation(len(rows))] = np.arange(count, dtype=np.int32).repeat(sizes)
    grouped = np.empty_like(rows)
    _counting_sort(rows, group_of, starts.copy(), grouped)
    return [
        grouped[start : start + size] for start, size in zip(starts.tolist(), sizes.tolist(), strict=True)
    ]


@kernel
def _counting_sort(
    rows: Integers, group_of: NDArray[np.int32], next_free: Integers, grouped: Integers
) -> None:
    for index in range(np.uint64(len(rows))):
        group = np.uint64(group_of[index])
        grouped[np.uint64(next_free[group])] = rows[index]
        next_free[group] += 1


def standardised(advantages: Floats, rows: Integers) -> Floats:
    """`advantages` less the mean, and over the standard deviation, of those in `rows`."""
    sample = advantages.take(rows)
    scaled: Floats = (advantages - sample.mean()) * (1 / (sample.std() + np.float32(1e-8)))
    return scaled
