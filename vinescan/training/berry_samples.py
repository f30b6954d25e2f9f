"""Training crops for the berry network: a cluster among foliage, as a moving camera sees it."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
import simplejpeg

from vinescan.arrays import Floats, Pixels
from vinescan.perception.berries import CROP_HEIGHT_PX, CROP_WIDTH_PX, Crop
from vinescan.perception.images import encode_jpeg, resize
from vinescan.simulation.sprites import Sprite, draw_leaf, paste
from vinescan.training.augment import add_noise, relight
from vinescan.training.berry_subjects import CANVAS_PX, Subject

# Gaps are a fraction of a berry wide, so they vanish well before the berries do.
SHARP_SMEAR_BERRIES, BLURRED_SMEAR_BERRIES = 0.3, 0.5


class BerrySample(NamedTuple):
    rgb: Pixels
    maps: Floats  # outline, berry pixels, centres
    quality: Floats  # sharpness, log diameter


class BerrySampler:
    def __init__(self, backgrounds: list[Pixels], rng: np.random.Generator) -> None:
        self._backgrounds = backgrounds
        self._leaves = [draw_leaf(size_px, rng) for size_px in rng.uniform(90, 220, 60)]

    def draw(self, subjects: list[Subject], rng: np.random.Generator) -> BerrySample:
        subject, neighbour = (subjects[index] for index in rng.integers(len(subjects), size=2))
        rgb, outline = self._stage(subject, neighbour, rng)
        left, top, width, height = cv2.boundingRect((outline > 127).astype(np.uint8))
        box_px = np.array([left, top, left + width, top + height])
        crop = Crop.around(box_px + rng.normal(0, 0.04, 4) * ([width, height] * 2))
        diameter_px = subject.diameter_px * crop.scale.mean()
        rgb, sharpness = _degrade(crop.cut(rgb), diameter_px, rng)
        maps = np.full((3, CROP_HEIGHT_PX, CROP_WIDTH_PX), np.nan, np.float32)
        maps[0] = crop.cut(outline) / 255
        if subject.berries is not None:
            maps[1] = crop.cut(subject.berries) / 255
        if subject.centres_px is not None:
            corner_px = [crop.left_px, crop.top_px]
            maps[2] = _heat_map((subject.centres_px + 0.5 - corner_px) * crop.scale, diameter_px)
        if rng.random() < 0.5:
            rgb, maps = rgb[:, ::-1], maps[..., ::-1]
        return BerrySample(rgb, maps, np.array([sharpness, np.log(diameter_px)], np.float32))

    def _stage(
        self, subject: Subject, neighbour: Subject, rng: np.random.Generator
    ) -> tuple[Pixels, Pixels]:
        """The scene, and the part of the cluster's outline that nothing hides."""
        outline = subject.outline.copy()
        if subject.berries is None or (subject.has_background and rng.random() < 0.35):
            return relight(subject.rgb, rng), outline

        def beside(nearest_px: float) -> Floats:
            offset = rng.uniform(nearest_px, nearest_px + 50) * np.exp(1j * rng.uniform(0, 7))
            return np.asarray(CANVAS_PX / 2 + np.array([offset.real, 1.4 * offset.imag]))

        rgb = self._background(rng)
        if neighbour.berries is not None and rng.random() < 0.4:
            other = Sprite(neighbour.rgb, (neighbour.berries > 200).astype(np.uint8))
            paste(rgb, other.dimmed(rng.uniform(0.2, 1)), *beside(65))
        alpha = subject.berries.astype(np.float32) / 255
        fruit_rgb = subject.rgb
        if subject.has_background:  # or the board's fringe would give the gaps away
            core = cv2.erode((alpha > 0.95).astype(np.float32), np.ones((2, 2)))
            spread = cv2.blur(fruit_rgb * core[..., None], (7, 7))
            inner_rgb = spread / np.maximum(cv2.blur(core, (7, 7)), 1e-3)[..., None]
            is_fringe = (core == 0) & (spread.max(axis=2) > 0)
            fruit_rgb = np.where(is_fringe[..., None], inner_rgb, fruit_rgb).astype(np.uint8)
        rgb = cv2.blendLinear(relight(fruit_rgb, rng), rgb, alpha, 1 - alpha)
        for index in rng.integers(len(self._leaves), size=rng.choice([0, 0, 1, 2])):
            leaf = self._leaves[index]
            centre_px = beside(0.35 * len(leaf.mask) + 15)
            paste(rgb, leaf.dimmed(rng.uniform(0.6, 1.3)), *centre_px)
            paste(outline, Sprite(np.zeros_like(leaf.mask), leaf.mask), *centre_px)
        if outline.sum() < 0.2 * subject.outline.sum():
            return self._stage(subject, neighbour, rng)
        return (relight(rgb, rng) if rng.random() < 0.5 else rgb), outline

    def _background(self, rng: np.random.Generator) -> Pixels:
        image = self._backgrounds[rng.integers(len(self._backgrounds))]
        side_px = int(rng.uniform(110, 330))
        left = rng.integers(image.shape[1] - side_px)
        top = rng.integers(image.shape[0] // 8, 5 * image.shape[0] // 8)
        patch = resize(image[top : top + side_px, left : left + side_px], CANVAS_PX, CANVAS_PX)
        return cv2.convertScaleAbs(patch, alpha=rng.uniform(0.25, 1.1))


def _degrade(rgb: Pixels, diameter_px: float, rng: np.random.Generator) -> tuple[Pixels, float]:
    """Blur, shrink, add noise and compress. Returns how sharp the berries still are, 0 to 1."""
    if np.isnan(diameter_px):
        shrink, motion_px, defocus_px = rng.uniform(1, 1.8), rng.uniform(0, 2), rng.uniform(0, 0.5)
    else:
        severity = 1.0 if rng.random() < 0.35 else 0.2
        shrink = max(1, diameter_px / np.exp(rng.uniform(np.log(5), np.log(22))))
        motion_px = diameter_px * severity * rng.uniform(0, 1.3) * (rng.random() < 0.75)
        defocus_px = diameter_px * severity * rng.uniform(0, 0.3) * (rng.random() < 0.5)
    rgb = cv2.blur(rgb, (2 * int(motion_px / 2) + 1, 1))
    if defocus_px > 0.3:
        rgb = cv2.GaussianBlur(rgb, (0, 0), defocus_px)
    small = resize(rgb, round(CROP_WIDTH_PX / shrink), round(CROP_HEIGHT_PX / shrink))
    jpeg = encode_jpeg(add_noise(small, rng.uniform(0, 6), rng), int(rng.integers(60, 96)))
    rgb = resize(simplejpeg.decode_jpeg(jpeg), CROP_WIDTH_PX, CROP_HEIGHT_PX)
    # Each cause as the width of the box blur with the same variance.
    smear_px = np.linalg.norm([motion_px, 12**0.5 * defocus_px, 1.5 * shrink])
    limits = SHARP_SMEAR_BERRIES, BLURRED_SMEAR_BERRIES
    return rgb, float(np.interp(smear_px / diameter_px, limits, [1, 0]))


def _heat_map(centres_px: Floats, diameter_px: float) -> Floats:
    elsewhere = np.ones((CROP_HEIGHT_PX, CROP_WIDTH_PX), np.uint8)
    in_crop = ((centres_px >= 0) & (centres_px < [CROP_WIDTH_PX, CROP_HEIGHT_PX])).all(axis=1)
    columns, rows = centres_px[in_crop].astype(int).T
    elsewhere[rows, columns] = 0
    distance_px = np.minimum(cv2.distanceTransform(elsewhere, cv2.DIST_L2, 5), diameter_px)
    return np.exp(-0.5 * (distance_px / (0.17 * diameter_px)) ** 2)
