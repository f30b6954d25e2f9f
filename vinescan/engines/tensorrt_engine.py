"""The GPU back end: TensorRT, with pycuda for memory and streams."""

from __future__ import annotations

import contextlib
import hashlib
import logging
import os
import threading
import weakref
from pathlib import Path
from typing import Any, Iterator

import numpy as np
import pycuda.driver as cuda
import tensorrt as trt

from vinescan.arrays import Floats, Pixels
from vinescan.engines.tensorrt_build import build_plan
from vinescan.errors import VinescanError
from vinescan.outputs import write_atomically

logger = logging.getLogger(__name__)
_trt_logger = trt.Logger(trt.Logger.WARNING)
# trt.nptype of TensorRT 8.5 crashes with NumPy 1.24.
_NUMPY_TYPES = {"UINT8": np.uint8, "HALF": np.float16, "FLOAT": np.float32}


class TensorRtEngine:
    def __init__(self, model: Path, input_shape: tuple[int, ...]) -> None:
        try:
            cuda.init()
            device = cuda.Device(0)
            self._cuda_context = device.retain_primary_context()
        except cuda.Error as error:
            raise VinescanError(
                f"TensorRT found no usable GPU ({error}). Choose a CPU back end with --backend."
            ) from error
        self._lock = threading.Lock()
        with _current(self._cuda_context):
            self._sessions = [_Session(model, input_shape, device.name())]
        weakref.finalize(self, _release, self._cuda_context, self._sessions)

    def run(self, rgb: Pixels) -> dict[str, Floats]:
        with self._lock, _current(self._cuda_context):
            return self._sessions[0].run(rgb)


class _Session:
    """Everything that lives on the GPU, allocated once."""

    def __init__(self, model: Path, input_shape: tuple[int, ...], gpu_name: str) -> None:
        self._runtime = trt.Runtime(_trt_logger)
        self._engine = engine = self._load(model, input_shape, gpu_name)
        self._execution = engine.create_execution_context()
        self._stream = cuda.Stream()
        names = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
        (self._input,) = [n for n in names if engine.get_tensor_mode(n) == trt.TensorIOMode.INPUT]
        self._outputs = [name for name in names if name != self._input]
        self._execution.set_input_shape(self._input, input_shape)
        self._host, self._device = {}, {}
        for name in names:
            shape = tuple(self._execution.get_tensor_shape(name))
            dtype = _NUMPY_TYPES[engine.get_tensor_dtype(name).name]
            self._host[name] = cuda.pagelocked_empty(shape, dtype)
            self._device[name] = cuda.mem_alloc(self._host[name].nbytes)
            self._execution.set_tensor_address(name, int(self._device[name]))

    def run(self, rgb: Pixels) -> dict[str, Floats]:
        np.copyto(self._host[self._input], rgb)
        cuda.memcpy_htod_async(self._device[self._input], self._host[self._input], self._stream)
        if not self._execution.execute_async_v3(self._stream.handle):
            raise VinescanError("TensorRT failed to run the network; its log above says why.")
        for name in self._outputs:
            cuda.memcpy_dtoh_async(self._host[name], self._device[name], self._stream)
        self._stream.synchronize()
        return {name: np.array(self._host[name], np.float32) for name in self._outputs}

    def _load(self, model: Path, input_shape: tuple[int, ...], gpu_name: str) -> Any:
        made_for = repr((input_shape, gpu_name, trt.__version__)).encode()
        key = hashlib.sha256(model.read_bytes() + made_for).hexdigest()[:16]
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vinescan"
        path = cache / f"{model.stem}-{key}.plan"
        engine = self._runtime.deserialize_cuda_engine(path.read_bytes()) if path.exists() else None
        if engine is None:
            logger.warning("Building a TensorRT engine for %s. This happens once.", model.name)
            plan = build_plan(trt, _trt_logger, model, input_shape)
            write_atomically(path, plan)
            engine = self._runtime.deserialize_cuda_engine(plan)
        if engine is None:
            raise VinescanError(f"TensorRT cannot load its own engine for {model.name}.")
        return engine


@contextlib.contextmanager
def _current(cuda_context: Any) -> Iterator[None]:
    """A CUDA context belongs to a thread, and one left pushed aborts Python at exit."""
    cuda_context.push()
    try:
        yield
    finally:
        cuda_context.pop()


def _release(cuda_context: Any, sessions: list[_Session]) -> None:
    with _current(cuda_context):
        sessions.clear()
