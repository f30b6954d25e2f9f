"""The CPU back end on other processors."""

from __future__ import annotations

from pathlib import Path

import onnxruntime

from vinescan.arrays import Floats, Pixels
from vinescan.engines import Signature

onnxruntime.disable_telemetry_events()


def signature_of(model: Path) -> Signature:
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    (image,) = session.get_inputs()
    return Signature(
        tuple(size if isinstance(size, int) else None for size in image.shape),
        image.type == "tensor(float)",
        tuple(output.name for output in session.get_outputs()),
        session.get_modelmeta().custom_metadata_map,
    )


class OnnxRuntimeEngine:
    def __init__(self, model: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # callers run one frame on each core
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._input_name = self._session.get_inputs()[0].name
        self._output_names = [output.name for output in self._session.get_outputs()]

    def run(self, rgb: Pixels) -> dict[str, Floats]:
        return dict(zip(self._output_names, self._session.run(None, {self._input_name: rgb})))
