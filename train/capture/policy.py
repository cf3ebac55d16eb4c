"""A module's `forward` as an agent that later training does not change."""

import contextlib
import copy
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn

from trevite.agents.kinds.network import Network
from trevite.agents.kinds.onnx_model import first_positions
from trevite.agents.kinds.trained import Trained
from trevite.common.errors import InputError
from trevite.common.types import Json
from trevite.envs.spec import Spec
from trevite.train.capture.perceptron import PerceptronTracer
from trevite.train.networks.own_network import OwnNetwork

TRIAL_ROWS = 67  # unlike any likely number of features or actions, so that swapped axes show


class PolicyCapture:
    """Makes agents from `module.forward`, which maps observations (rows, inputs) to logits (rows, actions).

    :param table: the largest table that the agents are for
    :param inputs: how many numbers of an observation the module reads
    :param variants: the changes to the rules that they may also play
    """

    def __init__(self, module: nn.Module, table: Spec, inputs: int, variants: Sequence[Json]) -> None:
        self._module = module
        self._table = table
        self._inputs = inputs
        self._variants = variants
        self._observations = torch.tensor(first_positions(table, inputs, TRIAL_ROWS)[0])

    @torch.no_grad()
    def agent(self, temperature: float = 1.0) -> Trained:
        """A perceptron becomes a `Network`, which plays compiled. Any other module is played by torch."""
        observations = self._observations.clone()
        with _evaluating(self._module), PerceptronTracer(observations) as tracer:
            logits = self._module(observations)
        self._check(logits)
        if perceptron := tracer.perceptron_behind(logits):
            layers = perceptron.scaled(1 / temperature).layers
            return Network(self._table, layers, perceptron.activation or "relu", variants=self._variants)
        actor = _MaskedSoftmax(_copy_for_forward(self._module, self._observations.clone()), temperature)
        return OwnNetwork(self._table, actor, self._inputs, self._variants, type(self._module).__name__)

    def _check(self, logits: object) -> None:
        method = f"{type(self._module).__name__}.forward"
        wanted = (TRIAL_ROWS, len(self._table.moves))
        if not isinstance(logits, Tensor) or logits.shape != wanted:
            given = (
                f"shape {tuple(logits.shape)}" if isinstance(logits, Tensor) else f"a {type(logits).__name__}"
            )
            raise InputError(
                f"{method} must return logits of shape {wanted}, one for each of spec.moves, from "
                f"observations of shape {tuple(self._observations.shape)}; it returned {given}"
            )
        if logits.dtype != torch.float32:
            raise InputError(f"{method} must return logits as float32, not {logits.dtype}")
        if not (logits < torch.inf).all():  # minus infinity rules an action out
            raise InputError(f"{method} returns logits that are not finite: has training diverged?")
        sum_to_one = logits.min() >= 0 and (logits.sum(dim=1) - 1).abs().max() < 1e-5
        if sum_to_one and logits.min() < logits.max():
            raise InputError(f"{method} returns probabilities, and must return logits: leave out the softmax")


class _MaskedSoftmax(nn.Module):
    """From observations and masks to probabilities, as `OwnNetwork` asks."""

    def __init__(self, policy: nn.Module, temperature: float) -> None:
        super().__init__()
        self.policy = policy
        self.temperature = temperature

    def forward(self, observation: Tensor, action_mask: Tensor) -> list[Tensor]:
        logits = self.policy(observation) / self.temperature
        return [logits.masked_fill(action_mask.to(torch.int32) == 0, -1e30).softmax(1)]


@contextlib.contextmanager
def _evaluating(module: nn.Module) -> Iterator[None]:
    """Dropout is off, and batch norm uses its running statistics."""
    modes = {part: part.training for part in module.modules()}
    for part in modes:  # `eval` would call a method named `train`, which may be the user's own
        part.training = False
    try:
        yield
    finally:
        for part, was_training in modes.items():
            part.training = was_training


def _copy_for_forward(module: nn.Module, observations: Tensor) -> nn.Module:
    """A copy with only the attributes that `forward` reads, so without replay buffers and optimisers."""
    stripped = object.__new__(type(module))
    nn.Module.__init__(stripped)
    stripped.training = False
    attributes = vars(module) | module._modules | module._parameters | module._buffers
    with _evaluating(module):
        for name in sorted(
            _attributes_read(module, observations) & attributes.keys() - vars(stripped).keys()
        ):
            value = attributes[name]
            if isinstance(value, Tensor) and not isinstance(value, nn.Parameter):
                stripped.register_buffer(name, value.detach())  # so that a checkpoint of the pool has it
            else:
                setattr(stripped, name, value)
        return copy.deepcopy(stripped).requires_grad_(False)


def _attributes_read(module: nn.Module, observations: Tensor) -> set[str]:
    """The names that `forward` looks up on `self`, as seen by a stand-in that notes them."""
    names = set()

    def get_attribute(self: nn.Module, name: str) -> object:
        names.add(name)
        return object.__getattribute__(self, name)

    stand_in: nn.Module = object.__new__(
        type(type(module).__name__, (type(module),), {"__getattribute__": get_attribute})
    )
    vars(stand_in).update(vars(module))
    stand_in(observations)
    return names
