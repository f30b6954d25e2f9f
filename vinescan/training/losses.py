"""Losses for boxes and maps. What a sample does not label costs nothing."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torchvision.ops import box_iou, complete_box_iou_loss

from vinescan.perception.scout import STRIDE_PX
from vinescan.training.loop import batch_of
from vinescan.training.scenes import CANOPY, CANOPY_WEIGHT, FRUIT, FRUIT_WEIGHT
from vinescan.training.scout_samples import Sample

CELLS_PER_CLUSTER = 9


def label_loss(
    logits: Tensor, distances_px: Tensor, map_logits: Tensor, samples: list[Sample]
) -> Tensor:
    """Of the scout's boxes, fruit and canopy together."""
    maps = batch_of([sample.maps for sample in samples]) / 255
    return (
        detection_loss(logits, distances_px, samples)
        + 1.2 * map_loss(map_logits[:, 0], maps[..., FRUIT], maps[..., FRUIT_WEIGHT])
        + 1.2 * map_loss(map_logits[:, 1], maps[..., CANOPY], maps[..., CANOPY_WEIGHT])
    )


def map_loss(logits: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    """Cross-entropy plus Dice, as in the canopy paper."""
    cross_entropy = nn.functional.binary_cross_entropy_with_logits(logits, truth, weights)
    chances = logits.sigmoid()
    dice = (2 * (weights * chances * truth).sum() + 1) / ((weights * (chances + truth)).sum() + 1)
    return cross_entropy / weights.mean().clamp(min=0.1) + 1 - dice


def detection_loss(logits: Tensor, distances_px: Tensor, samples: list[Sample]) -> Tensor:
    """Task-aligned loss (Feng et al. 2021): cells learn to score how well their own box fits.

    Every cell of a mask also learns its cluster's box, which is what tells touching masks apart.
    """
    true_boxes = [None if s.boxes_px is None else logits.new_tensor(s.boxes_px) for s in samples]
    rows, columns = (torch.arange(size, device=logits.device) for size in logits.shape[2:])
    centres = (torch.cartesian_prod(rows, columns).flip(1) + 0.5) * STRIDE_PX
    distances = distances_px.flatten(2).transpose(1, 2)
    boxes = torch.cat([centres - distances[..., :2], centres + distances[..., 2:]], dim=-1)
    logits = logits.flatten(1)
    target_scores, target_boxes = torch.zeros_like(logits), torch.zeros_like(boxes)
    with torch.no_grad():
        for index, truth in enumerate(true_boxes):
            if truth is not None and len(truth):
                target_scores[index], target_boxes[index] = _assign(
                    logits[index].sigmoid(), boxes[index], centres, truth
                )
    assigned = target_scores > 0
    box_errors = complete_box_iou_loss(boxes[assigned], target_boxes[assigned])
    box_loss: Tensor = (box_errors * target_scores[assigned]).sum()
    is_labelled = logits.new_tensor([[truth is not None] for truth in true_boxes])
    score_loss = nn.functional.binary_cross_entropy_with_logits(
        logits, target_scores, is_labelled, reduction="sum"
    )
    owner_boxes = batch_of([sample.owner_boxes_px for sample in samples]).flatten(1, 2)
    owned = owner_boxes[..., 2] > 0
    owner_loss: Tensor = complete_box_iou_loss(boxes[owned], owner_boxes[owned], "sum")
    aligned_loss = (score_loss + 4 * box_loss) / target_scores.sum().clamp(min=1)
    return aligned_loss + 0.7 * owner_loss / owned.sum().clamp(min=200)


def _assign(scores: Tensor, boxes: Tensor, centres: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    inside = ((centres > truth[:, None, :2]) & (centres < truth[:, None, 2:])).all(dim=-1)
    overlap = box_iou(truth, boxes) * inside
    alignment = scores.sqrt() * overlap**4
    chosen = alignment >= alignment.topk(CELLS_PER_CLUSTER).values[:, -1:]
    owner = (overlap * chosen).argmax(dim=0)
    owned = chosen & (torch.arange(len(truth), device=truth.device)[:, None] == owner)
    alignment, overlap = alignment * owned, overlap * owned
    scale = overlap.amax(dim=1, keepdim=True) / alignment.amax(dim=1, keepdim=True).clamp(min=1e-12)
    return (alignment * scale).amax(dim=0), truth[owner]
