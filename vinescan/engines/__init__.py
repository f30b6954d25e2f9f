"""One interface to the runtimes that execute an ONNX file."""

from __future__ import annotations

import logging
import os
from enum import Enum
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple, Protocol

from vinescan.arrays import Floats, Pixels
from vinescan.errors import VinescanError

logger = logging.getLogger(__name__)


class Backend(str, Enum):
    AUTO = "auto"
    TENSORRT = "tensorrt"
    OPENVINO = "openvino"
    ONNXRUNTIME = "onnxruntime"


class Engine(Protocol):
    def run(self, rgb: Pixels) -> dict[str, Floats]:
        """Run the network on a batch of one. Any thread may call it, several at once."""


class Signature(NamedTuple):
    input_shape: tuple[int | None, ...]  # None where any size will do
    is_float32: bool
    output_names: tuple[str, ...]
    metadata: dict[str, str]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def choose_backend(wanted: Backend = Backend.AUTO) -> Backend:
    """The wanted back end, or the fastest that is installed."""
    packages = {
        Backend.TENSORRT: ("tensorrt", "pycuda"),
        Backend.OPENVINO: ("openvino",),
        Backend.ONNXRUNTIME: ("onnxruntime",),
    }
    missing: list[str] = []
    for backend in packages if wanted is Backend.AUTO else [wanted]:
        missing = [name for name in packages[backend] if find_spec(name) is None]
        if not missing:
            return backend
        if wanted is Backend.AUTO and missing == ["pycuda"]:
            logger.warning("TensorRT is installed but pycuda is not, so the CPU does the work.")
    raise VinescanError(f"The {backend.value} back end needs {' and '.join(missing)} installed.")


def read_signature(model: Path) -> Signature:
    """Through a CPU runtime, of which every installation has one."""
    if find_spec("openvino"):
        from vinescan.engines.openvino_engine import signature_of
    else:
        from vinescan.engines.onnxruntime_engine import signature_of
    try:
        return signature_of(model)
    except Exception as error:  # the runtimes' errors share no narrower type
        raise VinescanError(f"{model} is not an ONNX model with one image as input.") from error


def open_engine(model: Path, input_shape: tuple[int, ...], backend: Backend) -> Engine:
    backend = choose_backend(backend)
    if backend is Backend.TENSORRT:
        from vinescan.engines.tensorrt_engine import TensorRtEngine

        return TensorRtEngine(model, input_shape)
    if backend is Backend.OPENVINO:
        from vinescan.engines.openvino_engine import OpenVinoEngine

        return OpenVinoEngine(model, input_shape, usable_cores())
    from vinescan.engines.onnxruntime_engine import OnnxRuntimeEngine

    return OnnxRuntimeEngine(model)
