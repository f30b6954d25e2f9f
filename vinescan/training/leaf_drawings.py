"""Drawn stand-ins for what no data set here shows: other things, plants and symptoms."""

from __future__ import annotations

import cv2
import numpy as np

from vinescan.arrays import Flags, Floats, Pixels
from vinescan.leaf import SIDE_PX
from vinescan.training.recipe import pick

SIZE_PX = SIDE_PX, SIDE_PX
# White and grey films, yellow spots, and reddened or bleached tissue.
OTHER_SYMPTOMS_RGB = (
    (225, 228, 220),
    (170, 175, 170),
    (215, 205, 70),
    (130, 35, 70),
    (225, 220, 150),
)


def shading(rng: np.random.Generator) -> Floats:
    """Gains of sun and shade, with soft or hard edges."""
    lit = np.clip(0.5 + (_clouds(2, 6, rng) - 0.5) * np.exp(rng.uniform(0, 3.5)), 0, 1)
    shade, sun = rng.uniform(0.4, 0.9), rng.uniform(1, 1.35)
    return np.asarray(shade + (sun - shade) * lit, np.float32)


def drawn_picture(rng: np.random.Generator) -> Pixels:
    """Clouds of colour under any number of shapes, lines and letters."""
    cells = int(np.exp(rng.uniform(0, 5)))
    colours = rng.uniform(20, 235, 3) * 0.5 + rng.uniform(0, 125)
    spread = rng.normal(0, rng.uniform(0, 50), (cells, cells, rng.choice([1, 3])))
    rgb = cv2.resize(np.clip(colours + spread, 0, 255).astype(np.uint8), SIZE_PX)
    for _ in range(int(np.exp(rng.uniform(-1, 4)))):
        colour = np.clip(rng.uniform(0, 255) + rng.normal(0, 45, 3), 0, 255).tolist()
        at, to = rng.integers(SIDE_PX, size=(2, 2)).tolist()
        size_px, kind = int(np.exp(rng.uniform(0.5, 4.6))), rng.integers(4)
        if kind == 0:
            axes_px = size_px, int(size_px * rng.uniform(0.3, 1))
            cv2.ellipse(rgb, at, axes_px, rng.uniform(0, 180), 0, 360, colour, cv2.FILLED)
        elif kind == 1:
            cv2.rectangle(rgb, at, to, colour, cv2.FILLED)
        elif kind == 2:
            cv2.line(rgb, at, to, colour, 1 + size_px // 12, cv2.LINE_AA)
        else:
            text = "".join(map(chr, rng.integers(48, 123, 12)))
            cv2.putText(rgb, text, at, cv2.FONT_HERSHEY_SIMPLEX, 0.3 + size_px / 40, colour, 1)
    return rgb


def other_outline(rng: np.random.Generator) -> Floats:
    """A smooth oval or a pointed blade, which a vine's toothed leaf is not."""
    along = np.linspace(-1, 1, 40)
    half_width = rng.uniform(0.2, 0.7) * (1 - along**2) ** rng.uniform(0.5, 1.2)
    edge = along + 1j * half_width * (1 + rng.uniform(-0.4, 0.4) * along)
    points = np.append(edge, edge[::-1].conj()) * np.exp(1j * rng.uniform(0, 7))
    points = SIDE_PX * (points * rng.uniform(0.3, 0.5) + 0.5 + 0.5j)
    polygon = np.column_stack([points.real, points.imag]).astype(np.int32)
    return cv2.fillPoly(np.zeros(SIZE_PX, np.float32), [polygon], (1,))


def other_symptoms(rgb: Pixels, outline: Flags, rng: np.random.Generator) -> tuple[Pixels, Flags]:
    """The leaf with patches of a colour that none of the diseases has, and where they are."""
    field = _clouds(4, 40, rng) + rng.uniform(0, 0.5) * _clouds(40, 100, rng)
    level = np.quantile(field[outline][::7], 1 - rng.uniform(0.06, 0.5))
    cover = np.clip((field - level) * rng.uniform(8, 30) + 0.5, 0, 1) * outline
    colour = np.array(pick(OTHER_SYMPTOMS_RGB, rng)) + rng.normal(0, 10, 3)
    grey_share = np.array([0.3, 0.6, 0.1]) / (rgb[outline][::7] @ [0.3, 0.6, 0.1]).mean()
    tinted = cv2.transform(rgb, np.column_stack([np.outer(0.6 * colour, grey_share), 0.4 * colour]))
    alpha = (cover * rng.uniform(0.55, 1)).astype(np.float32)
    return cv2.blendLinear(tinted, rgb, alpha, 1 - alpha), cover > 0.5


def _clouds(least_cells: int, most_cells: int, rng: np.random.Generator) -> Floats:
    cells = int(least_cells * (most_cells / least_cells) ** rng.random())
    values = rng.random((cells, cells), np.float32)
    return cv2.resize(values, SIZE_PX, interpolation=cv2.INTER_CUBIC)
