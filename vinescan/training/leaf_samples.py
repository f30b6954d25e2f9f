"""Leaves as a scout would photograph them, and pictures that must come out as unknown."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import cv2
import numpy as np

from vinescan.arrays import Floats, Pixels
from vinescan.leaf import HEALTHY, NO_LEAF, REFERENCE_SIDE_PX, SIDE_PX, UNFAMILIAR
from vinescan.perception.images import JpegPicture, encode_jpeg, resize
from vinescan.training.augment import add_noise, relight
from vinescan.training.leaf_drawings import drawn_picture, other_outline, other_symptoms, shading
from vinescan.training.leaf_labels import Leaf
from vinescan.training.recipe import pick

SIZE_PX = SIDE_PX, SIDE_PX
NO_LEAF_SHARE, UNFAMILIAR_SHARE, GRAFTED_SHARE = 0.17, 0.09, 0.08
OWN_BACKGROUND_SHARE = 0.35
MIN_SCENE_CROP = 0.3  # of the short side. Closer in, a scene is itself a close-up of a leaf


class LeafSample(NamedTuple):
    rgb: Pixels
    maps: Floats  # the leaf and its symptoms, from 0 to 1; NaN where they are not known
    class_name: str


class LeafSampler:
    def __init__(self, leaves: Sequence[Leaf], scenes: Sequence[Pixels]) -> None:
        self._leaves, self._scenes = leaves, scenes
        self._cut_out = [leaf for leaf in leaves if leaf.maps is not None]
        self._healthy = [leaf for leaf in self._cut_out if leaf.disease == HEALTHY]

    def draw(self, rng: np.random.Generator) -> LeafSample:
        leaf, kind = pick(self._leaves, rng), rng.random()
        if kind < NO_LEAF_SHARE:
            sample = self._without_a_leaf(rng)
        elif self._healthy and kind > 1 - UNFAMILIAR_SHARE:
            sample = self._photo_of(_with_other_symptoms(pick(self._healthy, rng), rng), rng)
        elif self._healthy and leaf.maps is not None and rng.random() < GRAFTED_SHARE:
            sample = self._photo_of(_grafted(leaf, pick(self._healthy, rng)), rng)
        else:
            sample = self._photo_of(leaf, rng)
        return _as_photographed(sample, rng)

    def known_photo(self, leaf: Leaf, rng: np.random.Generator) -> LeafSample:
        return _as_photographed(self._photo_of(leaf, rng), rng)

    def _photo_of(self, leaf: Leaf, rng: np.random.Generator) -> LeafSample:
        """Mostly at the size of the second, closer look, and else as far off as the first."""
        is_far = rng.random() < 0.25
        scale = rng.uniform(0.35, 0.9) if is_far else rng.uniform(0.85, 1.3)
        if leaf.maps is None or rng.random() < OWN_BACKGROUND_SHARE:
            rgb, maps = _placed(leaf, max(scale, 0.6), 0.05, rng)
        else:
            rgb, maps = _placed(leaf, scale, 0.2 if is_far else 0.06, rng)
            rgb = relight(rgb, rng) if rng.random() < 0.3 else rgb
            rgb = _over(rgb, maps[..., 0], self._background(rng))
        return LeafSample(rgb, maps, leaf.disease)

    def _background(self, rng: np.random.Generator) -> Pixels:
        if not self._scenes or rng.random() < 0.2:
            return drawn_picture(rng)
        rgb = _crop(pick(self._scenes, rng), 0.1, rng)
        for _ in range(rng.integers(1, 4) if self._healthy and rng.random() < 0.3 else 0):
            other, maps = _placed(pick(self._healthy, rng), rng.uniform(0.4, 0.9), 0.6, rng)
            rgb = _over(cv2.convertScaleAbs(other, alpha=rng.uniform(0.5, 1)), maps[..., 0], rgb)
        return cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.5, 3)) if rng.random() < 0.5 else rgb

    def _without_a_leaf(self, rng: np.random.Generator) -> LeafSample:
        """Scenes, drawings, things in a leaf's shape, and leaves of another shape."""
        kind, rgb = rng.random(), drawn_picture(rng)
        if self._scenes and kind < 0.62:
            rgb = _crop(pick(self._scenes, rng), MIN_SCENE_CROP, rng)
            if kind < 0.12:
                rgb = np.ascontiguousarray(rgb[..., rng.permutation(3)])
        elif self._cut_out and kind > 0.76:
            texture, maps = _placed(pick(self._cut_out, rng), rng.uniform(0.8, 1.2), 0.05, rng)
            outline = maps[..., 0]
            if kind > 0.9:
                texture = _placed(pick(self._cut_out, rng), 2.2, 0.02, rng)[0]
                outline = other_outline(rng)
            elif self._scenes and kind > 0.83:
                texture, outline = _crop(pick(self._scenes, rng), 0.4, rng), other_outline(rng)
            else:
                texture = drawn_picture(rng)
            rgb = _over(texture, outline, rgb)
        return LeafSample(rgb, np.zeros((*SIZE_PX, 2), np.float32), NO_LEAF)


