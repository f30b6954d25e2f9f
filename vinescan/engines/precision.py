"""ONNX graphs rewritten to say their own precision, which is how TensorRT is told."""

from __future__ import annotations

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from vinescan.engines.int8 import ranges_in


def in_half_precision(graph_bytes: bytes) -> bytes:
    """Outputs become FP16, and so does an input that is not pixels."""
    model = onnx.load_from_string(graph_bytes)
    graph = model.graph
    stay_float = {
        name for node in graph.node if node.op_type == "Resize" for name in node.input[1:]
    }
    tensors = [tensor for tensor in graph.initializer if tensor.name not in stay_float]
    for node in (node for node in graph.node if node.output[0] not in stay_float):
        tensors += [attribute.t for attribute in node.attribute]
        for attribute in node.attribute:
            if attribute.name == "to" and attribute.i == TensorProto.FLOAT:
                attribute.i = TensorProto.FLOAT16
    for tensor in (tensor for tensor in tensors if tensor.data_type == TensorProto.FLOAT):
        halved = numpy_helper.to_array(tensor).clip(-65504, 65504).astype(np.float16)
        tensor.CopyFrom(numpy_helper.from_array(halved, tensor.name))
    for value in (*graph.input, *graph.output, *graph.value_info):
        if value.type.tensor_type.elem_type == TensorProto.FLOAT and value.name not in stay_float:
            value.type.tensor_type.elem_type = TensorProto.FLOAT16
    return bytes(model.SerializeToString())


def in_eight_bits(graph_bytes: bytes) -> bytes:
    """With the pairs of nodes that round each convolution's input and weights, about zero."""
    model = onnx.load_from_string(graph_bytes)
    graph = model.graph
    nodes: list[onnx.NodeProto] = []
    ranges = ranges_in({entry.key: entry.value for entry in model.metadata_props})
    rounded_names = set()

    def rounded(name: str, steps: float | list[float]) -> str:
        inputs = [name, f"{name}/step", f"{name}/zero"]
        if name not in rounded_names:
            rounded_names.add(name)
            step, zero = np.array(steps, np.float32), np.zeros(np.shape(steps), np.int8)
            graph.initializer.append(numpy_helper.from_array(step, inputs[1]))
            graph.initializer.append(numpy_helper.from_array(zero, inputs[2]))
            nodes.append(helper.make_node("QuantizeLinear", inputs, [f"{name}/int8"], axis=0))
            inputs[0] = f"{name}/int8"
            nodes.append(helper.make_node("DequantizeLinear", inputs, [f"{name}/rounded"], axis=0))
        return f"{name}/rounded"

    for node in graph.node:
        if node.op_type == "Conv" and node.input[1] in ranges:
            low, high, weight_steps = ranges[node.input[1]]
            node.input[0] = rounded(node.input[0], max(-low, high) / 127)
            node.input[1] = rounded(node.input[1], weight_steps)
        nodes.append(node)
    graph.ClearField("node")
    graph.node.extend(nodes)
    return bytes(model.SerializeToString())
