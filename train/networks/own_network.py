"""Any network but the perceptron and its GRU: played by torch while it trains, and stored as ONNX."""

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
from trevite.train.networks.policy import SeatPolicy
from trevite.train.sb3.hooks import copy_of

TOLERANCE = 1e-3
ROWS_AT_ONCE = 2048


class _Actor(nn.Module):
    """One decision for each row. It gives the probabilities, and then the next memory if there is one."""

    def __init__(self, policy: SeatPolicy) -> None:
        super().__init__()
        self.recurrent = policy.recurrent
        self.logits = nn.Sequential(policy.pi_features_extractor, *policy.actor)

    def forward(self, observation: Tensor, action_mask: Tensor, memory: Tensor | None = None) -> list[Tensor]:
        extractor, *layers = self.logits
        flow, after = extractor(observation), []
        if memory is not None:
            remembered, *after = self.recurrent(flow[None], memory)
            flow = torch.cat([flow, remembered[0]], dim=1)
        for layer in layers:
            flow = layer(flow)
        return [flow.masked_fill(action_mask.to(torch.int32) == 0, -1e30).softmax(1), *after]


class _Constant(nn.Module):
    def __init__(self, values: Tensor) -> None:
        super().__init__()
        self.values = nn.Buffer(values)

    def forward(self) -> Tensor:
        return self.values


def _for_export(actor: _Actor) -> _Actor:
    """A copy with its parametrized weights worked out, since ONNX lacks the operators of some."""
    actor = copy.deepcopy(actor).cpu()
    for module in [each for each in actor.modules() if is_parametrized(each)]:
        formulas = cast(nn.ModuleDict, module.parametrizations)
        # `remove_parametrizations` would change the module's class, which the policy shares.
        formulas.update({name: _Constant(formula()) for name, formula in formulas.items()})
    return actor


class OwnNetwork(Trained):
    """A copy of a policy's actor as it is now."""

    def __init__(self, spec: Spec, policy: SeatPolicy, inputs: int, variants: Sequence[Json]) -> None:
        super().__init__(spec, inputs, variants, "network")
        self.kind, self.seat_memory, self._device = policy.own_parts, policy.memory, policy.device
        self.actor = copy_of(_Actor(policy), policy).eval().requires_grad_(False)

    @torch.no_grad()
    def decide(self, observations: Floats, masks: Masks, *states: Floats) -> Floats:
        given, probabilities = (fitted(observations, self.inputs), masks), np.empty(masks.shape, np.float32)
        for first in range(0, len(masks), ROWS_AT_ONCE):
            rows = slice(first, first + ROWS_AT_ONCE)
            inputs = [torch.tensor(each[rows], device=self._device) for each in given]
            inputs += [torch.as_tensor(each[rows], device=self._device) for each in states]
            for out, values in zip((probabilities, *states), self.actor(*inputs), strict=True):
                out[rows] = values.cpu().numpy()
        return probabilities

    def as_onnx(self) -> OnnxAgent:
        """The same agent, after a check that it is."""
        need_extra("onnx", "onnx", "onnxruntime", "onnxscript")
        observations, masks = trial_steps(self.trained_for, self.inputs)
        example = [torch.tensor(each[0, :3]) for each in (observations, masks)]
        example += [torch.zeros(3, self.seat_memory)] if self.seat_memory else []
        try:
            with _quietly():
                program = torch.onnx.export(
                    _for_export(self.actor),
                    tuple(example),
                    output_names=["probabilities", "next_memory"][: len(example) - 1],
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
        stored = OnnxAgent(self.trained_for, Graph(model.SerializeToString(), self.kind), self.variants)
        wanted = _played(self, observations, masks)
        for rows in slice(1), slice(None):
            given = _played(stored, observations[:, rows], masks[:, rows])
            if not np.allclose(given, wanted[:, rows], atol=TOLERANCE):
                raise InputError(f"{self.kind} plays otherwise as ONNX: each row must depend on itself alone")
        return stored


def _played(agent: Trained, observations: Floats, masks: Masks) -> Floats:
    memory = np.zeros((masks.shape[1], agent.seat_memory), np.float32)
    return np.stack([agent.probabilities(*step, memory) for step in zip(observations, masks, strict=True)])


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter reports each of its stages, and warns of what is no fault of the user's."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        logging.disable(logging.NOTSET)
