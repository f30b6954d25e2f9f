"""Training crops for the scout."""

from __future__ import annotations

import cv2
import numpy as np

from vinescan.arrays import Floats
from vinescan.perception.scout import LONG_SIDE_PX
from vinescan.training.augment import add_noise, relight
from vinescan.training.datasets import BoxedImage

CROP_PX = 272
MIN_SHARE_IN_CROP = 0.3
MIN_BOX_PX = 4


def draw_sample(images: list[BoxedImage], rng: np.random.Generator) -> BoxedImage:
    """A crop, often spliced from two images, so that no scene is ever seen twice."""
    sample = _crop(images[rng.integers(len(images))], rng)
    rgb, boxes = sample.rgb, _clipped(sample.boxes_px, 0, CROP_PX)
    if rng.random() < 0.6:
        other = _crop(images[rng.integers(len(images))], rng)
        seam_px = int(rng.integers(CROP_PX // 4, 3 * CROP_PX // 4))
        rgb[:, seam_px:] = other.rgb[:, seam_px:]
        boxes = np.vstack(
            [_clipped(sample.boxes_px, 0, seam_px), _clipped(other.boxes_px, seam_px, CROP_PX)]
        )
    if rng.random() < 0.35:  # a double exposure; without it, longer runs learn the images by heart
        other = _crop(images[rng.integers(len(images))], rng)
        share = rng.uniform(0.4, 0.6)
        rgb = cv2.addWeighted(rgb, share, other.rgb, 1 - share, 0)
        boxes = np.vstack([boxes, _clipped(other.boxes_px, 0, CROP_PX)])
    if rng.random() < 0.2:
        rgb = cv2.blur(rgb, (int(rng.choice([3, 5])), 1))
    if rng.random() < 0.2:
        rgb = add_noise(rgb, rng.uniform(2, 8), rng)
    return BoxedImage(rgb, boxes)


def _crop(image: BoxedImage, rng: np.random.Generator) -> BoxedImage:
    height_px, width_px = image.rgb.shape[:2]
    zoom = LONG_SIDE_PX / max(height_px, width_px) * np.exp(rng.uniform(-0.35, 0.4))
    scale = zoom * np.exp(rng.uniform(-0.12, 0.12, 2)) * [rng.choice([-1, 1]), 1]
    centre = rng.uniform(0, 1, 2) * [width_px, height_px]
    if len(image.boxes_px) and rng.random() < 0.88:  # fruit fills a narrow band of the frame
        box = image.boxes_px[rng.integers(len(image.boxes_px))]
        centre = (box[:2] + box[2:]) / 2 + rng.uniform(-0.3, 0.3, 2) * CROP_PX / zoom
    margin = np.minimum(0.42 * CROP_PX / zoom, [width_px / 2, height_px / 2])
    shift = CROP_PX / 2 - scale * np.clip(centre, margin, [width_px, height_px] - margin)
    # warpAffine counts from pixel centres, boxes from pixel corners.
    transform = np.column_stack([np.diag(scale), shift + (scale - 1) / 2])
    rgb = cv2.warpAffine(image.rgb, transform, (CROP_PX, CROP_PX))
    corners = np.sort(image.boxes_px.reshape(-1, 2, 2) * scale + shift, axis=1)
    return BoxedImage(relight(rgb, rng), corners.reshape(-1, 4))


def _clipped(boxes_px: Floats, left_px: int, right_px: int) -> Floats:
    clipped: Floats = np.clip(boxes_px, [left_px, 0] * 2, [right_px, CROP_PX] * 2)
    size, whole_size = (boxes[:, 2:] - boxes[:, :2] for boxes in (clipped, boxes_px))
    in_view = size.prod(axis=1) >= MIN_SHARE_IN_CROP * whole_size.prod(axis=1)
    return np.compress(in_view & (size.min(axis=1) >= MIN_BOX_PX), clipped, axis=0)
