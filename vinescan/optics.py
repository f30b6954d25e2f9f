"""The pinhole model of an upright frame."""

from __future__ import annotations

import math
from typing import NamedTuple


class Intrinsics(NamedTuple):
    width_px: int
    height_px: int
    focal_x_px: float
    focal_y_px: float
    centre_x_px: float
    centre_y_px: float

    @classmethod
    def from_field_of_view(cls, width_px: int, height_px: int, long_side_deg: float) -> Intrinsics:
        focal_px = max(width_px, height_px) / 2 / math.tan(math.radians(long_side_deg) / 2)
        return cls(width_px, height_px, focal_px, focal_px, (width_px - 1) / 2, (height_px - 1) / 2)

    def rotated(self, clockwise_deg: int) -> Intrinsics:
        """Of the same image, turned by a multiple of 90 degrees."""
        if not clockwise_deg:
            return self
        width_px, height_px, focal_x, focal_y, centre_x, centre_y = self
        turned = Intrinsics(
            height_px, width_px, focal_y, focal_x, height_px - 1 - centre_y, centre_x
        )
        return turned.rotated(clockwise_deg - 90)
