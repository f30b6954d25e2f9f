"""The GPU back end: TensorRT, with pycuda for memory and streams."""

from __future__ import annotations

import contextlib
import hashlib
import logging
import queue
import threading
import weakref
from pathlib import Path
from typing import Any, Iterator

import numpy as np
import pycuda.driver as cuda
import tensorrt as trt

import vinescan
from vinescan.arrays import Floats, Pixels
from vinescan.engines import Backend, cache_folder
from vinescan.engines.int8 import RANGES_KEY
from vinescan.engines.tensorrt_build import build_plan
from vinescan.errors import VinescanError
from vinescan.outputs import write_atomically

LANES = 2  # so that one frame is copied while another is computed
logger = logging.getLogger(__name__)
_build_lock = threading.Lock()  # builds side by side would spoil each other's timing trials
_trt_logger = trt.Logger(trt.Logger.WARNING)
# trt.nptype of TensorRT 8.5 crashes with NumPy 1.24.
_NUMPY_TYPES = {"UINT8": np.uint8, "HALF": np.float16, "FLOAT": np.float32}


class TensorRtEngine:
    def __init__(self, model: Path, input_shape: tuple[int, ...], backend: Backend) -> None:
        device = _device()
        self._cuda_context = device.retain_primary_context()
        is_int8 = backend is Backend.TENSORRT_INT8 or (
            backend is Backend.TENSORRT and _approval(model).exists()
        )
        is_int8 = is_int8 and RANGES_KEY.encode() in model.read_bytes()
        is_shared = bool(device.get_attribute(cuda.device_attribute.INTEGRATED))
        with _build_lock, _current(self._cuda_context):
            runtime = trt.Runtime(_trt_logger)
            engine = _load(runtime, model, input_shape, is_int8)
            self._lanes = [_Lane(engine, input_shape, is_shared) for _ in range(LANES)]
        self._free: queue.SimpleQueue[int] = queue.SimpleQueue()
        for number in range(LANES):
            self._free.put(number)
        weakref.finalize(self, _release, self._cuda_context, self._lanes, [runtime, engine])

    def run(self, rgb: Pixels) -> dict[str, Floats]:
        number = self._free.get()
        try:
            with _current(self._cuda_context):
                return self._lanes[number].run(rgb)
        finally:
            self._free.put(number)


class _Lane:
    """A stream with its own buffers, allocated once."""

    def __init__(self, engine: Any, input_shape: tuple[int, ...], is_shared: bool) -> None:
        """A Jetson's GPU shares the CPU's memory, so nothing is copied there."""
        self._execution, self._stream = engine.create_execution_context(), cuda.Stream()
        names = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
        (self._input,) = [n for n in names if engine.get_tensor_mode(n) == trt.TensorIOMode.INPUT]
        self._outputs = [name for name in names if name != self._input]
        self._execution.set_input_shape(self._input, input_shape)
        self._host, self._device = {}, {}
        flags = cuda.host_alloc_flags.DEVICEMAP if is_shared else 0
        for name in names:
            shape = tuple(self._execution.get_tensor_shape(name))
            dtype = _NUMPY_TYPES[engine.get_tensor_dtype(name).name]
            host = self._host[name] = cuda.pagelocked_empty(shape, dtype, mem_flags=flags)
            if not is_shared:
                self._device[name] = cuda.mem_alloc(host.nbytes)
            address = host.base.get_device_pointer() if is_shared else self._device[name]
            self._execution.set_tensor_address(name, int(address))

    def run(self, rgb: Pixels) -> dict[str, Floats]:
        np.copyto(self._host[self._input], rgb)
        if self._device:
            cuda.memcpy_htod_async(self._device[self._input], self._host[self._input], self._stream)
        if not self._execution.execute_async_v3(self._stream.handle):
            raise VinescanError("TensorRT failed to run the network; its log above says why.")
        for name in self._outputs if self._device else ():
            cuda.memcpy_dtoh_async(self._host[name], self._device[name], self._stream)
        self._stream.synchronize()
        return {name: np.array(self._host[name], np.float32) for name in self._outputs}


def approve_int8(model: Path, has_passed: bool) -> None:
    """For this model, GPU and version of TensorRT."""
    if has_passed:
        write_atomically(_approval(model), b"")
    else:
        _approval(model).unlink(missing_ok=True)


def _approval(model: Path) -> Path:
    return _cached(model, ".int8-passed")


def _cached(model: Path, suffix: str, *details: object) -> Path:
    made_for = repr((_device().name(), trt.__version__, vinescan.__version__, details)).encode()
    key = hashlib.sha256(model.read_bytes() + made_for).hexdigest()[:16]
    return cache_folder() / f"{model.stem}-{key}{suffix}"


def _device() -> Any:
    try:
        cuda.init()
        return cuda.Device(0)
    except cuda.Error as error:
        raise VinescanError(
            f"TensorRT found no usable GPU ({error}). Choose a CPU back end with --backend."
        ) from error


def _load(runtime: Any, model: Path, input_shape: tuple[int, ...], is_int8: bool) -> Any:
    path = _cached(model, ".plan", input_shape, is_int8)
    engine = runtime.deserialize_cuda_engine(path.read_bytes()) if path.exists() else None
    if engine is None:
        logger.warning("Building a TensorRT engine for %s. This happens once.", model.name)
        plan = build_plan(trt, _trt_logger, model, input_shape, is_int8)
        write_atomically(path, plan)
        engine = runtime.deserialize_cuda_engine(plan)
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


def _release(cuda_context: Any, lanes: list[_Lane], parents: list[Any]) -> None:
    """Each thing must go before what made it."""
    with _current(cuda_context):
        lanes.clear()
        while parents:
            parents.pop()
