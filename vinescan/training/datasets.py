"""Labelled images on disk."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vinescan.arrays import Floats, Pixels
from vinescan.errors import VinescanError
from vinescan.perception.images import read_photo


@dataclass(frozen=True)
class BoxedImage:
    rgb: Pixels
    boxes_px: Floats  # x1, y1, x2, y2


def list_yolo_images(folder: Path) -> list[Path]:
    paths = sorted((folder / "images").glob("*.jpg"))
    if not paths:
        raise VinescanError(f"{folder} is not a YOLO folder: it has no images/*.jpg.")
    return paths


def read_yolo_boxes(image_path: Path, width_px: int, height_px: int) -> Floats:
    label_path = image_path.parent.parent / "labels" / f"{image_path.stem}.txt"
    labels = np.array(label_path.read_text().split(), dtype=float).reshape(-1, 5)
    centres, half_sizes = labels[:, 1:3], labels[:, 3:5] / 2
    boxes: Floats = np.hstack([centres - half_sizes, centres + half_sizes])
    return np.asarray(boxes * np.tile([width_px, height_px], 2))


def read_yolo_folder(folder: Path) -> list[BoxedImage]:
    images = [(path, read_photo(path).rgb()) for path in list_yolo_images(folder)]
    return [
        BoxedImage(rgb, read_yolo_boxes(path, rgb.shape[1], rgb.shape[0])) for path, rgb in images
    ]
