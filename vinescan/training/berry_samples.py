"""Training crops for the berry network: a cluster among foliage, as a moving camera sees it."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import cv2
import numpy as np
import simplejpeg

from vinescan.arrays import Floats, Pixels
from vinescan.labels.example import Example
from vinescan.perception.crops import Crop
from vinescan.perception.images import encode_jpeg, resize
from vinescan.simulation.sprites import Sprite, draw_leaf, paste
from vinescan.training.augment import add_noise, relight, ripened
from vinescan.training.berry_subjects import CANVAS_PX, UNKNOWN, Subject
from vinescan.training.recipe import pick
from vinescan.training.scenes import scene_of

# Gaps are a fraction of a berry wide, so they vanish well before the berries do.
SHARP_SMEAR_BERRIES, BLURRED_SMEAR_BERRIES = 0.38, 0.58
CLEAR_HAZE, THICK_HAZE = 0.35, 0.55
STAGE_MARGIN = 1.25


class BerrySample(NamedTuple):
    rgb: Pixels
    outline: Floats  # where the cluster is, even if only its box is known
    maps: Floats  # outline and berry pixels; NaN where unknown
    centres: Floats  # heat and weight, at half size
    quality: Floats  # sharpness, log diameter and share in view; NaN where unknown


class _Staged(NamedTuple):
    rgb: Pixels
    whole_outline: Pixels
    outline: Pixels  # less what hides it
    berries: Pixels | None
    transform: Floats  # from the subject's canvas
    is_cut_out: bool


class BerrySampler:
    def __init__(self, backgrounds: Sequence[Example], rng: np.random.Generator) -> None:
        self._backgrounds = backgrounds
        self._leaves = [draw_leaf(128, rng) for _ in range(60)]

    def draw(
        self, subjects: Sequence[Subject], size_px: tuple[int, int], rng: np.random.Generator
    ) -> BerrySample:
        subject, neighbour = (subjects[index] for index in rng.integers(len(subjects), size=2))
        staged = self._stage(subject, neighbour, size_px, rng)
        left, top, width, height = cv2.boundingRect((staged.outline > 127).astype(np.uint8))
        error_px = rng.normal(0, rng.choice([0.03, 0.08]), 4).clip(-0.2, 0.2) * (
            [width, height] * 2
        )
        crop = Crop.around(np.array([left, top, left + width, top + height]) + error_px, size_px)
        zoom = np.sqrt(abs(np.linalg.det(staged.transform[:, :2]))) * crop.scale.mean()
        rgb, sharpness = _degrade(crop.cut(staged.rgb), subject.rough_diameter_px * zoom, rng)
        outline = crop.cut(staged.outline).astype(np.float32) / 255
        maps = np.full((2, *outline.shape), np.nan, np.float32)
        if subject.has_mask:
            maps[0] = outline
        if staged.berries is not None:
            berries = crop.cut(staged.berries)
            is_known = subject.can_be_cut_out | (np.abs(berries - float(UNKNOWN)) > 90)
            maps[1] = np.where(is_known, berries / 255, np.nan)
        centres = np.zeros((2, size_px[1] // 2, size_px[0] // 2), np.float32)
        if subject.centres_px is not None:
            points_px = subject.centres_px @ staged.transform[:, :2].T + staged.transform[:, 2]
            points_px = (points_px - [crop.left_px, crop.top_px]) * crop.scale
            inside = outline[::2, ::2]
            centres[0] = _heat_map(points_px / 2, subject.diameter_px * zoom / 2, inside.shape)
            centres[1] = inside if staged.is_cut_out else 0.3 + 0.7 * inside
        in_view = staged.outline.sum() / staged.whole_outline.sum()
        log_diameter = np.log(subject.diameter_px * zoom)
        quality = [sharpness, log_diameter, in_view if subject.can_be_cut_out else np.nan]
        return BerrySample(rgb, outline, maps, centres, np.array(quality, np.float32))

    def _stage(
        self,
        subject: Subject,
        neighbour: Subject,
        size_px: tuple[int, int],
        rng: np.random.Generator,
    ) -> _Staged:
        stage_px = (STAGE_MARGIN * np.array(size_px)).astype(int)
        transform = _pose(subject, stage_px, rng)
        rgb, whole = (
            _warped(image, transform, stage_px) for image in (subject.rgb, subject.outline)
        )
        berries = None if subject.berries is None else _warped(subject.berries, transform, stage_px)
        if subject.has_mask and rng.random() < 0.3:
            rgb = ripened(
                rgb, berries if subject.can_be_cut_out and berries is not None else whole, rng
            )
        outline = whole.copy()
        stays = not self._backgrounds or rng.random() < 0.45
        if berries is None or not subject.can_be_cut_out or (subject.has_background and stays):
            return _Staged(relight(rgb, rng), whole, outline, berries, transform, False)

        def beside(nearest: float) -> Floats:
            offset = rng.uniform(nearest, nearest + 0.3) * np.exp(1j * rng.uniform(0, 7))
            return np.asarray(stage_px * (0.5 + np.array([offset.real, offset.imag])))

        scene = self._background(stage_px, rng)
        if neighbour.berries is not None and neighbour.can_be_cut_out and rng.random() < 0.45:
            pose = _pose(neighbour, stage_px, rng)
            other_rgb, other = (
                _warped(i, pose, stage_px) for i in (neighbour.rgb, neighbour.berries)
            )
            sprite = Sprite(other_rgb, (other > 230).astype(np.uint8))
            paste(scene, sprite.dimmed(rng.uniform(0.2, 1)), *beside(0.36))
        alpha = berries.astype(np.float32) / 255
        fruit_rgb = _without_fringe(rgb, alpha) if subject.has_background else rgb
        rgb = cv2.blendLinear(relight(fruit_rgb, rng), scene, alpha, 1 - alpha)
        for _ in range(rng.choice([0, 0, 0, 1, 2, 3])):
            leaf, centre_px = self._leaf(int(stage_px[0] * rng.uniform(0.5, 1.2)), rng), beside(0.2)
            uncovered = outline.copy()
            paste(uncovered, Sprite(np.zeros_like(leaf.mask), leaf.mask), *centre_px)
            if uncovered.sum() > 0.15 * whole.sum():
                paste(rgb, leaf, *centre_px)
                outline, berries = uncovered, np.minimum(berries, uncovered)
        rgb = relight(rgb, rng) if rng.random() < 0.4 else rgb
        return _Staged(rgb, whole, outline, berries, transform, True)

    def _leaf(self, side_px: int, rng: np.random.Generator) -> Sprite:
        """Half of them are cut from real foliage, so that drawn leaves are not the only kind."""
        drawn, size_px = pick(self._leaves, rng), np.array([side_px] * 2)
        mask = (cv2.resize(drawn.mask * 255, size_px.tolist()) > 127).astype(np.uint8)
        if rng.random() < 0.5:
            return Sprite(self._background(size_px, rng, (0.03, 0.1)), mask)
        return Sprite(resize(drawn.pixels, *size_px), mask).dimmed(rng.uniform(0.6, 1.3))

    def _background(
        self, size_px: Floats, rng: np.random.Generator, shares: tuple[float, float] = (0.12, 0.45)
    ) -> Pixels:
        if not self._backgrounds or rng.random() < 0.06:
            return np.full((*size_px[::-1], 3), rng.uniform(0, 15) ** 2, np.uint8)
        image = scene_of(pick(self._backgrounds, rng)).rgb
        width_px, height_px = (
            rng.uniform(*shares) * min(image.shape[:2]) * size_px / size_px[0]
        ).astype(int)
        left, top = (
            rng.integers(image.shape[1] - width_px),
            rng.integers(0.6 * (len(image) - height_px)),
        )
        patch = resize(image[top : top + height_px, left : left + width_px], *size_px)
        return cv2.convertScaleAbs(patch, alpha=rng.uniform(0.3, 1.15))


def _pose(subject: Subject, stage_px: Floats, rng: np.random.Generator) -> Floats:
    """Turned and flipped, then fitted to the stage; between pixel corners."""
    angle_deg = rng.uniform(-180, 180) if rng.random() < 0.15 else rng.normal(0, 12)
    stretch = np.exp(rng.normal(0, 0.04, 2)) * [rng.choice([-1, 1]), 1]
    turn = cv2.getRotationMatrix2D((0, 0), angle_deg * subject.has_mask, 1)[:, :2] * stretch
    points_px = (np.argwhere(subject.outline[::4, ::4] > 127)[:, ::-1] * 4 - CANVAS_PX / 2) @ turn.T
    turn *= np.min(
        stage_px / (STAGE_MARGIN * 1.15) / (2 * np.abs(points_px).max(axis=0, initial=20))
    )
    return np.column_stack([turn, stage_px / 2 - turn.sum(axis=1) * CANVAS_PX / 2])


def _warped(image: Pixels, transform: Floats, size_px: Floats) -> Pixels:
    matrix = transform.copy()
    matrix[:, 2] += (matrix[:, :2].sum(axis=1) - 1) / 2  # warpAffine counts from pixel centres
    return cv2.warpAffine(image, matrix, size_px.tolist())


def _without_fringe(rgb: Pixels, alpha: Floats) -> Pixels:
    """The board's white at the berries' edges would give the gaps away."""
    core = cv2.erode((alpha > 0.95).astype(np.uint8), np.ones((2, 2), np.uint8))
    spread = cv2.blur(cv2.bitwise_and(rgb, rgb, mask=core), (5, 5))
    weight = cv2.blur(core * 255, (5, 5))
    inner_rgb = cv2.divide(spread, cv2.merge([weight] * 3), scale=255)
    return cv2.copyTo(inner_rgb, ((core == 0) & (weight > 20)).astype(np.uint8), rgb.copy())


def _degrade(rgb: Pixels, diameter_px: float, rng: np.random.Generator) -> tuple[Pixels, float]:
    """Blur, shrink, haze, add noise and compress. Returns how clear the berries are, 0 to 1."""
    severity = rng.choice([0, 0.25, 1], p=[0.4, 0.35, 0.25])
    shrink = max(1, diameter_px / np.exp(rng.uniform(np.log(4.5), np.log(20)))) if severity else 1
    motion_px = 2 * round(diameter_px * severity * rng.uniform(0, 0.7) * (rng.random() < 0.7)) + 1
    defocus_px = diameter_px * severity * rng.uniform(0, 0.25) * (rng.random() < 0.45)
    haze = rng.uniform(0.2, 0.85) * (rng.random() < 0.3 * severity)
    rgb = cv2.blur(rgb, (motion_px, 1) if rng.random() < 0.8 else (1, motion_px))
    if defocus_px > 0.3:
        rgb = cv2.GaussianBlur(rgb, (0, 0), defocus_px)
    height_px, width_px = rgb.shape[:2]
    if severity:
        rgb = resize(rgb, round(width_px / shrink), round(height_px / shrink))
        rgb = cv2.convertScaleAbs(rgb, alpha=1 - haze, beta=haze * rng.uniform(90, 220))
        jpeg = encode_jpeg(add_noise(rgb, rng.uniform(0, 5), rng), int(rng.integers(70, 96)))
        rgb = resize(simplejpeg.decode_jpeg(jpeg), width_px, height_px)
    # Each cause as the length of the motion blur that fills gaps as much.
    smear_px = np.linalg.norm([motion_px - 1, 5 * defocus_px, 1.5 * shrink])
    sharpness = np.interp(
        smear_px / diameter_px, [SHARP_SMEAR_BERRIES, BLURRED_SMEAR_BERRIES], [1, 0]
    )
    return rgb, float(sharpness * np.interp(haze, [CLEAR_HAZE, THICK_HAZE], [1, 0]))


def _heat_map(centres_px: Floats, diameter_px: float, shape: tuple[int, ...]) -> Floats:
    sigma_px = max(0.6, 0.19 * diameter_px)
    near_px = centres_px[((centres_px > -3) & (centres_px < np.add(shape[::-1], 3))).all(axis=1)]
    across, down = (
        np.exp(-0.5 * ((np.arange(size) + 0.5 - near_px[:, [axis]]) / sigma_px) ** 2)
        for axis, size in enumerate(shape[::-1])
    )
    # A fourth-power sum is near enough the maximum, and takes one matrix product.
    return np.asarray(np.minimum(down.T**4 @ across**4, 1) ** 0.25)
