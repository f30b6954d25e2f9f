"""Stand-ins for pycuda and the TensorRT runtime that enforce their rules and compute on the CPU.

They check our buffer, stream and context handling. They say nothing about a real GPU.
"""

import collections
import threading
from types import SimpleNamespace

import numpy as np
import onnxruntime


class FakeGpu:
    def __init__(self):
        self.depths = collections.Counter()  # of each thread's context stack
        self.memory, self.queue, self.builds = {}, [], 0
        context = SimpleNamespace(push=lambda: self._stack(1), pop=lambda: self._stack(-1))
        self.cuda = SimpleNamespace(
            Error=OSError,
            init=lambda: None,
            Device=lambda _: SimpleNamespace(
                name=lambda: "Fake", retain_primary_context=lambda: context
            ),
            Stream=lambda: SimpleNamespace(handle=7, synchronize=self._synchronize),
            pagelocked_empty=np.zeros,
            mem_alloc=self._allocate,
            memcpy_htod_async=lambda to, host, _: self.later(
                lambda: np.copyto(self.memory[to], _bytes(host))
            ),
            memcpy_dtoh_async=lambda host, at, _: self.later(
                lambda: np.copyto(_bytes(host), self.memory[at])
            ),
        )
        self.trt = SimpleNamespace(
            __version__="8.5.2",
            Logger=type("Logger", (), {"WARNING": 2, "__init__": lambda *_: None}),
            Runtime=lambda _: SimpleNamespace(deserialize_cuda_engine=self._deserialize),
            TensorIOMode=SimpleNamespace(INPUT="input"),
        )

    def build_plan(self, _trt, _logger, model, _shape):
        self.builds += 1
        return model.read_bytes() + b"plan"

    def later(self, work):
        """Asynchronous work has no effect until the stream is synchronized."""
        assert self.depths[threading.get_ident()] > 0, "invalid resource handle"
        self.queue.append(work)

    def _synchronize(self):
        while self.queue:
            self.queue.pop(0)()

    def _stack(self, change):
        self.depths[threading.get_ident()] += change

    def _allocate(self, size):
        assert self.depths[threading.get_ident()] > 0, "no context"
        self.memory[len(self.memory) + 1] = np.zeros(size, np.uint8)
        return len(self.memory)

    def _deserialize(self, plan):
        return _Engine(self, plan[:-4]) if plan.endswith(b"plan") else None


class _Engine:
    """Engine and execution context in one."""

    def __init__(self, gpu, model):
        self._gpu, self._session = gpu, onnxruntime.InferenceSession(model)
        self._names = [*(output.name for output in self._session.get_outputs()), "rgb"]
        self.num_io_tensors, self.get_tensor_name = len(self._names), self._names.__getitem__
        self._addresses = {}
        self.set_tensor_address = self._addresses.__setitem__

    def create_execution_context(self):
        return self

    def get_tensor_mode(self, name):
        return "input" if name == "rgb" else "output"

    def get_tensor_dtype(self, name):
        return SimpleNamespace(name="UINT8" if name == "rgb" else "FLOAT")

    def set_input_shape(self, name, shape):
        outputs = self._session.run(None, {name: np.zeros(shape, np.uint8)})
        self._shapes = dict(zip(self._names, [*(output.shape for output in outputs), shape]))
        self.get_tensor_shape = self._shapes.__getitem__

    def execute_async_v3(self, _stream_handle):
        def compute():
            buffers = {name: self._gpu.memory[at] for name, at in self._addresses.items()}
            outputs = self._session.run(None, {"rgb": buffers["rgb"].reshape(self._shapes["rgb"])})
            for name, output in zip(self._names, outputs):
                np.copyto(buffers[name], _bytes(output))

        self._gpu.later(compute)
        return True


def _bytes(array):
    return array.reshape(-1).view(np.uint8)
