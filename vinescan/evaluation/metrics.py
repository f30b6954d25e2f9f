"""The figures of the yield paper's Table 2."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from vinescan.arrays import Floats, Integers, Points

BIN_SIDES_M = (10, 20)
MIN_BIN_SHARE = 0.35  # of the points of its block's fullest bin


class Figures(NamedTuple):
    """As in the paper, the line is of measured on predicted, and R2 is that line's."""

    samples: int
    rmse_t_ha: float
    mape_pct: float
    r2: float
    range_expressed_pct: float
    slope: float
    intercept_t_ha: float


def figures(measured: Floats, predicted: Floats) -> Figures:
    """NaN where too few values differ. Points without fruit have no percentage error."""
    errors, has_fruit = predicted - measured, measured > 0
    mape_pct = (
        100 * np.abs(errors[has_fruit] / measured[has_fruit]).mean() if has_fruit.any() else np.nan
    )
    r2 = range_pct = slope = intercept = np.nan
    if np.ptp(measured) > 0:
        range_pct = 100 * np.ptp(predicted) / np.ptp(measured)
    if len(measured) > 2 and range_pct > 1e-6:
        slope, intercept = np.polyfit(predicted, measured, 1)
        r2 = np.corrcoef(predicted, measured)[0, 1] ** 2
    numbers = np.sqrt(np.mean(errors**2)), mape_pct, r2, range_pct, slope, intercept
    return Figures(len(measured), *map(float, numbers))


def square_bins(places: Points, blocks: Floats, side_m: float) -> Integers:
    """Each point's bin, from the corner of its block's points; -1 in a bin with few points."""
    bins = np.full(len(places), -1)
    for block in sorted(set(blocks)):
        own = places[blocks == block]
        east, north = ((axis - axis.min()) // side_m for axis in (own.real, own.imag))
        _, member, counts = np.unique(east + 1j * north, return_inverse=True, return_counts=True)
        is_full = counts >= MIN_BIN_SHARE * counts.max()
        bins[blocks == block] = np.where(is_full, bins.max() + np.cumsum(is_full), -1)[member]
    return bins


def binned(values: Floats, bins: Integers) -> Floats:
    return np.asarray(
        np.bincount(bins[bins >= 0], values[bins >= 0]) / np.bincount(bins[bins >= 0])
    )
