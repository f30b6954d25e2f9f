"""One image file with whichever labels its set gives."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Dict, Sequence

import cv2
import numpy as np
from pycocotools import mask as coco_masks

from vinescan.arrays import Flags, Floats
from vinescan.errors import VinescanError
from vinescan.perception.images import Picture, UnreadableImageError, read_photo

Rle = Dict[str, Any]  # COCO's run-length coding, so that thousands of masks fit in memory


@dataclass(frozen=True, eq=False)
class Example:
    """None means not labelled, which differs from labelled as holding nothing."""

    image: Path
    boxes_px: Floats | None = None  # x1, y1, x2, y2 of each cluster
    masks: Sequence[Rle | None] | None = None  # one for each box
    berries_px: Floats | None = None
    canopy: Rle | None = None
    canopy_is_model_labelled: bool = False
    filled: Rle | None = None  # the part of the clusters' outlines that is no gap
    class_name: str | None = None

    def picture(self) -> Picture:
        return open_image(self.image)

    @property
    def has_every_mask(self) -> bool:
        return self.masks is not None and all(self.masks)


def open_image(path: Path) -> Picture:
    try:
        return read_photo(path)
    except UnreadableImageError as error:
        raise VinescanError(f"Cannot read {path}: {error}.") from error


def locate_image(labels_file: Path, name: str, size_px: tuple[int, int]) -> Path:
    """The image that a labels file names, where the usual exports put it."""
    relative, folder = Path(name.replace("\\", "/")), labels_file.parent
    subset = labels_file.stem.rpartition("_")[2]
    homes = [root / "images" / part for root in (folder, folder.parent) for part in ("", subset)]
    for home in (folder, *homes, folder.parent / subset, folder.parent):
        if (home / relative).is_file():
            picture = open_image(home / relative)
            if (picture.width_px, picture.height_px) != size_px:
                raise VinescanError(
                    f"{labels_file} labels {name} at {size_px[0]}x{size_px[1]}, but upright it is "
                    f"{picture.width_px}x{picture.height_px}. Was it resized or rotated since?"
                )
            return home / relative
    raise VinescanError(f"{labels_file} names {name}, which is neither beside it nor in images/.")


def encode(mask: Flags) -> Rle:
    rle: Rle = coco_masks.encode(np.asfortranarray(mask, np.uint8))
    return rle


def decode(rle: Rle) -> Flags:
    return np.ascontiguousarray(coco_masks.decode(rle), bool)


def from_polygons(polygons_px: Sequence[Sequence[float]], width_px: int, height_px: int) -> Rle:
    if not polygons_px or any(len(polygon) < 6 or len(polygon) % 2 for polygon in polygons_px):
        raise ValueError("a polygon needs three or more points")
    clipped = [np.clip(p, -1e5, 1e5).tolist() for p in polygons_px]  # pycocotools walks each edge
    return union(coco_masks.frPyObjects(clipped, height_px, width_px))


def union(masks: Sequence[Rle]) -> Rle:
    rle: Rle = coco_masks.merge(list(masks))
    return rle


def box_of(rle: Rle) -> Floats:
    left, top, width, height = coco_masks.toBbox(rle)
    return np.array([left, top, left + width, top + height])


def patches_of(mask: Flags, min_area_px: int) -> list[Rle]:
    count, numbers, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    areas_px = stats[:, cv2.CC_STAT_AREA]
    return [encode(numbers == n) for n in range(1, count) if areas_px[n] >= min_area_px]
