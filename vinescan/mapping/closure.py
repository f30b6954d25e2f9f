"""Closure for each window, with every cluster counted once."""

from __future__ import annotations

from typing import Callable, NamedTuple

import numpy as np

from vinescan.arrays import Floats, Integers, Records

MIN_CLUSTERS = 3
# A reading's columns. Place and diameter are in pixels until its frame is placed on a row.
PLACE, CLOSURE_PCT, BERRY_COUNT, DIAMETER = range(4)


class Closure(NamedTuple):
    closure_clusters: int
    closure_pct: float | None = None
    closure_se_pct: float | None = None
    berries_per_cluster: float | None = None
    berry_diameter_mm: float | None = None


def window_closures(
    sweeps: list[tuple[int, Records]], locate: Callable[[Floats], Integers], windows: int
) -> list[Closure]:
    """A second pass of a face reads the same clusters again, so it adds none to the count."""
    readings, indices, counts = [], [], np.zeros((2, windows), int)
    for face, frames in sweeps:
        stations_m, own = _own_readings(frames)
        index = locate(stations_m)
        readings.append(own[index >= 0])
        indices.append(index[index >= 0])
        counts[face] = np.maximum(counts[face], np.bincount(indices[-1], minlength=windows))
    values, index = np.concatenate(readings).astype(float), np.concatenate(indices)
    return [
        _summarised(values[index == at], clusters)
        if clusters >= MIN_CLUSTERS
        else Closure(clusters)
        for at, clusters in enumerate(counts.sum(axis=0).tolist())
    ]


def _own_readings(frames: Records) -> tuple[Floats, Floats]:
    """A cluster is in several frames, and counts only in the one that was taken nearest to it."""
    frames = frames[np.argsort(frames["station_m"], kind="stable")]
    stations_m = frames["station_m"][:, None] + frames["readings"][..., PLACE]
    halfway_m = (frames["station_m"][1:] + frames["station_m"][:-1]) / 2
    is_own = np.searchsorted(halfway_m, stations_m) == np.arange(len(frames))[:, None]
    is_own &= np.isfinite(stations_m)
    return stations_m[is_own], frames["readings"][is_own]


def _summarised(readings: Floats, clusters: int) -> Closure:
    _, mean_pct, berries, diameter_m = readings.mean(axis=0).tolist()
    error_pct = float(readings[:, CLOSURE_PCT].std(ddof=1)) / clusters**0.5
    optional = (None if np.isnan(value) else value for value in (berries, 1000 * diameter_m))
    return Closure(clusters, mean_pct, error_pct, *optional)
