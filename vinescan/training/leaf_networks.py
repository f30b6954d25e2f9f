"""The leaf network, and the paper's classifier that can stand in for its class head."""

from __future__ import annotations

import timm
import torch
from torch import Tensor, nn

from vinescan.leaf import CLASSES, DISEASES
from vinescan.training.familiarity import Familiarity
from vinescan.training.layers import convolution, doubled, normalised
from vinescan.training.scout_network import TRUNKS

TRUNK_CHANNELS = (32, 64, 96, 128)  # at strides 4, 8, 16 and 32
MAP_CHANNELS, HEAD_CHANNELS = 24, 256
FROZEN_STAGES = 5


class LeafNetwork(nn.Module):
    output_names = ("classes", "strangeness", "leaf", "symptoms")

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        trunk = timm.create_model(TRUNKS["mobilenetv4"].timm_name, pretrained, drop_path_rate=0.05)
        stages = ("conv_stem bn1 blocks.0", "blocks.1", "blocks.2", "blocks.3")
        self.stages = nn.ModuleList(
            nn.Sequential(*map(trunk.get_submodule, stage.split())) for stage in stages
        )
        self.stages[0].requires_grad_(False)
        self.laterals = nn.ModuleList(convolution(n, MAP_CHANNELS, 1) for n in TRUNK_CHANNELS)
        self.blends = nn.ModuleList(convolution(MAP_CHANNELS, MAP_CHANNELS) for _ in range(2))
        self.maps = nn.Sequential(
            convolution(MAP_CHANNELS, MAP_CHANNELS, 1),
            nn.Conv2d(MAP_CHANNELS, 2 * 4, 1),
            nn.PixelShuffle(2),
        )
        self.head = convolution(TRUNK_CHANNELS[-1], HEAD_CHANNELS, 1)
        self.classes = nn.Sequential(nn.Dropout(0.1), nn.Linear(2 * HEAD_CHANNELS, len(CLASSES)))
        self.known_leaves = Familiarity(sum(TRUNK_CHANNELS[1:]))
        self.known_symptoms = Familiarity(TRUNK_CHANNELS[-1])

    def raw(self, rgb: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Logits of the classes, and of the two maps at stride 2; traits of leaf and symptoms."""
        levels = [normalised(rgb)]
        self.stages[0].eval()
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        fine, *coarser = (lateral(at) for lateral, at in zip(self.laterals, levels[1:]))
        features = coarser.pop()
        for blend in self.blends:
            features = blend(doubled(features) + coarser.pop())
        maps = self.maps(doubled(features) + fine).float()
        cells = self.head(levels[-1])
        logits = self.classes(torch.cat([cells.mean((2, 3)), cells.amax((2, 3))], dim=1))
        inside, symptoms = torch.split(maps.sigmoid(), 1, dim=1)
        of_leaf = [_pooled(level, inside, cell) for level, cell in zip(levels[2:], (4, 8, 16))]
        of_symptoms = _pooled(levels[-1], symptoms, 16, is_sharpened=True)
        return logits.float(), maps, torch.cat(of_leaf, dim=1), of_symptoms

    def forward(self, rgb: Tensor) -> tuple[Tensor, ...]:
        logits, maps, of_leaf, of_symptoms = self.raw(rgb)
        strangeness = torch.maximum(self.known_leaves(of_leaf), self.known_symptoms(of_symptoms))
        return logits.softmax(dim=1), strangeness, *torch.split(maps.sigmoid(), 1, dim=1)


def _pooled(level: Tensor, chances: Tensor, cell: int, is_sharpened: bool = False) -> Tensor:
    weights = nn.functional.avg_pool2d(chances, cell)
    weights = (weights * weights if is_sharpened else weights) * 100 + 1e-3  # in range for FP16
    return (level.float() * weights).mean((2, 3)) / weights.mean((2, 3))


class LeafClassifier(nn.Module):
    output_names = ("diseases",)

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.trunk = timm.create_model("efficientnet_b4.ra2_in1k", pretrained, num_classes=0)
        names = ["conv_stem", "bn1", *(f"blocks.{stage}" for stage in range(FROZEN_STAGES))]
        self.frozen = [self.trunk.get_submodule(name).requires_grad_(False) for name in names]
        self.head = nn.Sequential(
            nn.Dropout(0.3),
            nn.Linear(1792, 512),
            nn.BatchNorm1d(512),
            nn.ReLU(),
            nn.Dropout(0.2),
            nn.Linear(512, 128),
            nn.Linear(128, len(DISEASES)),
        )

    def logits(self, rgb: Tensor) -> Tensor:
        for part in self.frozen:
            part.eval()
        logits: Tensor = self.head(self.trunk(normalised(rgb)))
        return logits.float()

    def forward(self, rgb: Tensor) -> tuple[Tensor]:
        return (self.logits(rgb).softmax(dim=1),)
