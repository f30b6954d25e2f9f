"""The CPU back end on x86-64."""

from __future__ import annotations

import sys
import threading
from pathlib import Path

import numpy as np

from vinescan.arrays import Floats, Pixels
from vinescan.engines import Signature

# Importing OpenVINO sends a usage event, unless its telemetry package fails to import.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402


def signature_of(model: Path) -> Signature:
    graph = openvino.Core().read_model(model)
    image = graph.input()
    metadata = (
        graph.get_rt_info(["framework"]).astype(dict) if graph.has_rt_info("framework") else {}
    )
    return Signature(
        tuple(size.get_length() if size.is_static else None for size in image.partial_shape),
        image.element_type == openvino.Type.f32,
        tuple(result.get_friendly_name().partition("/sink_port")[0] for result in graph.results),
        {key: value.astype(str) for key, value in metadata.items()},
    )


class OpenVinoEngine:
    """Each call uses one core: frames side by side are quicker than one frame on all cores."""

    def __init__(self, model: Path, input_shape: tuple[int, ...], cores: int) -> None:
        core = openvino.Core()
        graph = core.read_model(model)
        graph.reshape(list(input_shape))
        options = {
            "NUM_STREAMS": cores,
            "INFERENCE_NUM_THREADS": cores,
            "ENABLE_CPU_PINNING": False,
        }
        self._compiled = core.compile_model(graph, "CPU", options)
        self._per_thread = threading.local()
        # Threads that race through OpenVINO's first NumPy conversion deadlock on the GIL.
        self.run(np.zeros(input_shape, graph.input().element_type.to_dtype()))

    def run(self, rgb: Pixels) -> dict[str, Floats]:
        if not hasattr(self._per_thread, "request"):
            self._per_thread.request = self._compiled.create_infer_request()
        outputs = self._per_thread.request.infer(rgb)
        return {name: values for port, values in outputs.items() for name in port.names}
