"""The CPU back end on other processors."""

from __future__ import annotations

from pathlib import Path

import onnxruntime

from vinescan.arrays import Floats, Pixels

onnxruntime.disable_telemetry_events()


class OnnxRuntimeEngine:
    def __init__(self, model: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # callers run one frame on each core
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._input_name = self._session.get_inputs()[0].name
        self._output_names = [output.name for output in self._session.get_outputs()]

    def run(self, rgb: Pixels) -> dict[str, Floats]:
        return dict(zip(self._output_names, self._session.run(None, {self._input_name: rgb})))
