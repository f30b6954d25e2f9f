"""Training crops for the scout."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import cv2
import numpy as np

from vinescan.arrays import Floats, Pixels
from vinescan.labels.example import Example
from vinescan.perception.scout import MAP_STRIDE_PX, STRIDE_PX
from vinescan.training.augment import add_noise, at_night, relight, with_green_fruit
from vinescan.training.recipe import Source, pick
from vinescan.training.scenes import CANOPY, CANOPY_WEIGHT, FRUIT, Scene, scene_of

MIN_SHARE_IN_CROP = 0.3
MIN_BOX_PX = 4
LARGEST_USUAL_BOX_PX = 200  # close-ups are shrunk to this, as they are at run time


class Scale(NamedTuple):
    zoom: float  # of the scout's usual view
    crop_px: int


COARSE, FULL = Scale(0.75, 256), Scale(1, 320)


class Sample(NamedTuple):
    rgb: Pixels
    boxes_px: Floats | None
    maps: Pixels  # as in a scene, for each MAP_STRIDE_PX cell
    owner_boxes_px: Floats  # for each STRIDE_PX cell inside a mask, its cluster's box; else zeros


def draw_sample(
    examples: Sequence[Example], source: Source, scale: Scale, rng: np.random.Generator
) -> Sample:
    """A crop, often spliced from two images, so that no scene is ever seen twice."""

    def strip(left_px: int, right_px: int) -> Sample:
        scene = scene_of(pick(examples, rng))
        return _strip(scene, left_px, right_px, source, scale, rng)

    if rng.random() < 0.5:
        seam_px = STRIDE_PX * int(
            rng.integers(scale.crop_px // 4, 3 * scale.crop_px // 4) // STRIDE_PX
        )
        left, right = strip(0, seam_px), strip(seam_px, scale.crop_px)
        rgb, maps = np.hstack([left.rgb, right.rgb]), np.hstack([left.maps, right.maps])
        owner_boxes_px = np.hstack([left.owner_boxes_px, right.owner_boxes_px])
        sample = Sample(rgb, _all_boxes(left, right), maps, owner_boxes_px)
    else:
        sample = strip(0, scale.crop_px)
    # Without double exposures, long runs learn the images by heart. They have no one canopy.
    if rng.random() < 0.3 and sample.maps[..., CANOPY_WEIGHT].min() < 255:
        other, share = strip(0, scale.crop_px), rng.uniform(0.4, 0.6)
        rgb = cv2.addWeighted(sample.rgb, share, other.rgb, 1 - share, 0)
        unknown = np.zeros_like(sample.maps), np.zeros_like(sample.owner_boxes_px)
        sample = Sample(rgb, _all_boxes(sample, other), *unknown)
    rgb = sample.rgb
    if rng.random() < 0.15:
        rgb = cv2.blur(rgb, (int(rng.choice([3, 5])), 1))
    if rng.random() < 0.15:
        rgb = add_noise(rgb, rng.uniform(2, 8), rng)
    return sample._replace(rgb=rgb)


def near_row(maps: Pixels) -> Pixels:
    return np.asarray(np.maximum(maps[..., FRUIT], maps[..., CANOPY]))


def _all_boxes(first: Sample, second: Sample) -> Floats | None:
    if first.boxes_px is None or second.boxes_px is None:
        return None
    return np.vstack([first.boxes_px, second.boxes_px])


def _strip(
    scene: Scene,
    left_px: int,
    right_px: int,
    source: Source,
    scale: Scale,
    rng: np.random.Generator,
) -> Sample:
    size_px = np.array([right_px - left_px, scale.crop_px])
    boxes_px = np.empty((0, 4)) if scene.boxes_px is None else scene.boxes_px
    transform = _placement(scene, boxes_px, size_px, scale.zoom, rng)

    def warped(image: Pixels, stride_px: int, flags: int = cv2.INTER_LINEAR) -> Pixels:
        matrix = transform / stride_px
        matrix[:, 2] += (matrix[:, :2].sum(axis=1) - 1) / 2  # warpAffine counts from pixel centres
        return cv2.warpAffine(image, matrix, (size_px // stride_px).tolist(), flags=flags)

    rgb, maps = warped(scene.rgb, 1), warped(scene.maps, 1)
    centres = (boxes_px[:, :2] + boxes_px[:, 2:]) / 2 @ transform[:, :2].T + transform[:, 2]
    # A cluster is nearer an ellipse than a rectangle, so its box hardly grows as it turns.
    reach = np.sqrt((boxes_px[:, 2:] - boxes_px[:, :2]) ** 2 @ transform[:, :2].T ** 2) / 2
    corners = np.stack([centres - reach, centres + reach], axis=1)
    inside = np.clip(corners, 0, size_px)
    extent, whole_extent = inside[:, 1] - inside[:, 0], corners[:, 1] - corners[:, 0]
    in_view = extent.prod(axis=1) >= MIN_SHARE_IN_CROP * whole_extent.prod(axis=1)
    in_view &= extent.min(axis=1) >= MIN_BOX_PX
    if rng.random() < source.night_share:
        near = near_row(maps)
        for (x1, y1), (x2, y2) in inside.astype(int):
            near[y1:y2, x1:x2] = 255
        rgb = at_night(rgb, near, rng)
    if rng.random() < source.green_share:
        rgb = with_green_fruit(rgb, rng)
    placed_px = (inside + np.array([left_px, 0])).reshape(-1, 4)
    box_of_owner_px = np.vstack([np.zeros(4), placed_px * in_view[:, None]]).astype(np.float32)
    return Sample(
        relight(rgb, rng),
        None if scene.boxes_px is None else placed_px[in_view],
        cv2.resize(maps, (size_px // MAP_STRIDE_PX).tolist(), interpolation=cv2.INTER_AREA),
        box_of_owner_px[warped(scene.owners, STRIDE_PX, cv2.INTER_NEAREST)],
    )


def _placement(
    scene: Scene, boxes_px: Floats, size_px: Floats, zoom: float, rng: np.random.Generator
) -> Floats:
    """The affine map from a scene to a strip, between pixel corners."""
    scene_px = np.array(scene.rgb.shape[1::-1])
    zoom *= np.exp(rng.uniform(-0.4, 0.4)) * scene.view_zoom
    centre = rng.uniform(0, 1, 2) * scene_px
    if len(boxes_px):
        usual_px = np.median((boxes_px[:, 2:] - boxes_px[:, :2]).max(axis=1)) * scene.view_zoom
        if usual_px > LARGEST_USUAL_BOX_PX:
            zoom *= rng.uniform(0.4, 1) * LARGEST_USUAL_BOX_PX / usual_px
        if rng.random() < 0.8:  # fruit fills a narrow band of the frame
            box = boxes_px[rng.integers(len(boxes_px))]
            centre = (box[:2] + box[2:]) / 2 + rng.uniform(-0.3, 0.3, 2) * size_px / zoom
    scale = zoom * np.exp(rng.uniform(-0.1, 0.1, 2)) * [rng.choice([-1, 1]), 1]
    margin = np.minimum(0.44 * size_px / zoom, scene_px / 2)
    turn = (
        cv2.getRotationMatrix2D((0, 0), rng.normal(0, 7) * (rng.random() < 0.5), 1)[:, :2] * scale
    )
    return np.column_stack([turn, size_px / 2 - turn @ np.clip(centre, margin, scene_px - margin)])
