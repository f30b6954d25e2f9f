"""Average precision as COCO defines it, from matches that are quick to resample."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import numpy as np

from vinescan.arrays import Flags, Floats, Integers
from vinescan.scoring.figures import Figure, bootstrap

OVERLAPS = np.linspace(0.5, 0.95, 10)
RECALLS = np.linspace(0, 1, 101)
MAX_DETECTIONS = 100


class Matches(NamedTuple):
    scores: Floats
    is_hit: Flags  # for each of OVERLAPS and each detection
    truths: int


def match(scores: Floats, overlaps: Floats) -> Matches:
    """Detections, best first and down the rows, each take the best label that is still free."""
    is_hit = np.zeros((len(OVERLAPS), len(scores)), bool)
    for level, least in enumerate(OVERLAPS if overlaps.size else ()):
        free = overlaps * (overlaps >= least)
        for index in np.flatnonzero(free.any(axis=1)):
            if free[index].any():
                is_hit[level, index] = True
                free[:, free[index].argmax()] = 0
    return Matches(scores, is_hit, overlaps.shape[1])


def average_precision(images: Sequence[Matches], levels: int = 1) -> Figure:
    """AP50, or the mean over this many of OVERLAPS."""
    order = np.argsort(-np.concatenate([image.scores for image in images]), kind="stable")
    is_hit = np.hstack([image.is_hit[:levels] for image in images])[:, order]
    owners = np.repeat(np.arange(len(images)), [len(image.scores) for image in images])[order]
    truths = np.array([image.truths for image in images])

    def metric(chosen: Integers) -> float:
        if not truths[chosen].sum():
            return np.nan
        repeats = np.bincount(chosen, minlength=len(images))[owners]
        hits = np.cumsum(is_hit * repeats, axis=1)
        precision = np.pad(hits / np.maximum(np.cumsum(repeats), 1), ((0, 0), (0, 1)))
        envelope = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
        reached = [np.searchsorted(row / truths[chosen].sum(), RECALLS) for row in hits]
        return float(np.take_along_axis(envelope, np.array(reached), axis=1).mean())

    return bootstrap(metric, len(images))
