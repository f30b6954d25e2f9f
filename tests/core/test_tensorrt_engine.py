import importlib
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support.fake_gpu import FakeGpu
from vinescan.engines import Backend, choose_backend, idle_gpu_fault, open_engine
from vinescan.errors import VinescanError
from vinescan.kit import engine_check
from vinescan.kit.trial_frames import own_frames
from vinescan.parallel import ordered_map
from vinescan.perception.models import MODELS_FOLDER
from vinescan.perception.observation import Observation, unmeasured_clusters

MODEL, SHAPE = MODELS_FOLDER / "berry.onnx", (1, 192, 128, 3)


@pytest.fixture
def gpu(monkeypatch, tmp_path):
    gpu = FakeGpu()
    modules = {
        "tensorrt": gpu.trt,
        "pycuda": SimpleNamespace(driver=gpu.cuda),
        "pycuda.driver": gpu.cuda,
        "onnx": SimpleNamespace(),
        "vinescan.engines.tensorrt_build": SimpleNamespace(build_plan=gpu.build_plan),
    }
    for name, module in modules.items():
        module.__spec__ = name
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    importlib.import_module("vinescan.engines.tensorrt_engine")
    yield gpu
    del sys.modules["vinescan.engines.tensorrt_engine"]


@pytest.mark.parametrize("is_jetson", [False, True])
def test_threads_get_their_own_results_and_leave_no_context_pushed(gpu, is_jetson):
    gpu.is_integrated = is_jetson
    engine, cpu = (open_engine(MODEL, SHAPE, b) for b in (Backend.AUTO, Backend.ONNXRUNTIME))
    batches = np.random.default_rng(0).integers(0, 256, (8, *SHAPE), dtype=np.uint8)
    for batch, outputs in zip(batches, list(ordered_map(engine.run, batches))):
        for name, expected in cpu.run(batch).items():
            np.testing.assert_allclose(outputs[name], expected, rtol=1e-4, atol=1e-5)
    del engine
    assert len(gpu.memory) == 2 * (1 + len(outputs))  # whatever the threads and the frames
    assert bool(gpu.copies) != is_jetson
    assert len(gpu.depths) > 1
    assert not any(gpu.depths.values())


def test_an_engine_is_built_once_and_again_when_stale_or_cut_off(gpu, tmp_path):
    for _ in range(2):
        open_engine(MODEL, SHAPE, Backend.TENSORRT)
    assert len(gpu.builds) == 1
    next(tmp_path.rglob("*.plan")).write_bytes(b"cut")
    open_engine(MODEL, SHAPE, Backend.TENSORRT)
    gpu.trt.__version__ = "10.3.0"
    open_engine(MODEL, SHAPE, Backend.TENSORRT)
    assert len(gpu.builds) == 3


def test_int8_is_used_only_once_it_has_passed_on_the_users_frames(gpu, data, monkeypatch):
    monkeypatch.setattr(engine_check, "MIN_INT8_FRAMES", 3)
    monkeypatch.setattr(engine_check, "MIN_INT8_CLUSTERS", 10)
    monkeypatch.setattr(engine_check, "cpu_backends", lambda: [Backend.ONNXRUNTIME])
    frames = own_frames(data / "night/val")[:3]

    def uses_int8(side_px, name="scout"):
        open_engine(MODELS_FOLDER / f"{name}.onnx", (1, side_px, 64, 3), Backend.AUTO)
        return gpu.builds[-1][1]

    assert "INT8 was not tried" in list(engine_check.try_backends(frames, are_own=False))[-1]
    assert not uses_int8(32)
    assert list(engine_check.try_backends(frames, are_own=True))[-1].faults == []
    assert uses_int8(64)
    assert not uses_int8(64, "berry")  # these frames show too few closures to tell
    monkeypatch.setattr(engine_check, "MIN_INT8_CLOSURES", 0)
    list(engine_check.try_backends(frames, are_own=True))
    assert uses_int8(96, "berry")
    monkeypatch.setitem(engine_check.LIMITS, "canopy, points", -1)
    assert list(engine_check.try_backends(frames, are_own=True))[-1].faults == ["canopy, points"]
    assert not uses_int8(96)
    assert not uses_int8(128, "berry")


def test_the_check_notices_lost_clusters_and_shifted_closure():
    clusters = unmeasured_clusters(np.array([[0, 0, 10, 10], [20, 0, 30, 10]]), np.ones(2))
    clusters["closure_pct"] = 80
    fewer = clusters[:1].copy()
    fewer["closure_pct"] = 78
    found, expected = ([Observation("left", 0, 99, 99, c, "", "")] for c in (fewer, clusters))
    assert list(engine_check.differences(found, expected).values()) == pytest.approx(
        [50, 100 / 3, 0, 0, 2]
    )


def test_a_kit_with_tensorrt_says_when_it_works_on_the_cpu(gpu):  # noqa: ARG001
    assert "run on the CPU" in idle_gpu_fault(Backend.ONNXRUNTIME)
    assert not idle_gpu_fault(Backend.TENSORRT)


def test_without_a_gpu_the_command_times_the_cpu(vinescan, data, tmp_path):
    for image in sorted((data / "night/val/images").iterdir())[:3]:
        (tmp_path / image.name).symlink_to(image)
    said = vinescan("engines", "--frames", tmp_path).stdout
    assert "onnxruntime: " in said
    assert "No GPU engine was built" in said


def test_a_missing_back_end_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    with pytest.raises(VinescanError, match="needs tensorrt"):
        choose_backend(Backend.TENSORRT)
