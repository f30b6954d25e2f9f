"""NVIDIA's real parser and builder, which run without a GPU in the RTX edition."""

import importlib
from importlib.util import find_spec

import onnx
import pytest

from tests.support.needs import require
from vinescan.engines.tensorrt_build import build_plan
from vinescan.errors import VinescanError
from vinescan.perception.models import MODELS_FOLDER

KIT_INPUTS = {"scout": (1, 864, 480, 3), "berry": (1, 288, 192, 3)}
# Each of these is in the operator table of onnx-tensorrt 8.5.
OPERATORS_CHECKED = (
    "Add AveragePool BatchNormalization Cast Clip Concat Constant Conv DepthToSpace Exp Gemm "
    "Identity Mul ReduceMax ReduceMean Relu Resize Sigmoid Slice Softmax Split Sub Transpose"
)
shipped_models = pytest.mark.parametrize(
    "model", sorted(MODELS_FOLDER.glob("*.onnx")), ids=lambda path: path.stem
)


@pytest.fixture(scope="module")
def trt():
    require(find_spec("tensorrt_rtx"), "TensorRT for RTX (Linux on x86-64)")
    return importlib.import_module("tensorrt_rtx")


@shipped_models
def test_every_shipped_graph_builds(trt, model):
    plan = build_plan(trt, trt.Logger(trt.Logger.WARNING), model, KIT_INPUTS[model.stem])
    assert len(plan) > model.stat().st_size / 3


def test_a_damaged_graph_is_refused(trt, tmp_path):
    (tmp_path / "cut.onnx").write_bytes((MODELS_FOLDER / "scout.onnx").read_bytes()[:5000])
    with pytest.raises(VinescanError, match=r"cannot read cut\.onnx"):
        build_plan(trt, trt.Logger(trt.Logger.WARNING), tmp_path / "cut.onnx", KIT_INPUTS["scout"])


@shipped_models
def test_every_shipped_graph_stays_within_tensorrt_85(model):
    loaded = onnx.load(model)
    nodes = loaded.graph.node
    assert [opset.version for opset in loaded.opset_import] == [16]
    assert {node.op_type for node in nodes} <= set(OPERATORS_CHECKED.split())
    assert [node.op_type for node in nodes if "rgb" in node.input] == ["Cast"]  # all uint8 may feed
