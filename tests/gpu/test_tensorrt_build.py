"""NVIDIA's real parser and builder, which run without a GPU in the RTX edition."""

import importlib
from importlib.util import find_spec

import onnx
import pytest

from tests.support.needs import require
from vinescan.engines import Backend, open_engine
from vinescan.engines.precision import in_eight_bits, in_half_precision
from vinescan.engines.tensorrt_build import build_plan
from vinescan.errors import VinescanError
from vinescan.perception.images import read_photo
from vinescan.perception.models import MODELS_FOLDER
from vinescan.perception.scout import padded, scout_view

KIT_INPUTS = {"scout": (1, 864, 480, 3), "berry": (1, 288, 192, 3), "leaf": (1, 256, 256, 3)}
# Each of these is in the operator table of onnx-tensorrt 8.5.
OPERATORS_CHECKED = (
    "Add AveragePool BatchNormalization Cast Clip Concat Constant Conv DepthToSpace Exp Gemm "
    "Identity Mul ReduceMax ReduceMean Relu Resize Sigmoid Slice Softmax Split Sub Transpose "
    "Div Max Reshape"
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


@pytest.mark.parametrize("name", ["scout", "berry"])
def test_the_survey_networks_build_in_eight_bits(trt, name):
    model, logger = MODELS_FOLDER / f"{name}.onnx", trt.Logger(trt.Logger.WARNING)
    assert len(build_plan(trt, logger, model, KIT_INPUTS[name], is_int8=True)) > 300_000


@pytest.mark.parametrize(
    ("rewrite", "least", "most"), [(in_half_precision, 0, 0.005), (in_eight_bits, 0.005, 0.06)]
)
def test_rewritten_graphs_give_nearly_the_same_scores(data, tmp_path, rewrite, least, most):
    model, frame = MODELS_FOLDER / "scout.onnx", min((data / "night/val/images").iterdir())
    (tmp_path / "other.onnx").write_bytes(rewrite(model.read_bytes()))
    onnx.checker.check_model(tmp_path / "other.onnx", full_check=True)
    rgb = padded(scout_view(read_photo(frame)))[None]
    exact, other = (
        open_engine(path, rgb.shape, Backend.ONNXRUNTIME).run(rgb)["scores"]
        for path in (model, tmp_path / "other.onnx")
    )
    assert least < abs(other - exact)[exact > 0.1].mean() < most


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
