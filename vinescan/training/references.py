"""The papers' stand-alone networks, with the outputs of the scout's heads that replace them."""

from __future__ import annotations

import timm
import torch
from torch import Tensor, nn

from vinescan.perception.observation import VERDICTS
from vinescan.training.layers import convolution, normalised

UNET_CHANNELS = (64, 128, 256, 512, 1024)


class FrameClassifier(nn.Module):
    output_names = ("verdict",)

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.trunk = timm.create_model(
            "mobilenetv2_100.ra_in1k", pretrained, num_classes=len(VERDICTS)
        )

    def logits(self, rgb: Tensor) -> Tensor:
        logits: Tensor = self.trunk(normalised(rgb))
        return logits.float()

    def forward(self, rgb: Tensor) -> tuple[Tensor]:
        return (self.logits(rgb).softmax(dim=1),)


class CanopyUNet(nn.Module):
    output_names = ("canopy",)

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(map(_block, (3, *UNET_CHANNELS), UNET_CHANNELS))
        finer = UNET_CHANNELS[-2::-1]
        self.enlarge = nn.ModuleList(nn.ConvTranspose2d(2 * n, n, 2, stride=2) for n in finer)
        self.up = nn.ModuleList(_block(2 * channels, channels) for channels in finer)
        self.canopy = nn.Conv2d(UNET_CHANNELS[0], 1, 1)

    def logits(self, rgb: Tensor) -> Tensor:
        levels: list[Tensor] = []
        for block in self.down:
            levels.append(
                block(nn.functional.max_pool2d(levels[-1], 2) if levels else normalised(rgb))
            )
        features = levels.pop()
        for enlarge, block in zip(self.enlarge, self.up):
            features = block(torch.cat([enlarge(features), levels.pop()], dim=1))
        logits: Tensor = self.canopy(features)
        return logits.float()

    def forward(self, rgb: Tensor) -> tuple[Tensor]:
        return (self.logits(rgb).sigmoid(),)


def _block(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(convolution(inputs, outputs), convolution(outputs, outputs))
