"""Any network but the built-in one, as an agent: played by torch while it trains, and stored as ONNX."""

import contextlib
import copy
import io
import logging
import warnings
from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.parametrize import is_parametrized

from trevite.agents.kinds.onnx_model import Graph, OnnxAgent
from trevite.agents.kinds.trained import Trained, fitted
from trevite.common.errors import InputError, need_extra, one_line
from trevite.common.types import Floats, Json, Masks
from trevite.envs.spec import Spec
from trevite.train.networks.checks import trial_steps
from trevite.train.networks.process_state import torch_turn

TOLERANCE = 1e-3  # between torch's probabilities and ONNX's
ROWS_AT_ONCE = 2048
EXAMPLE_ROWS = 3  # torch would take a size of 0 or 1 for a constant


def masked_softmax(logits: Tensor, action_mask: Tensor) -> Tensor:
    """Probabilities over the legal actions, from an int8 mask, in operators that ONNX has."""
    return logits.masked_fill(action_mask.to(torch.int32) == 0, -1e30).softmax(dim=1)


class OwnNetwork(Trained):
    """An agent that a frozen torch module plays.

    :param actor: takes observations (rows, inputs), masks (rows, actions) and any memory (rows, seat_memory).
        It returns a list: the probabilities, and then the next memory if there is one.
    :param kind: what messages call it
    """

    def __init__(
        self,
        spec: Spec,
        actor: nn.Module,
        inputs: int,
        variants: Sequence[Json],
        kind: str,
        seat_memory: int = 0,
    ) -> None:
        super().__init__(spec, inputs, variants, "network")
        self.actor = actor
        self.kind = kind
        self.seat_memory = seat_memory
        self._device = next(actor.parameters(), torch.empty(0)).device

    @torch.no_grad()
    def decide(self, observations: Floats, masks: Masks, *memory: Floats) -> Floats:
        observations = fitted(observations, self.inputs)
        probabilities = np.empty(masks.shape, np.float32)
        for start in range(0, len(masks), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            # These two are copied, since the module may change them. The memory is replaced anyway.
            inputs = [torch.tensor(array[rows], device=self._device) for array in (observations, masks)]
            inputs += [torch.as_tensor(array[rows], device=self._device) for array in memory]
            for array, output in zip((probabilities, *memory), self.actor(*inputs), strict=True):
                array[rows] = output.cpu().numpy()
        return probabilities

    def as_onnx(self) -> OnnxAgent:
        """The same agent, after a check that it is."""
        need_extra("onnx", "onnx", "onnxruntime", "onnxscript")
        observations, masks = trial_steps(self.trained_for, self.inputs)
        graph = Graph(self._exported(observations[0, :EXAMPLE_ROWS], masks[0, :EXAMPLE_ROWS]), self.kind)
        stored = OnnxAgent(self.trained_for, graph, self.variants)
        expected = _play_steps(self, observations, masks)
        for seats in slice(1), slice(None):  # one alone, and all together
            played = _play_steps(stored, observations[:, seats], masks[:, seats])
            if not np.allclose(played, expected[:, seats], atol=TOLERANCE):
                raise InputError(f"{self.kind} plays otherwise as ONNX: each row must depend on itself alone")
        return stored

    def _exported(self, observations: Floats, masks: Masks) -> bytes:
        example = [torch.tensor(observations), torch.tensor(masks)]
        output_names = ["probabilities"]
        if self.seat_memory:
            example.append(torch.zeros(len(masks), self.seat_memory))
            output_names.append("next_memory")
        try:
            with torch_turn(seed=0), _quietly():  # the exporter changes settings of the whole process
                program = torch.onnx.export(
                    _without_parametrizations(self.actor),
                    tuple(example),
                    output_names=output_names,
                    dynamic_shapes=[{0: torch.export.Dim("batch")}] * len(example),
                    dynamo=True,
                )
            assert program is not None
            model = program.model_proto
        except Exception as error:  # tracing runs the user's code
            cause = one_line(error.__cause__ or error)
            raise InputError(
                f"{self.kind} cannot be stored, since torch cannot write it as ONNX: {cause}"
            ) from error
        for part in model.graph, *model.graph.node:  # these name the user's files
            del part.metadata_props[:]
        return cast(bytes, model.SerializeToString())


class _Constant(nn.Module):
    def __init__(self, values: Tensor) -> None:
        super().__init__()
        self.values = nn.Buffer(values)

    def forward(self) -> Tensor:
        return self.values


def _without_parametrizations(actor: nn.Module) -> nn.Module:
    """A copy on the CPU with its parametrized weights worked out, since ONNX lacks the operators of some."""
    actor = copy.deepcopy(actor).cpu()
    for module in list(filter(is_parametrized, actor.modules())):
        formulas = cast(nn.ModuleDict, module.parametrizations)
        # `remove_parametrizations` would change the module's class, which the policy shares.
        formulas.update({name: _Constant(formula()) for name, formula in formulas.items()})
    return actor


def _play_steps(agent: Trained, observations: Floats, masks: Masks) -> Floats:
    """The probabilities (steps, seats, actions), with each seat's memory carried from step to step."""
    memory = np.zeros((masks.shape[1], agent.seat_memory), np.float32)
    return np.stack([agent.probabilities(*step, memory) for step in zip(observations, masks, strict=True)])


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter reports each of its stages, and warns of what is no fault of the user's."""
    disabled_before = logging.root.manager.disable
    logging.disable(max(logging.WARNING, disabled_before))
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        logging.disable(disabled_before)
