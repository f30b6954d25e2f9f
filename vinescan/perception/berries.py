"""Berries and closure inside one cluster, from the berry network."""

from __future__ import annotations

import functools
from typing import NamedTuple

import cv2
import numpy as np

from vinescan.arrays import Flags, Floats, Integers, Pixels
from vinescan.perception.crops import Crop
from vinescan.perception.images import resize
from vinescan.perception.network import Network
from vinescan.perception.observation import (
    BLURRED,
    CLOSURE_CLUSTERS_PER_FRAME,
    CUT,
    FEW_BERRIES,
    HIDDEN,
    SMALL_BERRIES,
)

MIN_BERRY_PX = 6
MAX_SMEAR_BERRIES = 0.3  # motion blur, in berry widths, at which half the clusters still pass
MIN_BERRIES = 8
MIN_SHARPNESS = 0.97
MAX_BLACK_LEVEL = 65  # of 255. Between clear berries there is always a shadow
MIN_SHARE_IN_VIEW = 0.6
FRAME_EDGE_PX = 4
MIN_EDGE_CONTRAST, MIDDLE_INSET = 0.26, 0.15
MIN_PEAK = 0.05
CENTRE_SHARPENING = 3  # a power of the network's centre map that suits the paper's threshold


class Reading(NamedTuple):
    """What the network sees in the crop around one cluster. Maps are in the crop's pixels."""

    crop: Crop
    outline: Flags
    berry: Floats
    points_px: Floats  # every berry in the crop, the neighbours' too
    diameter_px: float  # in the image's pixels
    sharpness: float
    black_level: float
    share_in_view: float

    @property
    def own_points_px(self) -> Floats:
        columns, rows = self.points_px.astype(int).T
        return np.asarray(self.points_px[self.outline[rows, columns]])

    @property
    def withheld_reason(self) -> str:
        """A smear reads as closed, and a fragment says little about its cluster."""
        checks = {
            SMALL_BERRIES: self.diameter_px < MIN_BERRY_PX,
            BLURRED: self.sharpness < MIN_SHARPNESS or self.black_level > MAX_BLACK_LEVEL,
            HIDDEN: self.share_in_view < MIN_SHARE_IN_VIEW,
            FEW_BERRIES: len(self.own_points_px) < MIN_BERRIES,
        }
        return next((reason for reason, fails in checks.items() if fails), "")

    def berry_masks(self) -> Integers:
        """Each berry pixel numbered, from 1, by the nearest of the cluster's own points.

        Masks of an outlying size are dropped.
        """
        columns, rows = self.own_points_px.astype(int).T
        elsewhere = np.ones(self.outline.shape, np.uint8)
        elsewhere[rows, columns] = 0
        distance_px, numbers = cv2.distanceTransformWithLabels(
            elsewhere, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
        )
        is_near = distance_px <= 0.7 * self.diameter_px * self.crop.scale.mean()
        numbers *= self.outline & (self.berry > 0.5) & is_near
        is_usual = within_log_iqr(np.bincount(numbers.ravel())[1:])
        return np.asarray(numbers * np.append(False, is_usual)[numbers])


def box_faults(boxes_px: Floats, width_px: int, height_px: int) -> Floats:
    """Why closure cannot be measured in each box, as far as the box alone tells; else empty."""
    starts, ends = boxes_px[:, :2], boxes_px[:, 2:]
    is_cut = (np.minimum(starts, [width_px, height_px] - ends) < FRAME_EDGE_PX).any(axis=1)
    is_small = (ends - starts < 4 * MIN_BERRY_PX).any(axis=1)
    return np.select([is_cut, is_small], [CUT, SMALL_BERRIES], "")


def chosen_for_closure(boxes_px: Floats, width_px: int, height_px: int) -> Integers:
    """The whole clusters nearest mid-frame. By score, tight ones would be chosen more often."""
    able = np.flatnonzero(box_faults(boxes_px, width_px, height_px) == "")
    off_centre_px = np.abs(boxes_px[able, 0] + boxes_px[able, 2] - width_px)
    return able[np.argsort(off_centre_px)[:CLOSURE_CLUSTERS_PER_FRAME]]


