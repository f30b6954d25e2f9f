"""The berry network: a small U-Net on a crop centred on one cluster."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from vinescan.training.layers import convolution, doubled, normalised

CHANNELS = (24, 40, 64, 96)  # at strides 2, 4, 8 and 16


class BerryNetwork(nn.Module):
    output_names = ("maps", "quality")

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(convolution(inputs, outputs, stride=2), convolution(outputs, outputs))
            for inputs, outputs in zip((3, *CHANNELS), CHANNELS)
        )
        self.context = convolution(CHANNELS[-1], CHANNELS[-1])
        finer = CHANNELS[-2::-1]
        self.narrow = nn.ModuleList(
            convolution(inputs, outputs, 1) for inputs, outputs in zip(CHANNELS[::-1], finer)
        )
        self.up = nn.ModuleList(convolution(channels, channels) for channels in finer)
        self.maps = nn.Sequential(nn.Conv2d(CHANNELS[0], 3 * 4, 1), nn.PixelShuffle(2))
        self.quality = nn.Conv2d(CHANNELS[-1], 2, 1)

    def raw(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of outline, berry and centre; at stride 16, of sharpness, and log diameter."""
        levels = [normalised(rgb)]
        for stage in self.down:
            levels.append(stage(levels[-1]))
        features = coarse = self.context(levels.pop())
        for narrow, up in zip(self.narrow, self.up):
            features = up(doubled(narrow(features)) + levels.pop())
        return self.maps(features).float(), self.quality(coarse).float()

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        maps, quality = self.raw(rgb)
        return maps.sigmoid(), torch.cat([quality[:, :1].sigmoid(), quality[:, 1:].exp()], dim=1)


def berry_loss(maps: Tensor, quality: Tensor, true_maps: Tensor, true_quality: Tensor) -> Tensor:
    """Each set labels only some outputs; the rest are NaN and cost nothing."""
    cross_entropy = nn.functional.binary_cross_entropy_with_logits
    outline = true_maps[:, :1]
    weights = torch.cat([torch.ones_like(outline), 2 * outline, 4 * outline], dim=1)
    map_loss = cross_entropy(maps, true_maps.nan_to_num(), weights * true_maps.isfinite())
    coverage = nn.functional.avg_pool2d(outline, 16)
    weights = (coverage * true_quality.isfinite()[..., None, None]) / coverage.sum()
    sharp, log_diameter = true_quality.nan_to_num()[..., None, None].expand_as(quality).unbind(1)
    sharp_loss = cross_entropy(quality[:, 0], sharp, weights[:, 0], reduction="sum")
    diameter_loss = ((quality[:, 1] - log_diameter).abs() * weights[:, 1]).sum()
    return 3 * map_loss + 0.2 * sharp_loss + 0.4 * diameter_loss
