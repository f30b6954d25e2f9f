"""The CPU back end on x86-64."""

from __future__ import annotations

import sys
import threading
from pathlib import Path

import numpy as np

from vinescan.arrays import Floats, Pixels

# Importing OpenVINO sends a usage event, unless its telemetry package fails to import.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402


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
        self.run(np.zeros(input_shape, np.uint8))

    def run(self, rgb: Pixels) -> dict[str, Floats]:
        if not hasattr(self._per_thread, "request"):
            self._per_thread.request = self._compiled.create_infer_request()
        outputs = self._per_thread.request.infer(rgb)
        return {name: values for port, values in outputs.items() for name in port.names}
