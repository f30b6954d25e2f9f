"""What a network's convolutions are given, sampled at places on or near fruit."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle

PLACES = 40_000
BACKGROUND_WEIGHT = 0.03  # of a place without fruit


def run_with(network: nn.Module, rgb: Tensor, hooks: list[RemovableHandle]) -> None:
    network(rgb)
    for hook in hooks:
        hook.remove()


def importance(scores: Tensor) -> Tensor:
    return nn.functional.max_pool2d(scores, 3, 1, 1) + BACKGROUND_WEIGHT


def draw_places(scores: Tensor) -> Tensor:
    """Rows of image, and shares of the way down and across it."""
    weights = importance(scores)[:, 0]
    drawn = torch.multinomial(weights.flatten(), PLACES, replacement=True)
    cells = torch.stack(torch.unravel_index(drawn, weights.shape), dim=1)
    return (cells + 0.999 * torch.rand(cells.shape)) / torch.tensor([1, *weights.shape[1:]])


def cells_at(places: Tensor, maps: Tensor, stride: int = 1) -> tuple[Tensor, slice, Tensor, Tensor]:
    sizes = torch.tensor([1, *(side // stride for side in maps.shape[2:])])
    images, rows, columns = (places * sizes).long().T
    return images, slice(None), rows * stride, columns * stride


def patches_at(places: Tensor, layer: nn.Conv2d, values: Tensor) -> Tensor:
    """What the layer's kernels cover at each place: groups, by places, by weights."""
    images, _, rows, columns = cells_at(places, values, layer.stride[0])
    side = layer.kernel_size[0]
    padded = nn.functional.pad(values, (side // 2,) * 4)
    taps = [padded[images, :, rows + y, columns + x] for y in range(side) for x in range(side)]
    return torch.stack(taps, dim=2).reshape(len(places), layer.groups, -1).transpose(0, 1)