def is_plainly_smeared(rgb: Pixels, box_px: Floats) -> bool:
    """A cheap look, which spares the network most of the clusters that it would withhold.

    Berries have edges in every direction. This measures the weakest, against the brightness.
    """
    crop = Crop.around(box_px)
    inset_px = MIDDLE_INSET * (box_px[2:] - box_px[:2])
    x1, y1, x2, y2 = np.append(box_px[:2] + inset_px, box_px[2:] - inset_px).astype(int).tolist()
    grey = cv2.cvtColor(rgb[y1:y2, x1:x2], cv2.COLOR_RGB2GRAY)
    grey = resize(grey, *(crop.scale * grey.shape[::-1]).round().astype(int).tolist())
    grey = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.7)
    slopes = np.array([cv2.Sobel(grey, -1, *order).ravel() for order in ((1, 0), (0, 1))])
    weakest = np.linalg.eigvalsh(slopes @ slopes.T / grey.size)[0]
    return bool(weakest < (MIN_EDGE_CONTRAST * grey.mean()) ** 2)


def read_cluster(network: Network, rgb: Pixels, box_px: Floats) -> Reading:
    crop = Crop.around(box_px)
    pixels = crop.cut(rgb)
    outputs = network.run(pixels)
    (outline, berry), quality = outputs["maps"], outputs["quality"]
    coverage = cv2.resize(outline, quality.shape[:0:-1], interpolation=cv2.INTER_AREA) + 1e-6
    sharpness, crop_diameter_px, in_view = (
        (quality * coverage).sum((1, 2)) / coverage.sum()
    ).tolist()
    heat = cv2.resize(outputs["centres"][0], crop.size_px)
    heat = cv2.GaussianBlur(heat, (0, 0), min(max(0.6, 0.08 * crop_diameter_px), 8))
    points_px = pick_peaks(cv2.pow(heat, CENTRE_SHARPENING))
    diameter_px = crop_diameter_px / float(crop.scale.mean())
    inside = outline > 0.5
    clarity = sharpness, _black_level(pixels, inside)
    return Reading(crop, inside, berry, points_px, diameter_px, *clarity, in_view)


def _black_level(rgb: Pixels, inside: Flags) -> float:
    """The second percentile of the darkest channel, which haze lifts."""
    darkest = functools.reduce(cv2.min, cv2.split(rgb))
    counts = cv2.calcHist([darkest], [0], inside.view(np.uint8), [256], [0, 256]).cumsum()
    return float(counts.searchsorted(0.02 * counts[-1]))


def closure_pct(outline: Flags, berry: Floats) -> float:
    """The paper's Equation 1. Each pixel counts once and only inside the outline."""
    return 100 * float(berry[outline].mean())


def pick_peaks(heat: Floats) -> Floats:
    """As in the paper, the maxima of 3 x 3 pixels above 0.05; but all of them, not 1,024."""
    is_peak = (heat == cv2.dilate(heat, np.ones((3, 3), np.uint8))) & (heat > MIN_PEAK)
    # A flat top is one peak.
    tops = cv2.findContours(is_peak.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return np.reshape([top[0] for top in tops], (-1, 2)) + 0.5


def within_log_iqr(areas_px: Floats) -> Flags:
    """The paper's filter for masks that are far larger or smaller than the rest."""
    if not np.any(areas_px):
        return np.zeros(len(areas_px), bool)
    logs = np.log(np.maximum(areas_px, 1e-9))
    lower, upper = np.percentile(logs[areas_px > 0], [25, 75])
    return np.asarray(
        (logs >= 2.5 * lower - 1.5 * upper - 1e-9) & (logs <= 2.5 * upper - 1.5 * lower + 1e-9)
    )
