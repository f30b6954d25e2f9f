"""The scout: a MobileNetV2 trunk cut at stride 16, with an anchor-free box head at stride 8."""

from __future__ import annotations

import timm
import torch
from torch import Tensor, nn
from torchvision.ops import box_iou, complete_box_iou_loss

from vinescan.perception.scout import STRIDE_PX
from vinescan.training.layers import convolution, doubled, normalised

HEAD_CHANNELS = 64
CELLS_PER_CLUSTER = 9


class ScoutNetwork(nn.Module):
    output_names = ("scores", "distances_px")

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        trunk = timm.create_model("mobilenetv2_100.ra_in1k", pretrained=pretrained)
        stem, stem_norm, stages = list(trunk.children())[:3]
        blocks = list(stages.children())
        # Edges and colours need no retraining, and these large maps are half the cost of a step.
        self.frozen = nn.Sequential(stem, stem_norm, *blocks[:2]).requires_grad_(False)
        self.stride_8 = blocks[2]
        self.stride_16 = nn.Sequential(*blocks[3:5])
        self.context = nn.Sequential(
            convolution(96, HEAD_CHANNELS, 1), convolution(HEAD_CHANNELS, HEAD_CHANNELS)
        )
        self.lateral = convolution(32, HEAD_CHANNELS, 1)
        self.head = nn.Sequential(*(convolution(HEAD_CHANNELS, HEAD_CHANNELS) for _ in range(2)))
        self.score = nn.Conv2d(HEAD_CHANNELS, 1, 1)
        self.distance = nn.Conv2d(HEAD_CHANNELS, 4, 1)
        for layer, prior in ((self.score, -4.0), (self.distance, 0.5)):
            assert layer.bias is not None
            nn.init.constant_(layer.bias, prior)

    def raw(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        """Per cell: a score logit, and distances to the box's left, top, right and bottom."""
        fine = self.stride_8(self.frozen.eval()(normalised(rgb)))
        features = self.head(self.lateral(fine) + doubled(self.context(self.stride_16(fine))))
        return self.score(features).float(), self.distance(features).float().exp() * STRIDE_PX

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        logits, distances_px = self.raw(rgb)
        return logits.sigmoid(), distances_px


def detection_loss(logits: Tensor, distances_px: Tensor, true_boxes: list[Tensor]) -> Tensor:
    """Task-aligned loss (Feng et al. 2021): cells learn to score how well their own box fits."""
    rows, columns = (torch.arange(size) for size in logits.shape[2:])
    centres = (torch.cartesian_prod(rows, columns).flip(1) + 0.5) * STRIDE_PX
    distances = distances_px.flatten(2).transpose(1, 2)
    boxes = torch.cat([centres - distances[..., :2], centres + distances[..., 2:]], dim=-1)
    logits = logits.flatten(1)
    target_scores, target_boxes = torch.zeros_like(logits), torch.zeros_like(boxes)
    with torch.no_grad():
        for index, truth in enumerate(true_boxes):
            if len(truth):
                target_scores[index], target_boxes[index] = _assign(
                    logits[index].sigmoid(), boxes[index], centres, truth
                )
    assigned = target_scores > 0
    box_errors = complete_box_iou_loss(boxes[assigned], target_boxes[assigned])
    box_loss: Tensor = (box_errors * target_scores[assigned]).sum()
    score_loss = nn.functional.binary_cross_entropy_with_logits(
        logits, target_scores, reduction="sum"
    )
    return (score_loss + 4 * box_loss) / target_scores.sum().clamp(min=1)


def _assign(scores: Tensor, boxes: Tensor, centres: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    inside = ((centres > truth[:, None, :2]) & (centres < truth[:, None, 2:])).all(dim=-1)
    overlap = box_iou(truth, boxes) * inside
    alignment = scores.sqrt() * overlap**4
    chosen = alignment >= alignment.topk(CELLS_PER_CLUSTER).values[:, -1:]
    owner = (overlap * chosen).argmax(dim=0)
    owned = chosen & (torch.arange(len(truth))[:, None] == owner)
    alignment, overlap = alignment * owned, overlap * owned
    scale = overlap.amax(dim=1, keepdim=True) / alignment.amax(dim=1, keepdim=True).clamp(min=1e-12)
    return (alignment * scale).amax(dim=0), truth[owner]
