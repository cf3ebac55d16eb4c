"""Recognising a perceptron by the torch functions that a `forward` calls, however it is written."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor
from torch.overrides import TorchFunctionMode

from trevite.agents.kinds.network import Activation
from trevite.agents.kinds.perceptron import Layer

ACTIVATIONS: dict[str, Activation] = {"relu": "relu", "relu_": "relu", "tanh": "tanh", "tanh_": "tanh"}
MULTIPLY = {"mul", "__mul__", "__rmul__"}
DIVIDE = {"div", "__truediv__"}
MAY_DO_NOTHING = {"dropout", "float", "to", "contiguous", "flatten", "as_tensor"}  # if they return the input


class Perceptron(NamedTuple):
    """What has been done to the observations so far."""

    layers: tuple[Layer, ...] = ()  # each a weight (inputs, outputs) and a bias (outputs,)
    activation: Activation | None = None  # between the layers
    ends_in_layer: bool = False  # rather than in an activation

    def scaled(self, factor: float) -> "Perceptron":
        """With its last layer's output multiplied by `factor`."""
        weight, bias = self.layers[-1]
        scale = np.float32(factor)
        return self._replace(layers=(*self.layers[:-1], (weight * scale, bias * scale)))


class PerceptronTracer(TorchFunctionMode):
    """Within a `with` block, follows all that is computed from `observations` on this thread."""

    def __init__(self, observations: Tensor) -> None:
        super().__init__()
        self._traced = {id(observations): Perceptron()}
        self._kept = [observations]  # so that no id is used twice
        self._lost = False

    def perceptron_behind(self, logits: Tensor) -> Perceptron | None:
        """None unless linear layers, one kind of activation and a constant factor alone gave `logits`."""
        traced = self._traced.get(id(logits))
        return traced if traced and traced.ends_in_layer and not self._lost else None

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: tuple[Any, ...] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        traced = [value for value in _flattened([*args, *kwargs.values()]) if id(value) in self._traced]
        if traced and not self._lost:
            is_first_argument = len(traced) == 1 and bool(args) and traced[0] is args[0]
            after = self._after(func.__name__, args, kwargs, result) if is_first_argument else None
            if after is None:
                self._lost = True
            else:
                self._traced[id(result)] = after
                self._kept.append(result)
        return result

    def _after(
        self, function: str, args: tuple[Any, ...], kwargs: Mapping[str, Any], result: object
    ) -> Perceptron | None:
        before = self._traced[id(args[0])]
        if function == "linear" and not before.ends_in_layer and not kwargs:
            return before._replace(layers=(*before.layers, _layer(*args[1:])), ends_in_layer=True)
        if function in MAY_DO_NOTHING and result is args[0] and not kwargs.get("training"):
            return before
        if not before.ends_in_layer:
            return None
        if function in ACTIVATIONS and before.activation in (None, ACTIVATIONS[function]):
            return before._replace(activation=ACTIVATIONS[function], ends_in_layer=False)
        if function in MULTIPLY | DIVIDE and not kwargs and isinstance(args[1], int | float) and args[1]:
            return before.scaled(args[1] if function in MULTIPLY else 1 / args[1])
        return None


def _layer(weight: Tensor, bias: Tensor | None = None) -> Layer:
    bias = weight.new_zeros(len(weight)) if bias is None else bias
    return weight.detach().cpu().numpy().T, bias.detach().cpu().numpy()


def _flattened(values: list[Any]) -> list[Any]:
    """With the items of lists and tuples, such as those that `torch.cat` takes."""
    return [item for value in values for item in (value if isinstance(value, list | tuple) else [value])]
