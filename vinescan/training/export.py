"""The ONNX file, checked against the network that it came from, and weights for fine-tuning."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Sequence

import numpy as np
import onnx
import torch
from torch import nn

from vinescan.arrays import Floats, Pixels
from vinescan.engines import Backend, open_engine
from vinescan.errors import VinescanError
from vinescan.perception.images import resize
from vinescan.training.task import Task

ONNX_OPSET = 16  # TensorRT 8.5 reads up to 17


def export(task: Task, photo_rgb: Pixels, path: Path) -> None:
    _, height_px, width_px, _ = task.input_shape
    # At another size than it was traced at, which shows up any shape that the trace froze.
    pixels = resize(photo_rgb, width_px + 32 * task.takes_any_size, height_px)[None]
    partial, network = task.work_folder / path.name, task.network
    exported = task.exported or network
    write_onnx(exported, task.output_names, pixels, partial, task.input_shape, task.metadata)
    save_weights(network, path)
    partial.replace(path)


def write_onnx(
    network: nn.Module,
    output_names: Sequence[str],
    example: Floats,
    path: Path,
    traced_shape: tuple[int, ...] | None = None,
    metadata: dict[str, str] | None = None,
) -> None:
    """If it is traced at another shape than the example's, it takes images of any size."""
    network, batch = network.cpu().eval(), torch.from_numpy(example)
    traced = batch.new_zeros(traced_shape) if traced_shape else batch
    name = "rgb" if example.dtype == np.uint8 else "tokens"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of tracing, and of the newer exporter
        torch.onnx.export(
            network,
            (traced,),
            path,
            input_names=[name],
            output_names=list(output_names),
            dynamic_axes={name: {1: "height", 2: "width"}} if traced.shape != batch.shape else None,
            opset_version=ONNX_OPSET,
            dynamo=False,  # the newer exporter starts at opset 18
        )
    model = onnx.load(path)
    _demote_doubles(model)
    onnx.helper.set_model_props(model, metadata or {})
    onnx.save(model, path)
    exported = open_engine(path, example.shape, Backend.ONNXRUNTIME).run(example)
    with torch.no_grad():
        expected = network(batch)
    for output, values in zip(output_names, expected):
        if not np.allclose(exported[output], values.numpy(), rtol=1e-2, atol=1e-2):
            raise VinescanError(f"The exported model's `{output}` differs from the network's.")


def save_weights(network: nn.Module, model: Path) -> None:
    halved = {
        name: value.half() if value.is_floating_point() and value.ndim > 1 else value
        for name, value in network.state_dict().items()
    }
    torch.save(halved, model.with_suffix(".pt"))


def _demote_doubles(model: onnx.ModelProto) -> None:
    """Tracing makes doubles of Python's floats, which few runtimes have kernels for."""
    for attribute in (attribute for node in model.graph.node for attribute in node.attribute):
        if attribute.name == "to" and attribute.i == onnx.TensorProto.DOUBLE:
            attribute.i = onnx.TensorProto.FLOAT
        elif attribute.t.data_type == onnx.TensorProto.DOUBLE:
            values = onnx.numpy_helper.to_array(attribute.t).astype(np.float32)
            attribute.t.CopyFrom(onnx.numpy_helper.from_array(values))
