"""ONNX to a TensorRT plan, with only the calls that versions 8.5 to 11 share."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from vinescan.engines.precision import in_eight_bits, in_half_precision
from vinescan.errors import VinescanError

WORKSPACE_BYTES = 512 * 2**20  # a Xavier NX shares 8 GB between CPU and GPU


def build_plan(
    trt: Any, logger: Any, model: Path, input_shape: tuple[int, ...], is_int8: bool = False
) -> bytes:
    """`trt` is the TensorRT module, passed in so that its GPU-less edition can check graphs."""
    builder = trt.Builder(logger)
    explicit_batch = getattr(trt.NetworkDefinitionCreationFlag, "EXPLICIT_BATCH", None)
    network = builder.create_network(0 if explicit_batch is None else 1 << int(explicit_batch))
    parser = trt.OnnxParser(network, logger)
    has_flags = hasattr(trt.BuilderFlag, "FP16")  # from version 11, only the graph sets precision
    graph = model.read_bytes()
    with contextlib.suppress(DecodeError):  # the parser's own message is the better one
        if is_int8:
            graph = in_eight_bits(graph)
        elif not has_flags:
            graph = in_half_precision(graph)
    if not parser.parse(graph):
        problems = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise VinescanError(f"TensorRT cannot read {model.name}: {problems}")
    config = builder.create_builder_config()
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, WORKSPACE_BYTES)
    for flag in ("FP16", "INT8")[: 1 + is_int8] if has_flags else ():
        config.set_flag(getattr(trt.BuilderFlag, flag))
    profile = builder.create_optimization_profile()
    profile.set_shape(network.get_input(0).name, input_shape, input_shape, input_shape)
    config.add_optimization_profile(profile)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise VinescanError(f"TensorRT could not build {model.name}; its log above says why.")
    return bytes(plan)
