"""Lines on the ground."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import shapely

from vinescan.arrays import Flags, Floats, Points

NODE_SPACING_M = 1.0
SMOOTHING_M = 8.0  # irons out weave, and still follows a row of 30 m radius


class Projection(NamedTuple):
    station_m: Floats  # runs on past the ends
    left_m: Floats
    tangent: Points


class Line:
    def __init__(self, points: Points, first_station_m: float = 0.0) -> None:
        self.points = points
        steps = np.diff(points)
        self.stations_m = first_station_m + np.concatenate([[0], np.cumsum(np.abs(steps))])
        self.start_m, self.end_m = first_station_m, float(self.stations_m[-1])
        self._tangents = steps / np.abs(steps)
        self.rough_shape = shapely.linestrings(points.real, points.imag).simplify(0.05)

    def project(self, points: Points) -> Projection:
        rough_m = shapely.line_locate_point(
            self.rough_shape, shapely.points(points.real, points.imag)
        )
        segments = np.searchsorted(self.stations_m[1:-1], self.start_m + rough_m)
        local = (points - self.points[segments]) * self._tangents[segments].conj()
        return Projection(
            self.stations_m[segments] + local.real, local.imag, self._tangents[segments]
        )

    def at(self, station_m: Floats) -> Points:
        segments = np.searchsorted(self.stations_m[1:-1], station_m)
        along_m = station_m - self.stations_m[segments]
        points: Points = self.points[segments] + along_m * self._tangents[segments]
        return points

    def between(self, start_m: float, end_m: float, clearance_m: float = 0.0) -> Points:
        """Both ends, and the line's own points that lie this far inside them."""
        stations_m = self.stations_m
        is_inner = (stations_m > start_m + clearance_m) & (stations_m < end_m - clearance_m)
        return self.at(np.concatenate([[start_m], stations_m[is_inner], [end_m]]))

    def contains(self, station_m: Floats, margin_m: float = 0.0) -> Flags:
        return (station_m >= self.start_m - margin_m) & (station_m <= self.end_m + margin_m)


def smooth_path(points: Points, progress_m: Floats) -> tuple[Points, Floats]:
    """Evenly spaced points of a local quadratic fit, and the progress at each.

    Each metre of progress counts once, however long the vehicle stayed there.
    """
    first_m, last_m = progress_m.min(), progress_m.max()
    nodes_m = np.linspace(first_m, last_m, max(2, round((last_m - first_m) / NODE_SPACING_M) + 1))
    step_m = nodes_m[1] - nodes_m[0]
    node = np.rint((progress_m - first_m) / step_m).astype(int)
    offset = (progress_m - nodes_m[node]) / SMOOTHING_M
    weight = 1 / np.bincount(node)[node]
    reach = round(6 * SMOOTHING_M / step_m)
    lag = np.arange(-reach, reach + 1) * step_m / SMOOTHING_M

    def moments(values: Floats, count: int) -> Floats:
        """Gaussian-weighted sums of value x distance ** k around every node."""
        binned = np.zeros((count, len(nodes_m)), values.dtype)
        for power in range(count):
            np.add.at(binned[power], node, weight * values * offset**power)
        binned = np.pad(binned, [(0, 0), (reach, reach)])
        sums = np.zeros((len(nodes_m), count), values.dtype)
        for power in range(count):
            for inner in range(power + 1):  # (lag + offset) ** power, term by term
                kernel = math.comb(power, inner) * np.exp(-(lag**2) / 2) * lag ** (power - inner)
                sums[:, power] += np.convolve(binned[inner], kernel[::-1], "valid")
        return sums

    design = moments(np.ones(len(points)), 5)[:, [[0, 1, 2], [1, 2, 3], [2, 3, 4]]]
    # A stretch too short to show a curve is taken to be straight.
    design += design[:, :1, :1] * np.diag([0, 0, 2e-3])
    fitted = np.linalg.solve(design, moments(points - points[0], 3)[..., None])
    return fitted[:, 0, 0] + points[0], nodes_m
