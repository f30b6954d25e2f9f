"""Clusters made of spherical berries, and how they grow through the season."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from vinescan.arrays import Floats, Pixels

BERRY_DENSITY_KG_M3 = 1100
HARVEST_DAYS = 110
VERAISON_DAYS = 62
GREEN_RGB = (135, 170, 85)
RIPE_RGB = (100, 125, 190)


def berry_diameter_m(days_since_fruit_set: float) -> float:
    return 0.0145 - 0.0105 * math.exp(-days_since_fruit_set / 35)


def berry_mass_kg(days_since_fruit_set: float) -> float:
    return BERRY_DENSITY_KG_M3 * math.pi / 6 * berry_diameter_m(days_since_fruit_set) ** 3


def mean_closure_pct(days_since_fruit_set: float) -> float:
    """An asymptotic curve, the form that closure follows in the field."""
    return 92 - 47 * math.exp(-days_since_fruit_set / 18)


def berry_colour(days_since_fruit_set: float) -> Floats:
    ripeness = min(max((days_since_fruit_set - VERAISON_DAYS) / 14, 0), 1)
    return np.asarray(np.array(GREEN_RGB) * (1 - ripeness) + np.array(RIPE_RGB) * ripeness)


@dataclass(frozen=True)
class ClusterShape:
    """Berries from back to front, in units of the mean berry's diameter; y points down."""

    centres: Floats
    diameters: Floats

    @classmethod
    def random(cls, rng: np.random.Generator, berries: int, closure_pct: float) -> ClusterShape:
        candidates = _points_in_cone(rng, berries * 4)
        centres = _spread_out(candidates, berries)
        diameters = np.clip(rng.normal(1, 0.07, berries), 0.8, 1.2)
        diameters /= np.mean(diameters**3) ** (1 / 3)  # so that the mass is exact
        tight, loose = 0.6 * berries**0.5, 3.4 * berries**0.5
        for _ in range(7):
            shape = cls(centres * (tight + loose) / 2, diameters)
            if shape.closure_pct() > closure_pct:
                tight = (tight + loose) / 2
            else:
                loose = (tight + loose) / 2
        return shape

    def in_pixels(self, berry_px: float) -> tuple[Floats, tuple[int, int]]:
        """Berry centres on a canvas that just holds the cluster, and its height and width."""
        centres_px = (self.centres - self.centres.min(axis=0) + 0.6) * berry_px + 2
        width_px, height_px = np.ceil(centres_px.max(axis=0) + 0.6 * berry_px + 3).astype(int)
        return centres_px, (int(height_px), int(width_px))

    def masks(self, berry_px: float) -> tuple[Pixels, Pixels]:
        """The outline (with the gaps inside it) and the berry pixels, as 0 or 1."""
        centres_px, size = self.in_pixels(berry_px)
        berries: Pixels = np.zeros(size, np.uint8)
        for centre_px, diameter in zip(centres_px, self.diameters):
            area, offsets = disc_patch(centre_px, diameter * berry_px / 2)
            berries[area] |= np.abs(offsets) <= 1
        return _outline(berries, 1.5 * berry_px), berries

    def closure_pct(self, berry_px: float = 8) -> float:
        outline, berries = self.masks(berry_px)
        return float(100 * berries.sum() / outline.sum())


def disc_patch(centre_px: Floats, radius_px: float) -> tuple[tuple[slice, slice], Floats]:
    """The pixels around a disc, and their complex offsets from its centre in radii."""
    x_px, y_px = centre_px.tolist()
    columns = slice(int(x_px - radius_px), int(x_px + radius_px) + 2)
    rows = slice(int(y_px - radius_px), int(y_px + radius_px) + 2)
    offsets = np.arange(columns.start - x_px, columns.stop - x_px - 0.5) + 1j * np.arange(
        rows.start - y_px, rows.stop - y_px - 0.5
    ).reshape(-1, 1)
    return (rows, columns), offsets / radius_px


def _points_in_cone(rng: np.random.Generator, count: int) -> Floats:
    down = rng.beta(1.15, 1.5, count)
    half_width = rng.uniform(0.26, 0.4) * (1 - rng.uniform(0.45, 0.8) * down)
    shoulders = np.minimum(1, 0.45 + 5 * down)
    across = half_width * shoulders * rng.uniform(-1, 1, count) + rng.normal(0, 0.08) * down
    return np.column_stack([across, down - 0.5])


def _spread_out(candidates: Floats, count: int) -> Floats:
    """Pick points far from each other: berries push their neighbours aside."""
    points = candidates[:, 0] + 1j * candidates[:, 1]
    chosen, clearance = [0], np.abs(points - points[0])
    while len(chosen) < count:
        chosen.append(int(clearance.argmax()))
        clearance = np.minimum(clearance, np.abs(points - points[chosen[-1]]))
    return np.take(candidates, sorted(chosen), axis=0)


def _outline(berries: Pixels, radius_px: float) -> Pixels:
    """What a disc of this radius cannot reach when it rolls around the outside."""
    pad = math.ceil(radius_px) + 2
    outside = cv2.distanceTransform(1 - np.pad(berries, pad), cv2.DIST_L2, 5) > radius_px
    _, regions = cv2.connectedComponents(outside.astype(np.uint8))
    enclosed = (regions != regions[0, 0]).astype(np.uint8)
    outline = cv2.distanceTransform(enclosed, cv2.DIST_L2, 5) > radius_px
    return np.asarray(np.bitwise_or(berries, outline[pad:-pad, pad:-pad]))
