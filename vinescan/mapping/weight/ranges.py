"""90% prediction intervals for windows and blocks."""

from __future__ import annotations

import numpy as np

from vinescan.arrays import Floats, Integers, Points
from vinescan.settings.calibration import Errors

STANDARD_ERRORS = 1.645
UNSEEN_SPREAD = 0.3  # assumed, of a stretch's yield against that of the row beside it
CROP_SCALE_M = 20.0  # assumed, of the patches in which a crop varies
MAX_RASTER_CELLS = 400


def window_margin(errors: Errors, length_m: Floats, seen_m: Floats, sides: Integers) -> Floats:
    """Half of each window's interval, as a share."""
    shared_pct2 = errors.scale_pct**2 + errors.block_pct**2 + errors.patch_pct**2
    own_pct2 = errors.metre_pct**2 / length_m + errors.one_side_pct**2 * (sides < 2)
    unseen_variance = UNSEEN_SPREAD**2 * (1 - seen_m / length_m).clip(min=0)
    return np.asarray(STANDARD_ERRORS * np.sqrt((shared_pct2 + own_pct2) / 1e4 + unseen_variance))


def error_base(kg_per_m: Floats, mean_kg_per_m: float | None) -> Floats:
    """What errors are shares of. Where little shows, much may be hidden."""
    return (kg_per_m + mean_kg_per_m) / 2 if mean_kg_per_m else kg_per_m


def block_margin(errors: Errors, one_sided_share: float, unseen_variance: float) -> float:
    """One face may carry more all along a block, so that error does not average out."""
    parts_pct = errors.scale_pct, errors.block_pct, one_sided_share * errors.one_side_pct
    return float(STANDARD_ERRORS * np.sqrt(np.square(parts_pct).sum() / 1e4 + unseen_variance))


def mismatch(
    points: Points, weights: Floats, others: Points, other_weights: Floats, scale_m: float
) -> float:
    """The variance between two weighted means of a smooth field of unit variance."""
    places = np.concatenate([points, others])
    shares = np.concatenate([weights / weights.sum(), -other_weights / other_weights.sum()])
    cells = [
        min(int(3 * np.ptp(xy) / scale_m) + 1, MAX_RASTER_CELLS)
        for xy in (places.real, places.imag)
    ]
    raster, *edges_m = np.histogram2d(places.real, places.imag, cells, weights=shares)
    east, north = (
        np.exp(-0.5 * (np.subtract.outer(along_m[1:], along_m[1:]) / scale_m) ** 2)
        for along_m in edges_m
    )
    return max(float((east @ raster @ north * raster).sum()), 0.0)
