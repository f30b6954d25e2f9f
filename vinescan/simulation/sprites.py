"""Small pictures of clusters and leaves, and pasting them on to larger ones."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from vinescan.arrays import Floats, Pixels
from vinescan.simulation.fruit import ClusterShape, disc_patch

STEM_RGB = (95, 105, 55)


class Sprite(NamedTuple):
    pixels: Pixels
    mask: Pixels

    def dimmed(self, gain: float) -> Sprite:
        return Sprite(cv2.convertScaleAbs(self.pixels, alpha=gain), self.mask)


def paste(canvas: Pixels, sprite: Sprite, centre_x_px: float, centre_y_px: float) -> None:
    areas = overlap(canvas, sprite.mask, centre_x_px, centre_y_px)
    if areas:
        on_canvas, on_sprite = areas
        cv2.copyTo(sprite.pixels[on_sprite], sprite.mask[on_sprite], canvas[on_canvas])


def overlap(
    canvas: Pixels, mask: Pixels, centre_x_px: float, centre_y_px: float
) -> tuple[tuple[slice, slice], tuple[slice, slice]] | None:
    """Where a mask centred at this point meets the canvas, in the coordinates of each."""
    height, width = mask.shape
    left, top = round(centre_x_px - width / 2), round(centre_y_px - height / 2)
    x1, x2 = max(left, 0), min(left + width, canvas.shape[1])
    y1, y2 = max(top, 0), min(top + height, canvas.shape[0])
    if x1 >= x2 or y1 >= y2:
        return None
    return np.s_[y1:y2, x1:x2], np.s_[y1 - top : y2 - top, x1 - left : x2 - left]


def draw_cluster(
    shape: ClusterShape, berry_px: float, colour_rgb: Floats, rng: np.random.Generator
) -> Sprite:
    """Shaded spheres, darker towards the back, with a highlight from the lamp."""
    centres_px, size = shape.in_pixels(berry_px)
    pixels, mask = np.zeros((*size, 3), np.float32), np.zeros(size, np.uint8)
    rachis_x_px, top_px = centres_px[:, 0].mean(), centres_px[:, 1].min()
    for x_px, y_px in centres_px[::4]:
        stem = (round(x_px), round(y_px)), (round(rachis_x_px), round(max(y_px - berry_px, top_px)))
        cv2.line(pixels, *stem, STEM_RGB)
        cv2.line(mask, *stem, (1,))
    lamp, gloss = complex(*rng.normal(0, 0.15, 2)), rng.uniform(15, 70)
    depths = np.linspace(0.6, 1.05, len(centres_px))
    for centre_px, diameter, depth in zip(centres_px, shape.diameters, depths):
        area, offsets = disc_patch(centre_px, diameter * berry_px / 2)
        inside = np.abs(offsets) <= 1
        from_lamp = np.abs(offsets[inside] - lamp)[:, None] ** 2
        shade = (0.3 + 0.7 * np.sqrt(np.clip(1 - 0.9 * from_lamp, 0, 1))) * depth
        tint = colour_rgb * (rng.normal(1, 0.07) + rng.normal(0, 0.03, 3))
        pixels[area][inside] = tint * shade + gloss * np.exp(-from_lamp * 18)
        mask[area] |= inside
    return Sprite(np.clip(pixels, 0, 255).astype(np.uint8), mask)


def draw_leaf(diameter_px: float, rng: np.random.Generator) -> Sprite:
    """A five-lobed blade with veins. One seed gives the same leaf at any resolution."""
    angles = np.linspace(-np.pi, np.pi, 80, endpoint=False)
    lobes = 0.72 + 0.2 * np.abs(np.cos(2.5 * angles)) + 0.08 * np.cos(angles)
    radii = lobes * (1 - 0.07 * (np.arange(80) % 2)) * rng.uniform(0.96, 1, 80)
    edge = radii * np.exp(1j * angles)
    edge = (edge.real * rng.uniform(0.55, 1) + 1j * edge.imag) * np.exp(1j * rng.uniform(0, 7))
    size = int(diameter_px) + 2
    edge_px = np.column_stack([edge.real, edge.imag]) * diameter_px / 2 + size / 2
    mask: Pixels = np.zeros((size, size), np.uint8)
    cv2.fillPoly(mask, [edge_px.round().astype(np.int32)], (1,))
    folds: Floats = cv2.resize(
        rng.normal(1, 0.13, (5, 5)), (size, size), interpolation=cv2.INTER_CUBIC
    )
    folds *= cv2.resize(rng.normal(1, 0.045, (32, 32)), (size, size))
    for tip_px in edge_px[8::16].round().astype(int).tolist():
        cv2.line(folds, (size // 2, size // 2), tip_px, (1.25,), max(1, size // 90))
    colour = np.array([128, 150, 108]) * (rng.uniform(0.7, 1.15) + rng.normal(0, 0.04, 3))
    return Sprite(np.clip(folds[..., None] * colour, 0, 255).astype(np.uint8), mask)
