"""Outlines and symptoms, read from the colours of a leaf that lies on a plain background."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from vinescan.arrays import Flags, Pixels
from vinescan.labels.diseases import disease_of
from vinescan.labels.example import Example
from vinescan.leaf import HEALTHY, SIDE_PX
from vinescan.leaf.views import square_view

MAX_GREEN_BORDER_SHARE = 0.25


class Leaf(NamedTuple):
    disease: str
    rgb: Pixels
    maps: Pixels | None  # the leaf and its symptoms, 0 or 255; None without a plain background


def leaf_of(example: Example) -> Leaf:
    disease, rgb = disease_of(example), square_view(example.picture().rgb(SIDE_PX), SIDE_PX)
    outline = outline_on_plain_background(rgb)
    if outline is None:
        return Leaf(disease, rgb, None)
    symptoms = discoloured(rgb, outline) & (disease != HEALTHY)
    return Leaf(disease, rgb, np.dstack([outline, symptoms]) * np.uint8(255))


def outline_on_plain_background(rgb: Pixels) -> Flags | None:
    red, green, blue = cv2.split(cv2.GaussianBlur(rgb, (0, 0), 1).astype(np.float32))
    total = red + green + blue + 30
    is_green = ((2 * green - red - blue) / total > 0.05) & (green > 30)
    is_border = np.pad(np.zeros((SIDE_PX - 8,) * 2, bool), 4, constant_values=True)
    if is_green[is_border].mean() > MAX_GREEN_BORDER_SHARE or is_green.mean() < 0.05:
        return None
    core = _largest_piece(is_green)
    # Brown margins are leaf too, while shadows keep the background's hue.
    warmth = (red - blue) / total
    is_brown = (warmth > np.median(warmth[is_border]) + 0.08) & (red > 65)
    is_near = cv2.dilate(core.view(np.uint8), _disc(31)).view(bool)
    return _largest_piece(core | (is_brown & is_near))


def discoloured(rgb: Pixels, outline: Flags) -> Flags:
    """Tissue that is redder, or yellower, than the leaf's own green."""
    red, green, blue = cv2.split(cv2.GaussianBlur(rgb, (0, 0), 0.8).astype(np.float32))
    redness = (red - green) / (red + green + 20)
    usual = min(float(np.percentile(redness[outline], 35)), -0.06)
    is_glare = (blue > 0.8 * red) & (green > 0.9 * red) & (green > 70)
    is_dead = (redness > min(usual + 0.14, 0.03)) & ~is_glare
    is_yellow = (redness > usual + 0.08) & (blue < 0.6 * green)
    is_yellow &= green > 1.15 * np.median(green[outline])
    inside = cv2.erode(outline.view(np.uint8), _disc(5)).view(bool)
    found = ((is_dead | is_yellow) & inside).view(np.uint8)
    return cv2.morphologyEx(found, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8)).view(bool)


def _largest_piece(mask: Flags) -> Flags:
    """Without the stalk, and with its holes filled."""
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _disc(7))
    pieces = cv2.findContours(opened, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    largest = sorted(pieces, key=cv2.contourArea)[-1:]
    return cv2.drawContours(np.zeros_like(opened), largest, -1, (1,), cv2.FILLED).view(bool)


def _disc(width_px: int) -> Pixels:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width_px, width_px))
