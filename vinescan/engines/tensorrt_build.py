"""ONNX to a TensorRT plan, with only the calls that versions 8.5 to 11 share."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from vinescan.errors import VinescanError

WORKSPACE_BYTES = 512 * 2**20  # a Xavier NX shares 8 GB between CPU and GPU


def build_plan(trt: Any, logger: Any, model: Path, input_shape: tuple[int, ...]) -> bytes:
    """`trt` is the TensorRT module, passed in so that its GPU-less edition can check graphs."""
    builder = trt.Builder(logger)
    explicit_batch = getattr(trt.NetworkDefinitionCreationFlag, "EXPLICIT_BATCH", None)
    network = builder.create_network(0 if explicit_batch is None else 1 << int(explicit_batch))
    parser = trt.OnnxParser(network, logger)
    if not parser.parse(model.read_bytes()):
        problems = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise VinescanError(f"TensorRT cannot read {model.name}: {problems}")
    config = builder.create_builder_config()
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, WORKSPACE_BYTES)
    if hasattr(trt.BuilderFlag, "FP16"):  # from version 11, the graph alone sets the precision
        config.set_flag(trt.BuilderFlag.FP16)
    profile = builder.create_optimization_profile()
    profile.set_shape(network.get_input(0).name, input_shape, input_shape, input_shape)
    config.add_optimization_profile(profile)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise VinescanError(f"TensorRT could not build {model.name}; its log above says why.")
    return bytes(plan)
