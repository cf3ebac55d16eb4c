"""What an update asks of the code that works out its gradients."""

from contextlib import AbstractContextManager
from typing import Protocol

from trevite.common.compute.threads import ThreadPool
from trevite.common.types import Floats
from trevite.train.ppo.batches import LossInputs, NetworkInputs, PackedRows
from trevite.train.ppo.hyperparameters import Hyperparameters
from trevite.train.rollout.buffer import SeatBuffer


class Backend(Protocol):
    """`AutogradBackend` serves every network, loss and device. `FusedBackend` is faster, where it serves."""

    #: As the config's `ppo.backend` and the run's `run.json` give it.
    name: str

    def updating(self, settings: Hyperparameters, thread_pool: ThreadPool) -> AbstractContextManager[None]:
        """Surrounds the other calls. After it, the policy and its optimiser hold the outcome."""

    def values(self, buffer: SeatBuffer) -> Floats:
        """The critic's value of every row: (rows,)."""

    def values_at(self, inputs: NetworkInputs) -> Floats:
        """The critic's value of any positions, for a network with no memory: (rows,)."""

    def backward(
        self, network_inputs: NetworkInputs, loss_inputs: LossInputs, minibatch: PackedRows
    ) -> dict[str, float]:
        """Work out the gradient of the loss on `minibatch`, and return the loss's terms by name."""

    def step(self) -> None:
        """Scale that gradient down to `max_grad_norm`, and take a step of the optimiser."""

    def weights_are_finite(self) -> bool:
        """False once training has diverged."""
