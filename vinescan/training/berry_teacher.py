"""Model-labelled berry pixels, from SAM prompted with people's berry points."""

from __future__ import annotations

from typing import Sequence

import cv2
import numpy as np

from vinescan.arrays import Floats, Pixels
from vinescan.perception.berries import within_log_iqr
from vinescan.training.berry_subjects import CANVAS_PX, CLUSTER_PX, UNKNOWN, Subject
from vinescan.training.sam import Sam, mask_in

TILES_ACROSS = 3  # SAM spends seconds on each picture, so several clusters share one
TILE_PX = CLUSTER_PX + 20
MARGIN_PX = (CANVAS_PX - TILE_PX) // 2
MAX_CLUSTERS = 54


def label_berries(model_name: str, subjects: Sequence[Subject]) -> dict[int, Pixels]:
    """For an even sample of the subjects that have points and an outline, by index."""
    able = [at for at, s in enumerate(subjects) if s.has_mask and s.centres_px is not None]
    able = [
        at for at in able if subjects[at].berries is None and len(_own_points_px(subjects[at])) > 8
    ]
    able = able[:: max(1, len(able) // MAX_CLUSTERS)][:MAX_CLUSTERS]
    labels: dict[int, Pixels] = {}
    sam = Sam(model_name) if able else None
    for first in range(0, len(able), TILES_ACROSS**2):
        assert sam
        group = able[first : first + TILES_ACROSS**2]
        labels.update(zip(group, _label_sheet(sam, [subjects[at] for at in group])))
    return labels


def _label_sheet(sam: Sam, subjects: list[Subject]) -> list[Pixels]:
    sheet = np.zeros((TILES_ACROSS * TILE_PX,) * 2 + (3,), np.uint8)
    shifts_px = []
    for number, subject in enumerate(subjects):
        top, left = TILE_PX * np.array(divmod(number, TILES_ACROSS))
        tile = subject.rgb[MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX]
        sheet[top : top + TILE_PX, left : left + TILE_PX] = tile
        shifts_px.append(np.array([left, top]) - MARGIN_PX)
    points_px = [_own_points_px(subject) + shift for subject, shift in zip(subjects, shifts_px)]
    counts = [len(points) for points in points_px]
    areas_px = np.repeat([np.pi / 4 * subject.diameter_px**2 for subject in subjects], counts)
    logits = iter(sam.berry_logits(sheet, np.vstack(points_px), areas_px))
    labels = []
    for subject, shift_px, count in zip(subjects, shifts_px, counts):
        window = len(sheet), np.column_stack([np.eye(2), shift_px]), (CANVAS_PX, CANVAS_PX)
        masks = np.array([mask_in(next(logits), *window) for _ in range(count)])
        berries = np.asarray(masks[within_log_iqr(masks.sum(axis=(1, 2)))].any(axis=0))
        # SAM misses berries in deep shade, so only what is far from every berry counts as gap.
        clearance_px = cv2.distanceTransform(np.asarray(~berries, np.uint8), cv2.DIST_L2, 3)
        is_gap = (clearance_px > 0.6 * subject.diameter_px) & ~masks.any(axis=0)
        labels.append(np.select([berries, is_gap], [255, 0], UNKNOWN).astype(np.uint8))
    return labels


def _own_points_px(subject: Subject) -> Floats:
    assert subject.centres_px is not None
    columns, rows = np.clip(subject.centres_px, 0, CANVAS_PX - 1).astype(int).T
    return np.asarray(subject.centres_px[subject.outline[rows, columns] > 127])
