"""Graphs with the inputs and outputs of real YOLO exports, which report chosen boxes."""

import json
import sys

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from PIL import Image

from vinescan import engines
from vinescan.engines import Backend
from vinescan.errors import VinescanError
from vinescan.perception.images import DecodedPicture
from vinescan.perception.models import MODELS_FOLDER, Models
from vinescan.perception.perceiver import Perceiver
from vinescan.survey.options import Options
from vinescan.survey.replay import replay

WHITE = DecodedPicture(np.full((1280, 720, 3), 255, np.uint8))


def yolo(path, version=11, names=None, rows=8400):
    """The scores are scaled by the brightest input, which must therefore be 1."""
    names = names or {0: "grape"}
    output = np.zeros((rows, 4 + len(names)), np.float32)
    output[0, :4], output[0, -1] = (320, 200, 40, 60), 0.8
    output[1, :4], output[1, 4] = (400, 500, 20, 20), 0.7
    output = np.insert(output, 4, 0.5, axis=1).repeat(3, axis=0) if version == 5 else output.T
    nodes = [
        helper.make_node("ReduceMax", ["images"], ["brightest"], keepdims=0),
        helper.make_node("Mul", ["brightest", "chosen"], ["output0"]),
    ]
    ports = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
        for name, shape in (("images", (1, 3, 640, 640)), ("output0", (1, *output.shape)))
    ]
    graph = helper.make_graph(
        nodes, "yolo", *ports, [numpy_helper.from_array(output[None], "chosen")]
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    helper.set_model_props(model, {"names": str(names)})
    onnx.save(model, path)
    return path


@pytest.mark.parametrize("backend", [Backend.OPENVINO, Backend.ONNXRUNTIME])
@pytest.mark.parametrize(("version", "score"), [(5, 0.4), (11, 0.8)])
def test_boxes_come_back_from_the_letterbox(tmp_path, backend, version, score):
    model = yolo(tmp_path / "best.onnx", version, {0: "trunk", 1: "grape bunch"})
    (cluster,) = Perceiver(backend, [model]).analyze(WHITE).findings.clusters
    assert cluster["box_px"] == pytest.approx([320, 340, 400, 460], abs=1)
    assert cluster["score"] == pytest.approx(score, abs=0.01)


def test_both_cpu_runtimes_read_the_same_signature(tmp_path, monkeypatch):
    models = yolo(tmp_path / "best.onnx"), MODELS_FOLDER / "scout.onnx"
    by_openvino = [engines.read_signature(model) for model in models]
    monkeypatch.setitem(sys.modules, "openvino", None)
    assert [engines.read_signature(model) for model in models] == by_openvino


def test_the_detector_serves_analyze_and_replay_and_is_named(vinescan, rendered, tmp_path):
    model = yolo(tmp_path / "best.onnx")
    Image.fromarray(WHITE.rgb()).save(tmp_path / "a.png")
    result = json.loads(vinescan("analyze", tmp_path / "a.png", "--json", "--model", model).stdout)
    assert [cluster["score"] for cluster in result["clusters"]] == pytest.approx(
        [0.8, 0.7], abs=0.01
    )
    (tmp_path / "kit.yaml").write_text("models: best.onnx")
    summary = replay(rendered / "bag", tmp_path / "survey", Options(kit=tmp_path / "kit.yaml"))
    assert summary["models"][0]["scout"].startswith(Models().scout_identity + "+best-")
    model.unlink()
    assert replay(tmp_path / "survey/bag", tmp_path / "again")["blocks"] == summary["blocks"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: yolo(path, names={0: "cat", 1: "dog"}), "none is named cluster"),
        (lambda path: yolo(path, rows=300), "without nms"),
        (lambda path: path.write_text("text"), "not an ONNX model"),
        (
            lambda path: (yolo(path), yolo(path.with_name("last.onnx"))),
            "would both be the detector",
        ),
        (lambda _: None, "holds no .onnx"),
    ],
)
def test_a_model_that_cannot_serve_is_refused(tmp_path, make, message):
    make(tmp_path / "best.onnx")
    with pytest.raises(VinescanError, match=message):
        Perceiver(stand_ins=[tmp_path]).warm_up()
