"""A network as an ONNX graph, from observations and masks to probabilities."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import trevite
from trevite.agents.stored.network import Network
from trevite.envs.spec import Spec

# Old enough for the runtimes of phones and browsers, and new enough for a Softmax over one axis.
OPSET, IR_VERSION = 13, 7
ACTIVATIONS = {"relu": "Relu", "tanh": "Tanh"}
OBSERVATION, MASK, PROBABILITIES = "observation", "action_mask", "probabilities"


def onnx_model(network: Network, spec: Spec, metadata: dict[str, str]) -> onnx.ModelProto:
    """It takes observations of `spec.size`, in batches of any length."""
    constants = {"illegal": np.array(np.finfo(np.float32).min)}
    nodes, flow = [], OBSERVATION
    for depth, (weight, bias) in enumerate(network.layers):
        if depth == 0:
            # Cutting or zero-padding the observation is the same as padding or cutting these rows.
            weight = np.pad(weight[: spec.size], ((0, max(0, spec.size - len(weight))), (0, 0)))
        else:
            nodes.append(
                helper.make_node(ACTIVATIONS[network.activation], [flow], [flow := f"hidden_{depth}"])
            )
        constants |= {f"weight_{depth}": weight, f"bias_{depth}": bias}
        nodes.append(
            helper.make_node("Gemm", [flow, f"weight_{depth}", f"bias_{depth}"], [flow := f"sum_{depth}"])
        )
    nodes += [
        helper.make_node("Cast", [MASK], ["legal"], to=TensorProto.BOOL),
        helper.make_node("Where", ["legal", flow, "illegal"], ["logits"]),
        helper.make_node("Softmax", ["logits"], [PROBABILITIES], axis=1),
    ]
    actions = len(spec.moves)
    graph = helper.make_graph(
        nodes,
        spec.game.id,
        inputs=[
            helper.make_tensor_value_info(OBSERVATION, TensorProto.FLOAT, ["batch", spec.size]),
            helper.make_tensor_value_info(MASK, TensorProto.INT8, ["batch", actions]),
        ],
        outputs=[helper.make_tensor_value_info(PROBABILITIES, TensorProto.FLOAT, ["batch", actions])],
        initializer=[
            numpy_helper.from_array(values.astype(np.float32), name) for name, values in constants.items()
        ],
    )
    model = helper.make_model(
        graph,
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="trevite",
        producer_version=trevite.__version__,
    )
    helper.set_model_props(model, metadata)
    onnx.checker.check_model(model, full_check=True)
    return model
