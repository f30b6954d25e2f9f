"""The berry network: a U-Net on an ImageNet trunk, for a crop centred on one cluster."""

from __future__ import annotations

import timm
import torch
from torch import Tensor, nn

from vinescan.training.layers import convolution, doubled, normalised
from vinescan.training.scout_network import TRUNKS

TRUNK_CHANNELS = (32, 32, 64, 96)  # at strides 2, 4, 8 and 16
CHANNELS = (24, 40, 64, 96)
OUTLINE, BERRY = range(2)
SHARPNESS, DIAMETER, SHARE_IN_VIEW = range(3)


class BerryNetwork(nn.Module):
    output_names = ("maps", "centres", "quality")

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        part = timm.create_model(TRUNKS["mobilenetv4"].timm_name, pretrained).get_submodule
        stages = ("conv_stem bn1", "blocks.0", "blocks.1", "blocks.2")
        self.down = nn.ModuleList(nn.Sequential(*map(part, stage.split())) for stage in stages)
        self.context = convolution(TRUNK_CHANNELS[-1], CHANNELS[-1])
        finer = CHANNELS[-2::-1]
        self.narrow = nn.ModuleList(convolution(*n, 1) for n in zip(CHANNELS[::-1], finer))
        self.skips = nn.ModuleList(convolution(*n, 1) for n in zip(TRUNK_CHANNELS[-2::-1], finer))
        self.up = nn.ModuleList(convolution(channels, channels) for channels in finer)
        self.maps = nn.Sequential(nn.Conv2d(CHANNELS[0], 2 * 4, 1), nn.PixelShuffle(2))
        self.centres = nn.Conv2d(CHANNELS[0], 1, 1)
        self.quality = nn.Conv2d(CHANNELS[-1], 3, 1)

    def raw(self, rgb: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Logits at strides 1, 2 and 16; the diameter is its logarithm."""
        levels = [normalised(rgb)]
        for stage in self.down:
            levels.append(stage(levels[-1]))
        features = coarse = self.context(levels.pop())
        for narrow, skip, up in zip(self.narrow, self.skips, self.up):
            features = up(doubled(narrow(features)) + skip(levels.pop()))
        outputs = self.maps(features), self.centres(features), self.quality(coarse)
        return outputs[0].float(), outputs[1].float(), outputs[2].float()

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        maps, centres, quality = self.raw(rgb)
        sharpness, log_diameter, in_view = torch.split(quality, 1, dim=1)
        quality = torch.cat([sharpness.sigmoid(), log_diameter.exp(), in_view.sigmoid()], dim=1)
        return maps.sigmoid(), centres.sigmoid(), quality
