"""The yield paper's estimators as networks, and a light one on the scout's features."""

from __future__ import annotations

import math

import timm
import torch
from torch import Tensor, nn

from vinescan.mapping.weight.tokens import POSITION, PRESENT, SIDE
from vinescan.training.layers import normalised

MAP_CELLS = 16  # each way, which is what ResNet34 makes of 512 px


class Scale(nn.Module):
    """A mean and a spread, taken from the training data."""

    mean: Tensor
    spread: Tensor

    def __init__(self, size: int = 1) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("spread", torch.ones(size))

    def fit(self, values: Tensor) -> None:
        self.mean[:] = values.mean(dim=0)
        self.spread[:] = values.std(dim=0).clamp(min=1e-3)

    def standard(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.spread

    def restored(self, values: Tensor) -> Tensor:
        return values.float().flatten() * self.spread + self.mean


class Regressor(nn.Module):
    """Its first output is kilograms a metre."""

    output_names: tuple[str, ...] = ("kg_per_m",)

    def __init__(self) -> None:
        super().__init__()
        self.weight_scale = Scale()

    def loss(self, errors: Tensor) -> Tensor:
        return errors.square().mean()


class Proportional(Regressor):
    """One measure of the frames, averaged on each face and summed, on a line through the origin."""

    def __init__(self, column: int) -> None:
        super().__init__()
        self.column, self.measure_scale = column, Scale()
        self.gain = nn.Parameter(torch.ones(1))

    def summed(self, tokens: Tensor) -> Tensor:
        values, present = (
            tokens[..., at].reshape(len(tokens), 2, -1) for at in (self.column, PRESENT)
        )
        return (values.sum(dim=2) / present.sum(dim=2)).sum(dim=1)

    def forward(self, tokens: Tensor) -> tuple[Tensor]:
        ratio = self.weight_scale.mean / self.measure_scale.mean
        return (self.gain * ratio * self.summed(tokens),)


class AdaptiveRobustLoss(nn.Module):
    """Barron's (2019) loss as a likelihood, so that its shape and scale are learnt too."""

    def __init__(self) -> None:
        super().__init__()
        self.shape_logit, self.log_scale = (nn.Parameter(torch.zeros(1)) for _ in range(2))

    def forward(self, errors: Tensor) -> Tensor:
        shape = 0.001 + 1.998 * self.shape_logit.sigmoid()  # from Cauchy's at 0 to squares at 2

        def penalty(scaled: Tensor) -> Tensor:
            power = shape / 2 * torch.log1p(scaled**2 / (2 - shape))
            return (2 - shape) / shape * torch.expm1(power)

        # The density's integral, over angles whose tangents cover the whole line.
        angles = (torch.arange(512, device=errors.device) + 0.5) * (math.pi / 1024)
        total = (torch.exp(-penalty(angles.tan())) / angles.cos() ** 2).mean() * math.pi
        return penalty(errors / self.log_scale.exp()).mean() + self.log_scale[0] + total.log()


class PairRegressor(Regressor):
    """One frame of each face, side by side."""

    output_names = ("kg_per_m", "saliency")

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.trunk = timm.create_model(
            "resnet18.tv_in1k", pretrained, num_classes=0, global_pool=""
        )
        self.first, self.second = nn.Linear(512, 1024), nn.Linear(1024, 1024)
        self.last, self.dropout = nn.Linear(1024, 1), nn.Dropout(0.2)
        self.robust = AdaptiveRobustLoss()

    def loss(self, errors: Tensor) -> Tensor:
        loss: Tensor = self.robust(errors)
        return loss

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        maps = self.trunk(normalised(rgb))
        first = self.dropout(self.first(maps.mean((2, 3))).relu())
        second = self.dropout(self.second(first).relu())
        # Grad-CAM. The head's gradient is written out, since an ONNX file cannot run backwards.
        slope = ((self.last.weight * second.sign()) @ self.second.weight) * first.sign()
        heat = ((slope @ self.first.weight)[..., None, None] * maps).sum(dim=1).relu()
        peak = heat.amax((1, 2), keepdim=True).clamp(min=1e-12)
        return self.weight_scale.restored(self.last(second)), heat / peak


class FrameEncoder(nn.Module):
    output_names = ("features",)

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.trunk = timm.create_model(
            "resnet34.tv_in1k", pretrained, num_classes=0, global_pool=""
        )

    def forward(self, rgb: Tensor) -> tuple[Tensor]:
        maps = self.trunk(normalised(rgb)).mean(dim=1, keepdim=True)
        return (nn.functional.interpolate(maps, (MAP_CELLS, MAP_CELLS)).flatten(1).float(),)


class RowTransformer(Regressor):
    """Reads the columns of the tokens from `first_column` on."""

    def __init__(self, first_column: int, embed: nn.Module, width: int, is_placed: bool) -> None:
        super().__init__()
        self.first_column, self.embed = first_column, embed
        # Each feature has its own weights: a layer norm would take out a shift that all shared.
        self.placing = nn.Conv1d(width, width, 3, groups=width) if is_placed else None
        if self.placing is not None:  # begin with the features much as they are
            self.placing.weight.data[..., 0] = 1
            self.placing.weight.data[..., 1:] *= 0.2
        self.class_token = nn.Parameter(torch.zeros(1, 1, width))
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width, 8, 2 * width, activation="gelu", batch_first=True, norm_first=True
            )
            for _ in range(2)
        )
        self.decoder = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1))

    def forward(self, tokens: Tensor) -> tuple[Tensor]:
        features = self.embed(tokens[..., self.first_column :])
        if self.placing is not None:
            places = (tokens[..., at, None].expand_as(features) for at in (POSITION, SIDE))
            stacked = torch.stack([features.float(), *places], dim=3)
            features = self.placing(stacked.flatten(0, 1)).view_as(features)
        sequence = torch.cat([self.class_token.expand(len(tokens), -1, -1), features], dim=1)
        ignored = nn.functional.pad((tokens[..., PRESENT] - 1) * 1e4, (1, 0))
        for block in self.blocks:
            sequence = block(sequence, src_key_padding_mask=ignored)
        return (self.weight_scale.restored(self.decoder(sequence[:, 0])),)


class LightEmbedding(nn.Module):
    """Position goes in beside the measures, since a few channels cannot spare room for it."""

    def __init__(self, columns: int, width: int) -> None:
        super().__init__()
        self.scale, self.linear = Scale(columns), nn.Linear(columns, width)
        self.dropout = nn.Dropout(0.2)

    def forward(self, values: Tensor) -> Tensor:
        # Clamped, so that a frame unlike any in training cannot run away with the estimate.
        embedded: Tensor = self.linear(self.dropout(self.scale.standard(values).clamp(-5, 5)))
        return embedded
