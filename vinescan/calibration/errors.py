"""How far off a calibration is, from what it leaves unexplained."""

from __future__ import annotations

import itertools
from typing import Sequence

import numpy as np

from vinescan.arrays import Floats, Points
from vinescan.mapping.profile import Profile
from vinescan.mapping.weight.ranges import mismatch
from vinescan.settings.calibration import Errors

WEIGHING_PCT = 2.0  # assumed
BLOCK_PCT = 10.0  # assumed, until several blocks of a group have been weighed
ASSUMED_BLOCKS = 2  # what that assumption counts as
# A few samples cannot tell patches from single vines, so each has a log-normal prior.
PATCH_SHARE, METRE_SHARE, LOG_SPREAD = 0.15, 0.25, 0.6
PATCH_SCALES_M = (4.0, 8.0, 16.0, 32.0)
MAX_RESIDUALS, NEIGHBOURHOODS = 400, 8
MIN_TWO_SIDED_WINDOWS = 5


def measure_errors(
    residuals: Floats,
    points: Points,
    lengths_m: Floats,
    profiles: Sequence[Profile],
    misplaced: Floats | float = 0.0,
) -> Errors:
    """Residuals are taken as a smooth field plus noise, averaged over how likely each mix is.

    `misplaced` is about how much of each comes from not knowing just where its fruit grew. That
    leaves the factor less sure, but is no error of any window.
    """
    ground = np.concatenate([p.row.line.at(p.middles_m) for p in profiles])
    ground_m = np.concatenate([p.either_m for p in profiles])
    some = _neighbourhoods(points)
    spreads = np.linspace(-3, 3, 25)
    patch2, metre2 = np.meshgrid(
        *((share * np.exp(LOG_SPREAD * spreads)) ** 2 for share in (PATCH_SHARE, METRE_SHARE))
    )
    log_prior = -0.5 * np.add.outer(spreads**2, spreads**2)
    log_chances, scale2 = [], []
    for scale_m in PATCH_SCALES_M:
        kept = residuals[some], points[some], lengths_m[some]
        log_chances.append(log_prior + _log_likelihood(*kept, scale_m, patch2, metre2))
        unsampled = mismatch(points, lengths_m, ground, ground_m, scale_m)
        scale2.append(patch2 * unsampled + metre2 / lengths_m.sum())
    chances = np.exp(np.array(log_chances) - np.max(log_chances))
    own_metre2 = np.maximum(metre2 - np.mean(np.square(misplaced) * lengths_m), metre2 / 2)

    def pct(variances: Floats | list[Floats]) -> float:
        return float(100 * np.sqrt((chances * variances).sum() / chances.sum()))

    return Errors(
        are_measured=True,
        scale_pct=round(np.hypot(pct(scale2), WEIGHING_PCT), 1),
        patch_pct=round(pct(patch2), 1),
        metre_pct=round(pct(own_metre2), 1),
        one_side_pct=one_side_pct(profiles),
    )


def block_pct(ratios: Sequence[float], blocks: int) -> float:
    """From each weighed block's ratio of weight to estimate, in a group of so many blocks."""
    if blocks == 1:
        return 0.0
    squares = np.square(100 * np.subtract(ratios, 1)).sum() + ASSUMED_BLOCKS * BLOCK_PCT**2
    return round(float(np.sqrt(squares / (len(ratios) - 1 + ASSUMED_BLOCKS))), 1)


def one_side_pct(profiles: Sequence[Profile]) -> float:
    """How far one face's fruit is from the mean of both, over 5 m."""
    faces: list[tuple[float, ...]] = []
    for profile in profiles:
        edges_m = np.arange(profile.edges_m[0], profile.edges_m[-1] + 0.01, 5)
        both_m, spans_m = profile.seen_m.min(axis=0), (edges_m[:-1], edges_m[1:])
        totals = [profile.total(face * both_m, *spans_m) for face in profile.faces["area_m2_per_m"]]
        faces += itertools.compress(zip(*totals), profile.total(both_m, *spans_m) > 2.5)
    if len(faces) < MIN_TWO_SIDED_WINDOWS or not np.any(faces):
        return Errors().one_side_pct
    left, right = np.transpose(faces)
    return round(float(100 * np.sqrt(np.mean((left - right) ** 2)) / np.mean(left + right)), 1)


def _neighbourhoods(points: Points) -> Floats:
    """Few enough to solve for, and close enough together to show how errors are shared."""
    centres = points[np.linspace(0, len(points) - 1, 2 * NEIGHBOURHOODS + 1).astype(int)[1::2]]
    distances_m = np.abs(points[:, None] - centres).min(axis=1)
    return np.argsort(distances_m, kind="stable")[:MAX_RESIDUALS]


def _log_likelihood(
    residuals: Floats,
    points: Points,
    lengths_m: Floats,
    scale_m: float,
    patch2: Floats,
    metre2: Floats,
) -> Floats:
    """Restricted, since the fitted factor has taken up the residuals' mean."""
    root_m = np.sqrt(lengths_m)
    shared = np.exp(-0.5 * (np.abs(points[:, None] - points) / scale_m) ** 2)
    values, vectors = np.linalg.eigh(shared * np.outer(root_m, root_m))
    turned, ones = (root_m * residuals) @ vectors, root_m @ vectors
    precisions = 1 / (patch2[..., None] * values.clip(min=0) + metre2[..., None])
    of_mean = precisions @ ones**2
    misfit = precisions @ turned**2 - (precisions @ (turned * ones)) ** 2 / of_mean
    return np.asarray((np.log(precisions).sum(axis=-1) - np.log(of_mean) - misfit) / 2)
