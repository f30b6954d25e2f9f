"""The CPU back end on x86-64."""

from __future__ import annotations

import sys
import threading
from pathlib import Path
from typing import Any

import numpy as np

from vinescan.arrays import Floats, Pixels
from vinescan.engines import Signature
from vinescan.engines.int8 import LEAST_PIXELS_KEY, ranges_in

# Importing OpenVINO sends a usage event, unless its telemetry package fails to import.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

# Version 2024.4, the last for Python 3.8, keeps them one level down.
operations = getattr(openvino, "opset13", None) or openvino.runtime.opset13

# Threads that race through OpenVINO's first NumPy conversion deadlock on the GIL.
_NUMPY_LOCK = threading.Lock()


def signature_of(model: Path) -> Signature:
    graph = openvino.Core().read_model(model)
    image = graph.input()
    return Signature(
        tuple(size.get_length() if size.is_static else None for size in image.partial_shape),
        image.element_type == openvino.Type.f32,
        tuple(result.get_friendly_name().partition("/sink_port")[0] for result in graph.results),
        _metadata(graph),
    )


def _metadata(graph: Any) -> dict[str, str]:
    entries = (
        graph.get_rt_info(["framework"]).astype(dict) if graph.has_rt_info("framework") else {}
    )
    return {key: value.astype(str) for key, value in entries.items()}


def _round_to_eight_bits(graph: Any) -> None:
    """Where the model allows it. OpenVINO then picks integer kernels for those convolutions."""
    ranges = ranges_in(_metadata(graph))
    rounded_inputs: dict[Any, Any] = {}

    def rounded(values: Any, low: Floats, high: Floats, levels: int) -> Any:
        limits = [np.asarray(limit, np.float32) for limit in (low, high)]
        return operations.fake_quantize(values, *limits, *limits, levels).output(0)

    for node in graph.get_ordered_ops() if ranges else ():
        if node.get_friendly_name() in ranges:
            low, high, weight_steps = ranges[node.get_friendly_name()]
            (reader,) = node.output(0).get_target_inputs()
            largest = 127 * np.reshape(weight_steps, (-1, 1, 1, 1))
            reader.replace_source_output(rounded(node, -largest, largest, 255))
            while not reader.get_node().get_type_name().endswith("Convolution"):
                (reader,) = reader.get_node().output(0).get_target_inputs()
            source = reader.get_node().input_value(0)
            if source not in rounded_inputs:
                rounded_inputs[source] = rounded(source, np.array(low), np.array(high), 256)
            reader.get_node().input(0).replace_source_output(rounded_inputs[source])
    # Rounding averages out in a pool, and then its maker need write no floats at all.
    for source, values in rounded_inputs.items():
        for reader in source.get_target_inputs():
            if reader.get_node().get_type_name() == "AvgPool":
                reader.replace_source_output(values)


class OpenVinoEngine:
    """Each call uses one core: frames side by side are quicker than one frame on all cores."""

    def __init__(self, model: Path, input_shape: tuple[int, ...], cores: int) -> None:
        core = openvino.Core()
        with _NUMPY_LOCK:
            graph = core.read_model(model)
            graph.reshape(list(input_shape))
            if np.prod(input_shape[1:3]) >= int(_metadata(graph).get(LEAST_PIXELS_KEY, 0)):
                _round_to_eight_bits(graph)
        options = {
            "NUM_STREAMS": cores,
            "INFERENCE_NUM_THREADS": cores,
            "ENABLE_CPU_PINNING": False,
        }
        self._compiled = core.compile_model(graph, "CPU", options)
        self._per_thread = threading.local()
        with _NUMPY_LOCK:
            self.run(np.zeros(input_shape, graph.input().element_type.to_dtype()))

    def run(self, rgb: Pixels) -> dict[str, Floats]:
        if not hasattr(self._per_thread, "request"):
            self._per_thread.request = self._compiled.create_infer_request()
        outputs = self._per_thread.request.infer(rgb, share_inputs=True)
        return {name: values for port, values in outputs.items() for name in port.names}
