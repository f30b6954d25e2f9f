"""COCO files: boxes, polygons, run-length masks and keypoints."""

from __future__ import annotations

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as coco_masks

from vinescan.errors import VinescanError
from vinescan.labels.example import Rle, from_polygons, locate_image
from vinescan.labels.shapes import BERRY, Shape, Sheet


def read_coco(path: Path) -> list[Sheet]:
    try:
        coco = json.loads(path.read_bytes())
        names = {category["id"]: str(category["name"]) for category in coco["categories"]}
        labels_of = defaultdict(list)
        for label in coco["annotations"]:
            labels_of[label["image_id"]].append(label)
        if strays := labels_of.keys() - {image["id"] for image in coco["images"]}:
            raise ValueError(f"it labels image {strays.pop()!r} without listing it")
        return [_sheet(path, image, labels_of[image["id"]], names) for image in coco["images"]]
    except KeyError as error:
        raise VinescanError(f"{path} is not a COCO file: {error} is missing.") from error
    except (ValueError, TypeError) as error:
        raise VinescanError(f"{path} is not a COCO file: {error}.") from error


def _sheet(
    path: Path, image: dict[str, Any], labels: list[dict[str, Any]], names: dict[int, str]
) -> Sheet:
    size_px = int(image["width"]), int(image["height"])
    file = locate_image(path, image["file_name"], size_px)
    shapes = []
    for label in labels:
        name = names[label["category_id"]]
        if label.get("keypoints"):
            points = np.reshape(label["keypoints"], (-1, 3)).astype(float)
            shapes.append(Shape(name, points_px=points[points[:, 2] > 0, :2]))
            continue
        mask = _mask(label["segmentation"], *size_px) if label.get("segmentation") else None
        box_px = None
        if label.get("bbox") or not mask:
            left, top, width, height = map(float, label["bbox"])
            box_px = np.array([left, top, left + width, top + height])
        shapes.append(Shape(name, box_px, mask))
    points_file = path.parent / "berries" / f"{file.stem}.txt"  # as in WGISD
    if points_file.exists():
        points = np.array(points_file.read_text("utf-8-sig").split(), float).reshape(-1, 2)
        shapes.append(Shape(BERRY, points_px=points))
    return Sheet(file, *size_px, shapes)


def _mask(segmentation: Any, width_px: int, height_px: int) -> Rle:
    if isinstance(segmentation, list):
        return from_polygons(segmentation, width_px, height_px)
    if segmentation["size"] != [height_px, width_px]:
        raise ValueError("a mask's size is not its image's")
    if isinstance(segmentation["counts"], list):
        segmentation = coco_masks.frPyObjects(segmentation, height_px, width_px)
    return dict(segmentation)
