import importlib
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support.fake_gpu import FakeGpu
from vinescan.engines import Backend, choose_backend, open_engine
from vinescan.errors import VinescanError
from vinescan.parallel import ordered_map
from vinescan.perception.models import MODELS_FOLDER

MODEL, SHAPE = MODELS_FOLDER / "berry.onnx", (1, 192, 128, 3)


@pytest.fixture
def gpu(monkeypatch, tmp_path):
    gpu = FakeGpu()
    modules = {
        "tensorrt": gpu.trt,
        "pycuda": SimpleNamespace(driver=gpu.cuda),
        "pycuda.driver": gpu.cuda,
    }
    for name, module in modules.items():
        module.__spec__ = name
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    importlib.import_module("vinescan.engines.tensorrt_engine").build_plan = gpu.build_plan
    yield gpu
    del sys.modules["vinescan.engines.tensorrt_engine"]


def test_threads_get_their_own_results_and_leave_no_context_pushed(gpu):
    engine, cpu = (open_engine(MODEL, SHAPE, b) for b in (Backend.AUTO, Backend.ONNXRUNTIME))
    batches = np.random.default_rng(0).integers(0, 256, (8, *SHAPE), dtype=np.uint8)
    for batch, outputs in zip(batches, list(ordered_map(engine.run, batches))):
        for name, expected in cpu.run(batch).items():
            np.testing.assert_allclose(outputs[name], expected, rtol=1e-4, atol=1e-5)
    del engine
    assert len(gpu.memory) == 1 + len(outputs)  # one set of buffers, whatever the threads
    assert len(gpu.depths) > 1
    assert not any(gpu.depths.values())


def test_an_engine_is_built_once_and_again_when_stale_or_cut_off(gpu, tmp_path):
    for _ in range(2):
        open_engine(MODEL, SHAPE, Backend.TENSORRT)
    assert gpu.builds == 1
    next(tmp_path.rglob("*.plan")).write_bytes(b"cut")
    open_engine(MODEL, SHAPE, Backend.TENSORRT)
    gpu.trt.__version__ = "10.3.0"
    open_engine(MODEL, SHAPE, Backend.TENSORRT)
    assert gpu.builds == 3


def test_a_missing_back_end_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    with pytest.raises(VinescanError, match="needs tensorrt"):
        choose_backend(Backend.TENSORRT)
