"""Accuracy through the ONNX files and the run-time code, with bootstrap intervals."""

from __future__ import annotations

import contextlib
import io
from pathlib import Path
from typing import Callable, NamedTuple

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from vinescan.arrays import Floats, Integers, Records
from vinescan.perception.images import read_photo
from vinescan.perception.network import Network
from vinescan.perception.scout import find_clusters, scout_view
from vinescan.training.datasets import list_yolo_images, read_yolo_boxes

AP_MIN_SCORE = 0.01


class Detections(NamedTuple):
    true_boxes_px: Floats
    clusters: Records


def detect_folder(scout: Network, folder: Path) -> list[Detections]:
    results = []
    for path in list_yolo_images(folder):
        picture = read_photo(path)
        clusters = find_clusters(scout, scout_view(picture), picture, AP_MIN_SCORE)
        truth = read_yolo_boxes(path, picture.width_px, picture.height_px)
        results.append(Detections(truth, clusters))
    return results


def ap50(images: list[Detections]) -> float:
    def record(image_id: int, box_px: Floats) -> dict[str, object]:
        x1, y1, x2, y2 = box_px.tolist()
        shape = {"bbox": [x1, y1, x2 - x1, y2 - y1], "area": (x2 - x1) * (y2 - y1)}
        return {"image_id": image_id, "category_id": 1, "iscrowd": 0, **shape}

    labels, found = [], []
    for image_id, image in enumerate(images):
        labels += [record(image_id, box_px) for box_px in image.true_boxes_px]
        found += [{**record(image_id, c["box_px"]), "score": c["score"]} for c in image.clusters]
    truth = COCO()
    truth.dataset = {
        "images": [{"id": image_id} for image_id in range(len(images))],
        "categories": [{"id": 1}],
        "annotations": [{"id": number, **label} for number, label in enumerate(labels, start=1)],
    }
    with contextlib.redirect_stdout(io.StringIO()):
        truth.createIndex()
        evaluation = COCOeval(truth, truth.loadRes(found), "bbox")
        evaluation.params.iouThrs = np.array([0.5])
        evaluation.params.areaRng = evaluation.params.areaRng[:1]
        evaluation.evaluate()
        evaluation.accumulate()
    return float(evaluation.eval["precision"][0, :, 0, 0, -1].mean())


def with_interval(metric: Callable[[Integers], float], count: int, resamples: int = 200) -> str:
    """The metric over all items, and its 95% interval over resampled items."""
    draws = np.random.default_rng(0).integers(count, size=(resamples, count))
    low, high = np.percentile([metric(draw) for draw in draws], [2.5, 97.5])
    return f"{metric(np.arange(count)):.3f} ({low:.3f} to {high:.3f}, n={count})"
