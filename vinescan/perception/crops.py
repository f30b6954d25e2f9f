"""A window on an image, centred on one cluster, at a size that the berry network takes."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from vinescan.arrays import Floats, Pixels
from vinescan.perception.images import resize

SMALL_PX, LARGE_PX = (128, 192), (192, 288)
MARGIN = 1.15
MAX_SMALL_SHRINK = 1.1


class Crop(NamedTuple):
    left_px: int
    top_px: int
    width_px: int
    height_px: int
    size_px: tuple[int, int]  # once it is cut

    @classmethod
    def around(cls, box_px: Floats, size_px: tuple[int, int] | None = None) -> Crop:
        """The small size, unless that would lose detail."""
        x1, y1, x2, y2 = box_px.tolist()
        across_px, down_px = size_px or SMALL_PX
        shrink = MARGIN * max((x2 - x1) / across_px, (y2 - y1) / down_px)
        if size_px is None and shrink > MAX_SMALL_SHRINK:
            return cls.around(box_px, LARGE_PX)
        width_px, height_px = math.ceil(across_px * shrink), math.ceil(down_px * shrink)
        left_px, top_px = round((x1 + x2 - width_px) / 2), round((y1 + y2 - height_px) / 2)
        return cls(left_px, top_px, width_px, height_px, (across_px, down_px))

    @property
    def scale(self) -> Floats:
        """Network pixels per image pixel, across and down."""
        return np.divide(self.size_px, [self.width_px, self.height_px])

    def cut(self, image: Pixels) -> Pixels:
        left, top, width, height, size_px = self
        inside = image[max(top, 0) : top + height, max(left, 0) : left + width]
        above, before = max(-top, 0), max(-left, 0)
        below, after = height - above - inside.shape[0], width - before - inside.shape[1]
        padded = cv2.copyMakeBorder(inside, above, below, before, after, cv2.BORDER_CONSTANT)
        return resize(padded, *size_px)

    def to_image(self, points_px: Floats) -> Floats:
        return np.asarray(points_px / self.scale + [self.left_px, self.top_px])

    def from_image(self, points_px: Floats) -> Floats:
        return np.asarray((points_px - [self.left_px, self.top_px]) * self.scale)
