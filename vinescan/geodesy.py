"""Metres east and north of a nearby origin. Points are complex numbers: east + north * 1j."""

from __future__ import annotations

import numpy as np
from pyproj import Proj

from vinescan.arrays import Floats, Points


class LocalPlane:
    """A transverse Mercator plane through the origin: true scale and north, and no zone edges."""

    def __init__(self, longitude: float, latitude: float) -> None:
        self.origin = (longitude, latitude)
        self._projection = Proj(proj="tmerc", lon_0=longitude, lat_0=latitude, ellps="WGS84")

    def to_metres(self, longitude: Floats, latitude: Floats) -> Points:
        east_m, north_m = self._projection(longitude, latitude)
        points: Points = np.atleast_1d(east_m + 1j * north_m)
        return points

    def to_east_north(self, places_deg: Floats) -> Floats:
        """Rows of two numbers in and out, as shapely wants."""
        return np.column_stack(self._projection(*places_deg.T))

    def point_m(self, longitude: float, latitude: float) -> complex:
        return complex(*self._projection(longitude, latitude))

    def to_degrees(self, points_m: Points) -> Floats:
        """Rows of longitude, latitude."""
        return np.column_stack(self._projection(points_m.real, points_m.imag, inverse=True))
