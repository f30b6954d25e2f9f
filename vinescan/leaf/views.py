"""Photos as the leaf network takes them."""

from __future__ import annotations

import cv2
import numpy as np

from vinescan.arrays import Flags, Pixels
from vinescan.perception.images import resize

MARGIN = 1.15


def square_view(rgb: Pixels, side_px: int) -> Pixels:
    """The whole picture in its own proportions, with black below or after it."""
    scale = side_px / max(rgb.shape[:2])
    view = resize(rgb, round(rgb.shape[1] * scale), round(rgb.shape[0] * scale))
    below_px, after_px = side_px - view.shape[0], side_px - view.shape[1]
    return cv2.copyMakeBorder(view, 0, below_px, 0, after_px, cv2.BORDER_CONSTANT)


def close_window(outline: Flags, width_px: int, height_px: int) -> tuple[int, int, int, int]:
    """Left, top, right and bottom of a square around the leaf, as far as the picture reaches.

    The outline covers the picture's `square_view`, at any size.
    """
    left, top, across, down = cv2.boundingRect(outline.view(np.uint8))
    if not across:
        return 0, 0, width_px, height_px
    to_px, size_px = max(width_px, height_px) / len(outline), np.array([width_px, height_px])
    sides_px = np.minimum(MARGIN * max(across, down) * to_px, size_px)
    centre_px = np.array([left + across / 2, top + down / 2]) * to_px
    start_px = np.clip(centre_px - sides_px / 2, 0, size_px - sides_px)
    return (
        *np.floor(start_px).astype(int).tolist(),
        *np.ceil(start_px + sides_px).astype(int).tolist(),
    )


def close_view(rgb: Pixels, outline: Flags, side_px: int) -> Pixels:
    left, top, right, bottom = close_window(outline, *rgb.shape[1::-1])
    return square_view(rgb[top:bottom, left:right], side_px)
