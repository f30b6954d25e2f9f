"""From a detector's many candidates to one box for each cluster."""

from __future__ import annotations

import cv2
import numpy as np

from vinescan.arrays import Floats, Records
from vinescan.perception.observation import unmeasured_clusters

MAX_OVERLAP = 0.5
MIN_VOTER_OVERLAP = 0.6
MIN_VOTER_SCORE = 0.05
MAX_CLUSTERS = 1000


def areas(boxes: Floats) -> Floats:
    return np.asarray((boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1]))


def shared_areas(first: Floats, second: Floats) -> Floats:
    """For every pair, with `first` down the rows."""
    width, height = (
        np.minimum(first[:, None, axis + 2], second[:, axis + 2])
        - np.maximum(first[:, None, axis], second[:, axis])
        for axis in (0, 1)
    )
    return np.asarray(np.maximum(width, 0) * np.maximum(height, 0))


def overlaps(first: Floats, second: Floats) -> Floats:
    """Intersection over union."""
    shared = shared_areas(first, second)
    return np.asarray(shared / np.maximum(areas(first)[:, None] + areas(second) - shared, 1e-9))


def elect(boxes_px: Floats, scores: Floats, size_px: tuple[int, int], min_score: float) -> Records:
    """Best first. Each box is the mean of the candidates that agree with it, by their scores."""
    boxes_px = np.clip(boxes_px, 0, size_px * 2).astype(np.float32)
    sizes_px = boxes_px[:, 2:] - boxes_px[:, :2]
    scores = scores * (sizes_px >= 1).all(axis=1)
    contenders = np.flatnonzero(scores >= min_score)
    corner_and_size = np.hstack([boxes_px[:, :2], sizes_px])[contenders].tolist()
    winners = cv2.dnn.NMSBoxes(corner_and_size, scores[contenders].tolist(), 0, MAX_OVERLAP)
    kept = contenders[np.array(winners, int)[:MAX_CLUSTERS]]
    votes = (overlaps(boxes_px[kept], boxes_px) > MIN_VOTER_OVERLAP) * scores
    votes[:, scores < MIN_VOTER_SCORE] = 0  # so that a box does not depend on `min_score`
    votes[np.arange(len(kept)), kept] = scores[kept]
    return unmeasured_clusters(votes @ boxes_px / votes.sum(axis=1, keepdims=True), scores[kept])
