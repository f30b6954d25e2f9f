"""The scout: one ImageNet trunk, with heads for boxes, fruit and canopy maps, and keep or toss."""

from __future__ import annotations

from typing import NamedTuple

import timm
import torch
from torch import Tensor, nn

from vinescan.perception.observation import FEATURES, VERDICTS
from vinescan.perception.scout import STRIDE_PX
from vinescan.training.layers import convolution, doubled, normalised


class Trunk(NamedTuple):
    timm_name: str
    head_channels: int


TRUNKS = {
    "mobilenetv4": Trunk("mobilenetv4_conv_small.e2400_r224_in1k", 48),
    "mobilenetv2": Trunk("mobilenetv2_100.ra_in1k", 64),
    "convnext": Trunk("convnext_atto.d2_in1k", 96),
}
MAP_CHANNELS = 12
FILTER_CHANNELS = 48


class ScoutNetwork(nn.Module):
    output_names = ("scores", "distances_px", "fruit", "canopy", "verdict", "features")

    def __init__(self, arch: str, pretrained: bool) -> None:
        super().__init__()
        timm_name, channels = TRUNKS[arch]
        self.stages = _stages(arch, timm.create_model(timm_name, pretrained, drop_path_rate=0.1))
        # Edges and colours need no retraining, and these large maps are a third of a step's cost.
        self.stages[0].requires_grad_(False)
        with torch.no_grad():
            widths = [level.shape[1] for level in self.eval().levels(torch.zeros(1, 64, 64, 3))]
        self.train()
        self.laterals = nn.ModuleList(convolution(width, channels, 1) for width in widths[1:])
        self.context = convolution(channels, channels)
        self.neck = convolution(channels, channels)
        self.box_head = convolution(channels, channels)
        self.score = nn.Conv2d(channels, 1, 1)
        self.distance = nn.Conv2d(channels, 4, 1)
        self.map_coarse = nn.Sequential(
            nn.Conv2d(channels, 4 * MAP_CHANNELS, 1), nn.PixelShuffle(2)
        )
        self.map_fine = convolution(widths[0], MAP_CHANNELS, 1)
        self.maps = nn.Sequential(
            nn.ReLU(), convolution(MAP_CHANNELS, MAP_CHANNELS), nn.Conv2d(MAP_CHANNELS, 2, 1)
        )
        self.filter = FilterHead(sum(widths))
        for layer, prior in ((self.score, -4.0), (self.distance, 0.7)):
            assert layer.bias is not None
            nn.init.constant_(layer.bias, prior)
        self.register_load_state_dict_pre_hook(_take_widths)  # type: ignore[no-untyped-call]

    def levels(self, rgb: Tensor) -> list[Tensor]:
        """The trunk's features at strides 4, 8, 16 and 32."""
        levels = [normalised(rgb)]
        self.stages[0].eval()
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        return levels[1:]

    def heads(self, levels: list[Tensor]) -> tuple[Tensor, ...]:
        """Score logits, distances to each box's sides, logits of fruit and canopy, and features."""
        fine, middle, coarse = (lateral(at) for lateral, at in zip(self.laterals, levels[1:]))
        features = self.neck(fine + doubled(self.context(middle + doubled(coarse))))
        box_features = self.box_head(features)
        distances_px = self.distance(box_features).float().clamp(max=6).exp() * STRIDE_PX
        maps = self.maps(self.map_coarse(features) + self.map_fine(levels[0]))
        return self.score(box_features).float(), distances_px, maps.float(), features

    def forward(self, rgb: Tensor) -> tuple[Tensor, ...]:
        levels = self.levels(rgb)
        logits, distances_px, maps, features = self.heads(levels)
        fruit, canopy = torch.split(maps.sigmoid(), 1, dim=1)
        verdict, pooled = self.filter(levels).softmax(dim=1), features[:, :FEATURES].mean((2, 3))
        return logits.sigmoid(), distances_px, fruit, canopy, verdict, pooled


class FilterHead(nn.Module):
    """Reads every level, since the later ones have learnt to overlook blur and haze."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.cells = nn.Sequential(
            nn.BatchNorm2d(inputs),
            convolution(inputs, FILTER_CHANNELS, 1),
            convolution(FILTER_CHANNELS, FILTER_CHANNELS),
            convolution(FILTER_CHANNELS, FILTER_CHANNELS),
        )
        self.verdict = nn.Linear(2 * FILTER_CHANNELS, len(VERDICTS))

    def forward(self, levels: list[Tensor]) -> Tensor:
        pooled = [nn.functional.avg_pool2d(at, size) for at, size in zip(levels, (8, 4, 2))]
        cells = self.cells(torch.cat([*pooled, levels[-1]], dim=1))
        logits: Tensor = self.verdict(torch.cat([cells.mean((2, 3)), cells.amax((2, 3))], dim=1))
        return logits.float()


def _take_widths(network: nn.Module, state: dict[str, Tensor], prefix: str, *_: object) -> None:
    """Slimmed weights have fewer channels than the layers were built with."""
    for name, tensor in network.state_dict(prefix=prefix, keep_vars=True).items():
        if name in state and state[name].shape != tensor.shape:
            tensor.data, tensor.grad = tensor.new_empty(state[name].shape), None
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d) and layer.groups > 1:
            layer.groups = len(layer.weight)


def _stages(arch: str, trunk: nn.Module) -> nn.ModuleList:
    """The MobileNets keep only the first block at stride 32: the rest cost more than they add."""
    part = trunk.get_submodule
    names = {
        "mobilenetv4": ("conv_stem bn1 blocks.0", "blocks.1", "blocks.2", "blocks.3.0"),
        "mobilenetv2": (
            "conv_stem bn1 blocks.0 blocks.1",
            "blocks.2",
            "blocks.3 blocks.4",
            "blocks.5.0",
        ),
        "convnext": ("stem stages.0", "stages.1", "stages.2", "stages.3"),
    }
    return nn.ModuleList(nn.Sequential(*map(part, stage.split())) for stage in names[arch])
