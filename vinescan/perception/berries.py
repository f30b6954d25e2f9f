"""Berries and closure inside one cluster, from the berry network."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from vinescan.arrays import Flags, Floats, Pixels
from vinescan.perception.images import resize
from vinescan.perception.network import Network

CROP_WIDTH_PX, CROP_HEIGHT_PX = 128, 192
CROP_MARGIN = 1.15
MIN_BERRY_PX = 8
MIN_BERRIES = 8
MIN_SHARPNESS = 0.85  # hazy night clusters score up to about 0.8, and clear ones over 0.9
MIN_PEAK = 0.3
FRAME_EDGE_PX = 4


class Berries(NamedTuple):
    closure_pct: float
    centres_px: Floats
    diameter_px: float


class Crop(NamedTuple):
    """A window on an image, centred on one cluster, with the network's aspect."""

    left_px: int
    top_px: int
    width_px: int
    height_px: int

    @classmethod
    def around(cls, box_px: Floats) -> Crop:
        x1, y1, x2, y2 = box_px.tolist()
        zoom = CROP_MARGIN * max((x2 - x1) / CROP_WIDTH_PX, (y2 - y1) / CROP_HEIGHT_PX)
        width_px, height_px = math.ceil(CROP_WIDTH_PX * zoom), math.ceil(CROP_HEIGHT_PX * zoom)
        left_px, top_px = round((x1 + x2 - width_px) / 2), round((y1 + y2 - height_px) / 2)
        return cls(left_px, top_px, width_px, height_px)

    @property
    def scale(self) -> Floats:
        """Network pixels per image pixel, across and down."""
        return np.array([CROP_WIDTH_PX / self.width_px, CROP_HEIGHT_PX / self.height_px])

    def cut(self, image: Pixels) -> Pixels:
        left, top, width, height = self
        inside = image[max(top, 0) : top + height, max(left, 0) : left + width]
        above, before = max(-top, 0), max(-left, 0)
        below, after = height - above - inside.shape[0], width - before - inside.shape[1]
        padded = cv2.copyMakeBorder(inside, above, below, before, after, cv2.BORDER_CONSTANT)
        return resize(padded, CROP_WIDTH_PX, CROP_HEIGHT_PX)


def could_resolve(boxes_px: Floats, width_px: int, height_px: int) -> Flags:
    """Whole in the frame, and large enough to hold berries that the camera resolves."""
    starts, ends = boxes_px[:, :2], boxes_px[:, 2:]
    clear_of_edges = np.minimum(starts, [width_px, height_px] - ends) >= FRAME_EDGE_PX
    resolvable: Flags = np.all(clear_of_edges & (ends - starts >= 4 * MIN_BERRY_PX), axis=1)
    return resolvable


def measure_berries(network: Network, rgb: Pixels, box_px: Floats) -> Berries | None:
    """None when the berries are too small, too few or too blurred: a smear reads as closed."""
    crop = Crop.around(box_px)
    outputs = network.run(crop.cut(rgb))
    outline, berry, centres = outputs["maps"]
    inside = outline > 0.5
    if not inside.any():
        return None
    coverage = cv2.resize(outline, outputs["quality"].shape[:0:-1], interpolation=cv2.INTER_AREA)
    sharpness, crop_diameter_px = (outputs["quality"] * coverage).sum(axis=(1, 2)) / coverage.sum()
    diameter_px = float(crop_diameter_px / crop.scale.mean())
    if sharpness < MIN_SHARPNESS or diameter_px < MIN_BERRY_PX:
        return None
    points = _peaks(centres, inside, float(crop_diameter_px))
    if len(points) < MIN_BERRIES:
        return None
    centres_px = (points + 0.5) / crop.scale + [crop.left_px, crop.top_px]
    return Berries(closure_pct(outline, berry), centres_px, diameter_px)


def closure_pct(outline: Floats, berry: Floats) -> float:
    """Berry pixels as a share of the pixels inside the outline; each counts once."""
    return 100 * float(berry[outline > 0.5].mean())


def _peaks(heat: Floats, inside: Flags, diameter_px: float) -> Floats:
    heat = cv2.GaussianBlur(heat, (0, 0), max(0.6, 0.08 * diameter_px))
    window_px = 2 * max(1, round(0.25 * diameter_px)) + 1
    is_highest = heat == cv2.dilate(heat, np.ones((window_px, window_px), np.uint8))
    return np.argwhere(is_highest & inside & (heat > MIN_PEAK))[:, ::-1]
