"""Building blocks that both networks share."""

from __future__ import annotations

from torch import Tensor, nn


def convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def doubled(features: Tensor) -> Tensor:
    return nn.functional.interpolate(features, scale_factor=2.0, mode="nearest")


def normalised(rgb: Tensor) -> Tensor:
    """uint8 NHWC to ImageNet-scaled NCHW, inside the graph so that callers pass raw pixels."""
    return (rgb.float().permute(0, 3, 1, 2) - 114.5) * (1 / 57.6)
