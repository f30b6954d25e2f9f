"""What the paper reads from a leaf's colours: its heuristic, and its eight descriptors."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from vinescan.arrays import Flags, Floats, Pixels

NETWORK_WEIGHT, HEURISTIC_WEIGHT = 0.55, 0.45
# Of OpenCV's 180 steps. Browns wrap around through red and purple.
YELLOW_HUES, GREEN_HUES = (22, 35), (35, 95)
MARGIN_SHARE = 0.2  # of the way from the leaf's edge to its middle
MIN_LESION_PX = 6


class Descriptors(NamedTuple):
    """Those named proxy only restate colour. None was checked against an instrument."""

    ndvi_proxy: float
    chlorophyll_proxy: float
    lesions_per_leaf: int
    yellowing_pct: float
    necrosis_pct: float
    water_content_proxy: float
    texture_roughness: float
    health_score: float


def describe(rgb: Pixels, outline: Flags, symptoms: Flags) -> Descriptors:
    red, green, blue = np.array(cv2.mean(rgb, outline.view(np.uint8))[:3]) + 1e-6
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    hue, saturation, _ = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV))
    is_yellow = (hue >= YELLOW_HUES[0]) & (hue < GREEN_HUES[1])
    yellowing_pct, necrosis_pct = (
        100 * float((symptoms & kind)[outline].mean()) for kind in (is_yellow, ~is_yellow)
    )
    areas_px = cv2.connectedComponentsWithStats(symptoms.view(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    relief = np.abs(cv2.Laplacian(grey, cv2.CV_32F))[outline].mean() / (grey[outline].mean() + 1)
    return Descriptors(
        ndvi_proxy=round(float((green - red) / (green + red)), 3),
        chlorophyll_proxy=round(float(green / (red + green + blue)), 3),
        lesions_per_leaf=int((areas_px >= MIN_LESION_PX).sum()),
        yellowing_pct=round(yellowing_pct, 1),
        necrosis_pct=round(necrosis_pct, 1),
        water_content_proxy=round(float((saturation * ~symptoms)[outline].mean() / 255), 3),
        texture_roughness=round(float(relief), 3),
        health_score=round(100 - necrosis_pct - yellowing_pct / 2, 1),
    )


def heuristic_chances(rgb: Pixels, outline: Flags) -> Floats:
    """In the order of DISEASES. The paper names the four ratios, but not how it weighs them."""
    hue = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)[..., 0]
    is_yellow, is_green = ((hue >= low) & (hue < high) for low, high in (YELLOW_HUES, GREEN_HUES))
    is_brown = (hue < YELLOW_HUES[0]) | (hue > 150)
    depth_px = cv2.distanceTransform(outline.view(np.uint8), cv2.DIST_L2, 3)
    margin = outline & (depth_px <= max(1, MARGIN_SHARE * depth_px.max()))
    necrosis, chlorosis, density = (
        kind[outline].mean() for kind in (is_brown, is_yellow, is_green)
    )
    edge_browning = is_brown[margin].mean()
    scores = np.array(
        [4 * necrosis, 2 * necrosis + edge_browning + chlorosis / 2, chlorosis, density**60]
    )
    return np.asarray((scores + 1e-6) / (scores + 1e-6).sum())


def blended(chances: Floats, heuristic: Floats) -> Floats:
    """It moves chance between the four diseases, and leaves that of `unknown` as it is."""
    return np.asarray(NETWORK_WEIGHT * chances + HEURISTIC_WEIGHT * heuristic * chances.sum())