def as_in_the_paper(leaf: Leaf, rng: np.random.Generator) -> Pixels:
    """Flips, turns of up to 30 degrees and a change of brightness."""
    turn = cv2.getRotationMatrix2D((SIDE_PX / 2,) * 2, rng.uniform(-30, 30), 1)
    rgb = cv2.warpAffine(leaf.rgb, turn, SIZE_PX, borderMode=cv2.BORDER_REPLICATE)
    rgb = rgb[:: rng.choice([-1, 1]), :: rng.choice([-1, 1])]
    rgb = cv2.convertScaleAbs(rgb, alpha=rng.uniform(0.8, 1.2))
    return resize(rgb, REFERENCE_SIDE_PX, REFERENCE_SIDE_PX)


def _placed(
    leaf: Leaf, scale: float, shift: float, rng: np.random.Generator
) -> tuple[Pixels, Floats]:
    """Turned, mirrored, tilted and moved by up to `shift` of the picture's side."""
    angle_rad = rng.uniform(0, 2 * np.pi)
    cosine, sine = np.cos(angle_rad), np.sin(angle_rad)
    tilt = np.diag(np.array([rng.choice([-1, 1]), 1]) * rng.uniform(0.85, 1.05, 2))
    linear = scale * tilt @ [[cosine, -sine], [sine, cosine]]
    centre_px = SIDE_PX * (0.5 + rng.uniform(-shift, shift, 2))
    move = np.column_stack([linear, centre_px - linear @ [SIDE_PX / 2, SIDE_PX / 2]])
    rgb = cv2.GaussianBlur(leaf.rgb, (0, 0), 0.35 / scale) if scale < 0.7 else leaf.rgb
    rgb = cv2.warpAffine(rgb, move, SIZE_PX, borderMode=cv2.BORDER_REPLICATE)
    if leaf.maps is None:
        return rgb, np.full((*SIZE_PX, 2), np.nan, np.float32)
    return rgb, cv2.warpAffine(leaf.maps, move, SIZE_PX).astype(np.float32) / 255


def _over(rgb: Pixels, outline: Floats, background: Pixels) -> Pixels:
    alpha = cv2.blur(cv2.erode(outline, np.ones((3, 3))), (2, 2))
    return cv2.blendLinear(rgb, background, alpha, 1 - alpha)


def _crop(scene: Pixels, least_share: float, rng: np.random.Generator) -> Pixels:
    side_px = max(1, int(min(scene.shape[:2]) * least_share ** rng.random()))
    top, left = rng.integers(np.subtract(scene.shape[:2], side_px - 1))
    return resize(scene[top : top + side_px, left : left + side_px], *SIZE_PX)


def _grafted(sick: Leaf, healthy: Leaf) -> Leaf:
    """Each class shows one variety, which the network would otherwise learn for the disease."""
    assert sick.maps is not None
    assert healthy.maps is not None
    outline, symptoms = healthy.maps[..., 0], np.minimum(sick.maps[..., 1], healthy.maps[..., 0])
    if symptoms.sum() < 0.015 * outline.sum():
        return sick
    alpha = cv2.blur(cv2.dilate(symptoms, np.ones((4, 4))) & outline, (4, 4)) / np.float32(255)
    rgb = cv2.blendLinear(sick.rgb, healthy.rgb, alpha, 1 - alpha)
    return Leaf(sick.disease, rgb, np.dstack([outline, symptoms]))


def _with_other_symptoms(healthy: Leaf, rng: np.random.Generator) -> Leaf:
    assert healthy.maps is not None
    outline = healthy.maps[..., 0]
    rgb, symptoms = other_symptoms(healthy.rgb, outline > 0, rng)
    return Leaf(UNFAMILIAR, rgb, np.dstack([outline, symptoms * np.uint8(255)]))


def _as_photographed(sample: LeafSample, rng: np.random.Generator) -> LeafSample:
    rgb, maps = sample.rgb.copy(), sample.maps
    if rng.random() < 0.35:
        rgb = cv2.multiply(rgb, cv2.merge([shading(rng)] * 3), dtype=cv2.CV_8U)
    if rng.random() < 0.3:  # the colour of shade, or of the evening
        warmth = rng.normal(0, 0.15)
        rgb = cv2.transform(
            rgb, np.diag(np.exp(np.array([warmth, 0, -warmth]) + rng.normal(-0.1, 0.3)))
        )
    if rng.random() < 0.7:
        rgb = relight(rgb, rng)
    if rng.random() < 0.3:
        rgb = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.4, 1.7))
    if rng.random() < 0.2:
        rgb = add_noise(rgb, rng.uniform(2, 9), rng)
    if rng.random() < 0.3:
        rgb = JpegPicture(encode_jpeg(rgb, int(rng.integers(35, 90)))).rgb()
    if rng.random() < 0.25:  # a photo that is not square
        beyond = np.s_[
            int(SIDE_PX * rng.uniform(0.5 if sample.class_name == NO_LEAF else 0.72, 1)) :
        ]
        where = beyond if rng.random() < 0.5 else np.s_[:, beyond]
        rgb[where], maps[where] = 0, 0
    return LeafSample(rgb, maps, sample.class_name)
