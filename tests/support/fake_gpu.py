"""Stand-ins for pycuda and the TensorRT runtime that enforce their rules and compute on the CPU.

They check our buffer, stream and context handling. They say nothing about a real GPU.
"""

import collections
import copy
import threading
from types import SimpleNamespace

import numpy as np
import onnxruntime


class FakeGpu:
    def __init__(self):
        self.depths = collections.Counter()  # of each thread's context stack
        self.memory, self.builds, self.is_integrated, self.copies = {}, [], False, 0
        self.streams = []
        context = SimpleNamespace(push=lambda: self._stack(1), pop=lambda: self._stack(-1))
        self.cuda = SimpleNamespace(
            Error=OSError,
            init=lambda: None,
            Device=lambda _: SimpleNamespace(
                name=lambda: "Fake",
                retain_primary_context=lambda: context,
                get_attribute=lambda _: int(self.is_integrated),
            ),
            device_attribute=SimpleNamespace(INTEGRATED=18),
            host_alloc_flags=SimpleNamespace(DEVICEMAP=2),
            Stream=self._new_stream,
            pagelocked_empty=self._pinned,
            mem_alloc=self._allocate,
            memcpy_htod_async=lambda to, host, stream: self._copy(self.memory[to], host, stream),
            memcpy_dtoh_async=lambda host, at, stream: self._copy(host, self.memory[at], stream),
        )
        self.trt = SimpleNamespace(
            __version__="8.5.2",
            Logger=type("Logger", (), {"WARNING": 2, "__init__": lambda *_: None}),
            Runtime=lambda _: SimpleNamespace(deserialize_cuda_engine=self._deserialize),
            TensorIOMode=SimpleNamespace(INPUT="input"),
        )

    def build_plan(self, _trt, _logger, model, _shape, is_int8):
        self.builds.append((model.stem, is_int8))
        return model.read_bytes() + b"plan"

    def later(self, stream_handle, work):
        """Asynchronous work has no effect until the stream is synchronized."""
        assert self.depths[threading.get_ident()] > 0, "invalid resource handle"
        self.streams[stream_handle].append(work)

    def _copy(self, target, source, stream):
        self.copies += 1
        self.later(stream.handle, lambda: np.copyto(_bytes(target), _bytes(source)))

    def _new_stream(self):
        self.streams.append(queue := [])

        def synchronize():
            while queue:
                queue.pop(0)()

        return SimpleNamespace(handle=len(self.streams) - 1, synchronize=synchronize)

    def _pinned(self, shape, dtype, mem_flags):
        owner = _Allocation(int(np.prod(shape)) * np.dtype(dtype).itemsize)
        if mem_flags == self.cuda.host_alloc_flags.DEVICEMAP:
            owner.address = self._allocate(0)
            self.memory[owner.address] = np.frombuffer(owner, np.uint8)
        return np.ndarray(shape, dtype, owner)

    def _stack(self, change):
        self.depths[threading.get_ident()] += change

    def _allocate(self, size):
        assert self.depths[threading.get_ident()] > 0, "no context"
        self.memory[len(self.memory) + 1] = np.zeros(size, np.uint8)
        return len(self.memory)

    def _deserialize(self, plan):
        return _Engine(self, plan[:-4]) if plan.endswith(b"plan") else None


class _Allocation(bytearray):
    def get_device_pointer(self):
        return self.address


class _Engine:
    """Engine and execution context in one."""

    def __init__(self, gpu, model):
        self._gpu, self._session = gpu, onnxruntime.InferenceSession(model)
        self._names = [*(output.name for output in self._session.get_outputs()), "rgb"]
        self.num_io_tensors, self.get_tensor_name = len(self._names), self._names.__getitem__

    def create_execution_context(self):
        context = copy.copy(self)
        context._addresses = {}
        context.set_tensor_address = context._addresses.__setitem__
        return context

    def get_tensor_mode(self, name):
        return "input" if name == "rgb" else "output"

    def get_tensor_dtype(self, name):
        return SimpleNamespace(name="UINT8" if name == "rgb" else "FLOAT")

    def set_input_shape(self, name, shape):
        outputs = self._session.run(None, {name: np.zeros(shape, np.uint8)})
        self._shapes = dict(zip(self._names, [*(output.shape for output in outputs), shape]))
        self.get_tensor_shape = self._shapes.__getitem__

    def execute_async_v3(self, stream_handle):
        def compute():
            buffers = {name: self._gpu.memory[at] for name, at in self._addresses.items()}
            outputs = self._session.run(None, {"rgb": buffers["rgb"].reshape(self._shapes["rgb"])})
            for name, output in zip(self._names, outputs):
                np.copyto(buffers[name], _bytes(output))

        self._gpu.later(stream_handle, compute)
        return True


def _bytes(array):
    return array.reshape(-1).view(np.uint8)
