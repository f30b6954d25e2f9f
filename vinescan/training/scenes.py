"""Examples decoded for training, a little larger than the scout sees them."""

from __future__ import annotations

import functools
from typing import NamedTuple

import cv2
import numpy as np

from vinescan.arrays import Floats, Integers, Pixels
from vinescan.labels.example import Example, decode
from vinescan.perception.images import resize
from vinescan.perception.scout import view_scale

OVERSIZE = 1.5  # so that zooming in still finds detail
CACHED_SCENES = 900  # about 7 GB
FRUIT, FRUIT_WEIGHT, CANOPY, CANOPY_WEIGHT = range(4)


class Scene(NamedTuple):
    rgb: Pixels
    boxes_px: Floats | None
    maps: Pixels  # the four channels named above, each from 0 to 255
    owners: Integers  # for each pixel of a mask, its box's index plus 1
    view_zoom: float  # to the size that the scout sees it at


@functools.lru_cache(CACHED_SCENES)
def scene_of(example: Example) -> Scene:
    picture = example.picture()
    seen_scale = view_scale(picture.width_px, picture.height_px)
    scale = min(1, OVERSIZE * seen_scale)
    size_px = round(picture.width_px * scale), round(picture.height_px * scale)
    rgb = resize(picture.rgb(), *size_px)
    maps, owners = np.zeros((4, *rgb.shape[:2]), np.uint8), np.zeros(rgb.shape[:2], np.uint16)
    if example.canopy:
        maps[CANOPY] = resize(decode(example.canopy) * np.uint8(255), *size_px)
        maps[CANOPY_WEIGHT] = 80 if example.canopy_is_model_labelled else 255
    if example.boxes_px is None:
        return Scene(rgb, None, np.dstack(list(maps)), owners, seen_scale / scale)
    boxes_px = example.boxes_px * scale
    masks = example.masks or [None] * len(boxes_px)
    maps[FRUIT_WEIGHT] = 255
    unmasked_px = boxes_px[[mask is None for mask in masks]].round().astype(int).tolist()
    for x1, y1, x2, y2 in unmasked_px:
        maps[FRUIT_WEIGHT, y1:y2, x1:x2] = 0
    for x1, y1, x2, y2 in unmasked_px:  # a box says only that its middle is mostly fruit
        middle = ((x1 + x2) // 2, (y1 + y2) // 2), (int(0.3 * (x2 - x1)), int(0.3 * (y2 - y1)))
        cv2.ellipse(maps[FRUIT], *middle, 0, 0, 360, (235,), cv2.FILLED)
        cv2.ellipse(maps[FRUIT_WEIGHT], *middle, 0, 0, 360, (255,), cv2.FILLED)
    for number, mask in enumerate(masks, start=1):
        if mask:
            inside = resize(decode(mask) * np.uint8(255), *size_px) > 127
            maps[CANOPY, inside] = 0
            owners[inside], maps[FRUIT, inside], maps[FRUIT_WEIGHT, inside] = number, 255, 255
    return Scene(rgb, boxes_px, np.dstack(list(maps)), owners, seen_scale / scale)
