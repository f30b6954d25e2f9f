"""One interface to the runtimes that execute an ONNX file."""

from __future__ import annotations

import logging
import os
import platform
from enum import Enum
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from vinescan.errors import VinescanError

if TYPE_CHECKING:  # `vinescan --help` needs this module, and must not wait for NumPy
    from vinescan.arrays import Floats, Pixels

logger = logging.getLogger(__name__)


class Backend(str, Enum):
    AUTO = "auto"
    TENSORRT = "tensorrt"  # INT8 where `vinescan engines` has passed it, and else FP16
    TENSORRT_FP16 = "tensorrt-fp16"
    TENSORRT_INT8 = "tensorrt-int8"
    OPENVINO = "openvino"
    ONNXRUNTIME = "onnxruntime"


GPU_BACKENDS = (Backend.TENSORRT, Backend.TENSORRT_FP16, Backend.TENSORRT_INT8)
PACKAGES = {
    **dict.fromkeys(GPU_BACKENDS, ("tensorrt", "pycuda", "onnx")),
    Backend.OPENVINO: ("openvino",),
    Backend.ONNXRUNTIME: ("onnxruntime",),
}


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


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vinescan"


def choose_backend(wanted: Backend = Backend.AUTO) -> Backend:
    """The wanted back end, or the fastest that is installed."""
    usual = Backend.TENSORRT, Backend.OPENVINO, Backend.ONNXRUNTIME
    for backend in usual if wanted is Backend.AUTO else [wanted]:
        missing = " and ".join(name for name in PACKAGES[backend] if find_spec(name) is None)
        if not missing:
            return backend
        if wanted is Backend.AUTO and backend in GPU_BACKENDS and find_spec("tensorrt"):
            logger.warning("TensorRT is installed without %s, so the CPU does the work.", missing)
    raise VinescanError(f"The {backend.value} back end needs {missing} installed.")


def idle_gpu_fault(backend: Backend) -> str:
    """What to tell the driver if a kit that should have a GPU works on its CPU."""
    should_have_gpu = platform.machine() == "aarch64" or find_spec("tensorrt")
    if backend in GPU_BACKENDS or not should_have_gpu:
        return ""
    return "The networks run on the CPU. Install the gpu extra, and run `vinescan engines`."


def cpu_backends() -> list[Backend]:
    """Those that are installed, the most exact first."""
    return [b for b in (Backend.ONNXRUNTIME, Backend.OPENVINO) if find_spec(PACKAGES[b][0])]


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
    if backend in GPU_BACKENDS:
        from vinescan.engines.tensorrt_engine import TensorRtEngine

        return TensorRtEngine(model, input_shape, backend)
    if backend is Backend.OPENVINO:
        from vinescan.engines.openvino_engine import OpenVinoEngine

        return OpenVinoEngine(model, input_shape, usable_cores())
    from vinescan.engines.onnxruntime_engine import OnnxRuntimeEngine

    return OnnxRuntimeEngine(model)
