"""The leaf network, and the paper's classifier that can stand in for its class head."""

from __future__ import annotations

import timm
import torch
from torch import Tensor, nn

from vinescan.leaf import CLASSES, DISEASES
from vinescan.training.layers import convolution, doubled, normalised
from vinescan.training.scout_network import TRUNKS

TRUNK_CHANNELS = (32, 64, 96, 128)  # at strides 4, 8, 16 and 32
MAP_CHANNELS, HEAD_CHANNELS = 24, 256
TRAITS = sum(TRUNK_CHANNELS[1:])
FROZEN_STAGES = 5
COVARIANCE_SHRINKAGE = 0.1
FAMILIAR_SHARE = 0.995


class LeafNetwork(nn.Module):
    output_names = ("classes", "strangeness", "leaf", "symptoms")
    whitening: Tensor
    centres: Tensor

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
        self.register_buffer("whitening", torch.zeros(len(DISEASES) * TRAITS, TRAITS))
        self.register_buffer("centres", torch.ones(len(DISEASES) * TRAITS))

    def raw(self, rgb: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Logits of the classes, logits of the two maps at stride 2, and the leaf's traits."""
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
        inside, traits = torch.split(maps, 1, dim=1)[0].sigmoid(), []
        for level, cell_px in zip(levels[2:], (4, 8, 16)):
            weights = nn.functional.avg_pool2d(inside, cell_px) + 1e-3
            traits.append((level * weights).mean((2, 3)) / weights.mean((2, 3)))
        return logits.float(), maps, torch.cat(traits, dim=1).float()

    def forward(self, rgb: Tensor) -> tuple[Tensor, ...]:
        logits, maps, traits = self.raw(rgb)
        offsets = nn.functional.linear(traits, self.whitening, -self.centres)
        strangeness = (offsets * offsets).reshape(-1, len(DISEASES), TRAITS).mean(dim=2)
        return logits.softmax(dim=1), strangeness, *torch.split(maps.sigmoid(), 1, dim=1)

    def learn_what_is_familiar(self, disease: str, traits: Tensor) -> None:
        """A Mahalanobis distance (Lee et al. 2018), scaled so that 1 takes in nearly all.

        The scale comes from leaves that the covariance has not seen.
        """
        fitted, others = traits.double().chunk(2)
        centre, covariance = fitted.mean(dim=0), fitted.T.cov()
        covariance += COVARIANCE_SHRINKAGE * covariance.diag().diag() + 1e-9 * torch.eye(TRAITS)
        whitening = torch.linalg.cholesky(covariance).inverse()
        distances = ((others - centre) @ whitening.T).square().mean(dim=1)
        whitening /= distances.quantile(FAMILIAR_SHARE).sqrt().clamp(min=1e-6)
        index = DISEASES.index(disease)
        self.whitening.chunk(len(DISEASES))[index].copy_(whitening)
        self.centres.chunk(len(DISEASES))[index].copy_(whitening @ centre)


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
