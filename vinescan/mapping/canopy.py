"""Canopy cover over a band of height, and the gaps along a row."""

from __future__ import annotations

from typing import Callable, NamedTuple

import numpy as np

from vinescan.arrays import Flags, Floats, Records
from vinescan.perception.observation import CANOPY_ROWS
from vinescan.settings import Camera, Canopy

MIN_BAND_SHARE_IN_VIEW = 0.75
MIN_FRUIT_FRAMES = 3
MAX_GAP_COVER_PCT = 15
STEP_M = 0.05
FRUIT_ZONE_REACH_M = 0.25
# From shares of each frame's height to metres above the camera, on the face of the row.
Rise = Callable[[Floats], Floats]


class Gaps(NamedTuple):
    """For each window."""

    counts: Floats  # a gap counts where its middle lies
    lengths_m: Floats


def band_cover_pct(
    frames: Records, focal_y_px: Floats, range_m: Floats, camera: Camera, canopy: Canopy
) -> Floats:
    """For one sweep. NaN where too little of the band is in the frame."""
    rise_m, (bottom_m, top_m) = _rise_m(frames, focal_y_px, range_m, camera), canopy.band_m
    start_m = _fruit_m(frames, rise_m) if camera.height_m is None else bottom_m - camera.height_m
    return _cover_pct(frames, rise_m, start_m, start_m + top_m - bottom_m)


def fruit_zone_cover_pct(
    frames: Records, focal_y_px: Floats, range_m: Floats, camera: Camera
) -> Floats:
    """Likewise, at the height of the sweep's fruit."""
    rise_m = _rise_m(frames, focal_y_px, range_m, camera)
    middle_m = _fruit_m(frames, rise_m)
    return _cover_pct(frames, rise_m, middle_m - FRUIT_ZONE_REACH_M, middle_m + FRUIT_ZONE_REACH_M)


def _rise_m(frames: Records, focal_y_px: Floats, range_m: Floats, camera: Camera) -> Rise:
    def rise_m(from_top: Floats) -> Floats:
        slope = (0.5 - from_top) * (frames["height_px"] / focal_y_px)[:, None]
        return np.asarray(range_m[:, None] * np.tan(np.arctan(slope) + np.radians(camera.tilt_deg)))

    return rise_m


def _fruit_m(frames: Records, rise_m: Rise) -> float:
    fruit_m = rise_m(frames["fruit_from_top"][:, None])
    return (
        float(np.nanmedian(fruit_m)) if np.isfinite(fruit_m).sum() >= MIN_FRUIT_FRAMES else np.nan
    )


def _cover_pct(frames: Records, rise_m: Rise, bottom_m: float, top_m: float) -> Floats:
    edges_m = rise_m(np.linspace(0, 1, CANOPY_ROWS + 1))
    in_band_m = -np.diff(np.minimum(np.maximum(edges_m, bottom_m), top_m))
    seen_m = in_band_m.sum(axis=1)
    cover_pct = (frames["canopy_profile_pct"] * in_band_m).sum(axis=1) / np.maximum(seen_m, 1e-9)
    return np.where(seen_m >= MIN_BAND_SHARE_IN_VIEW * (top_m - bottom_m), cover_pct, np.nan)


def shows_a_gap(is_kept: Flags, is_empty: Flags, profiles_pct: Floats) -> Flags:
    """Which of a pass's empty frames face missing vines.

    At night a gap is as black as a failed lamp. But vines slide out of view before a gap and back
    in after it, whereas a lamp fails between one frame and the next.
    """
    if not is_kept.any():
        return np.zeros(len(is_kept), bool)
    cover_pct = profiles_pct[is_kept].mean(axis=1)
    is_edge = np.concatenate([[False], cover_pct < np.percentile(cover_pct, 75) / 2, [False]])
    kept_before = np.cumsum(is_kept)
    return np.asarray(is_empty & is_edge[kept_before] & is_edge[kept_before + 1])


def find_gaps(edges_m: Floats, sweeps: list[Records], min_gap_m: float) -> Gaps:
    """Stretches that every sweep which saw them, taken together, saw bare."""
    station_m = np.arange(edges_m[0] + STEP_M / 2, edges_m[-1], STEP_M)
    total_pct, sightings = np.zeros((2, len(station_m)))
    for frames in sweeps:
        frames = frames[np.argsort(frames["station_m"], kind="stable")]
        halfway_m = (frames["station_m"][1:] + frames["station_m"][:-1]) / 2
        nearest = frames[["station_m", "view_m", "canopy_pct"]][
            np.searchsorted(halfway_m, station_m)
        ]
        is_seen = np.abs(nearest["station_m"] - station_m) <= nearest["view_m"] / 2
        is_seen &= np.isfinite(nearest["canopy_pct"])
        total_pct += np.where(is_seen, nearest["canopy_pct"], 0)
        sightings += is_seen
    is_bare = total_pct < MAX_GAP_COVER_PCT * sightings
    ends_m = edges_m[0] + STEP_M * np.flatnonzero(np.diff(is_bare, prepend=False, append=False))
    gaps_m = ends_m.reshape(-1, 2)[np.diff(ends_m)[::2] >= min_gap_m]
    inside_m = np.clip(gaps_m[..., None], edges_m[:-1], edges_m[1:])
    counts = np.histogram(gaps_m.mean(axis=1), edges_m)[0]
    return Gaps(counts, (inside_m[:, 1] - inside_m[:, 0]).sum(axis=0))
