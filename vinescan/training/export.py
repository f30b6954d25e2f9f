"""The ONNX file, checked against the network that it came from, and weights for fine-tuning."""

from __future__ import annotations

import warnings
from pathlib import Path

import numpy as np
import onnx
import torch

from vinescan.arrays import Pixels
from vinescan.engines import Backend, open_engine
from vinescan.errors import VinescanError
from vinescan.perception.images import resize
from vinescan.training.tasks.base import Task

ONNX_OPSET = 16  # TensorRT 8.5 reads up to 17


def export(task: Task, photo_rgb: Pixels, path: Path) -> None:
    network, partial = task.network.cpu().eval(), task.work_folder / path.name
    _, height_px, width_px, _ = task.input_shape
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of tracing, and of the newer exporter
        torch.onnx.export(
            network,
            (torch.zeros(task.input_shape, dtype=torch.uint8),),
            partial,
            input_names=["rgb"],
            output_names=list(task.output_names),
            dynamic_axes={"rgb": {1: "height", 2: "width"}} if task.takes_any_size else None,
            opset_version=ONNX_OPSET,
            dynamo=False,  # the newer exporter starts at opset 18
        )
    _demote_doubles(partial)
    # At another size than it was traced at, which shows up any shape that the trace froze.
    pixels = resize(photo_rgb, width_px + 32 * task.takes_any_size, height_px)[None]
    exported = open_engine(partial, pixels.shape, Backend.ONNXRUNTIME).run(pixels)
    with torch.no_grad():
        expected = network(torch.from_numpy(pixels))
    for name, values in zip(task.output_names, expected):
        if not np.allclose(exported[name], values.numpy(), rtol=1e-2, atol=1e-2):
            raise VinescanError(f"The exported model's `{name}` differs from the network's.")
    halved = {
        name: value.half() if value.is_floating_point() and value.ndim > 1 else value
        for name, value in network.state_dict().items()
    }
    torch.save(halved, path.with_suffix(".pt"))
    partial.replace(path)


def _demote_doubles(path: Path) -> None:
    """Tracing makes doubles of Python's floats, which few runtimes have kernels for."""
    model = onnx.load(path)
    for attribute in (attribute for node in model.graph.node for attribute in node.attribute):
        if attribute.name == "to" and attribute.i == onnx.TensorProto.DOUBLE:
            attribute.i = onnx.TensorProto.FLOAT
        elif attribute.t.data_type == onnx.TensorProto.DOUBLE:
            values = onnx.numpy_helper.to_array(attribute.t).astype(np.float32)
            attribute.t.CopyFrom(onnx.numpy_helper.from_array(values))
    onnx.save(model, path)
