"""One analysed image set against its labels."""

from __future__ import annotations

from typing import Any

import numpy as np
from pycocotools import mask as coco_masks

from vinescan.arrays import Floats
from vinescan.labels.example import Example, decode, encode
from vinescan.labels.verdicts import verdicts_meant
from vinescan.perception.boxes import areas, overlaps
from vinescan.perception.finder import Findings
from vinescan.perception.images import Picture
from vinescan.perception.observation import KEEP
from vinescan.perception.perceiver import Analysis, Perceiver
from vinescan.scoring.precision import MAX_DETECTIONS, match

AP_MIN_SCORE = 0.01


def compare(perceiver: Perceiver, example: Example) -> dict[str, Any]:
    """Each entry is what one kind of label allows. Only AP departs from the default settings."""
    picture = example.picture()
    analysis = perceiver.analyze(picture)
    sight, clusters, _ = analysis.findings
    verdict, meant = sight.unusable_reason or KEEP, verdicts_meant(example)
    result: dict[str, Any] = {
        "kept" if meant == (KEEP,) else "tossed": (verdict == KEEP) == (meant == (KEEP,))
    }
    if example.class_name:
        result["judged"] = next(iter(result.values()))
    if example.boxes_px is not None:
        result.update(_detections(perceiver.finder.search(picture, AP_MIN_SCORE), example, picture))
        result["count"] = len(clusters), len(example.boxes_px)
        result["area"] = areas(clusters["box_px"]).sum(), areas(example.boxes_px).sum()
        result["measured"] = np.isfinite(clusters["closure_pct"]).sum(), len(clusters)
    if example.canopy:
        found, truth = sight.canopy_mask(), decode(example.canopy)
        result["canopy"] = (found & truth).sum(), (found | truth).sum(), found.mean(), truth.mean()
    if example.berries_px is not None:
        found_px, true_px = analysis.berry_centres_px, example.berries_px
        result["berries"] = len(found_px), len(true_px), matched_points(found_px, true_px)
    if example.filled:
        result["closure"] = _closures_pct(analysis, example)
    return result


def matched_points(found_px: Floats, true_px: Floats) -> int:
    """Pairs within half a berry's width, nearest first. The width is the labels' own spacing."""
    if len(true_px) < 3 or not len(found_px):
        return 0
    found, truth = (points[:, 0] + 1j * points[:, 1] for points in (found_px, true_px))
    width_px = np.median(np.partition(np.abs(truth[:, None] - truth), 2)[:, 2])
    distances_px = np.abs(found[:, None] - truth)
    pairs = np.argwhere(distances_px <= width_px / 2)
    taken_found, taken_truth = set(), set()
    for one, other in pairs[np.argsort(distances_px[tuple(pairs.T)])].tolist():
        if one not in taken_found and other not in taken_truth:
            taken_found.add(one)
            taken_truth.add(other)
    return len(taken_found)


def _detections(findings: Findings, example: Example, picture: Picture) -> dict[str, Any]:
    assert example.boxes_px is not None
    clusters = findings.clusters[:MAX_DETECTIONS]
    result = {"boxes": match(clusters["score"], overlaps(clusters["box_px"], example.boxes_px))}
    if example.masks is not None and example.has_every_mask:
        size_px = picture.width_px, picture.height_px
        found = [encode(findings.mask_of(at).in_picture(*size_px)) for at in range(len(clusters))]
        shared = coco_masks.iou(found, list(example.masks), [0] * len(example.masks))
        result["masks"] = match(
            clusters["score"], np.reshape(shared, (len(found), len(example.masks)))
        )
    return result


def _closures_pct(analysis: Analysis, example: Example) -> tuple[float, float]:
    """Of the photo's largest cluster that has one, as a user would read it; and the truth."""
    assert example.filled
    assert example.masks
    clusters = analysis.findings.clusters
    measured = clusters[np.isfinite(clusters["closure_pct"])]
    found_pct = (
        measured["closure_pct"][areas(measured["box_px"]).argmax()] if len(measured) else np.nan
    )
    return found_pct, 100 * coco_masks.area(example.filled) / coco_masks.area(example.masks[0])
