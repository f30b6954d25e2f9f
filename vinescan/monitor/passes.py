"""A harvester's track cut into passes, and the conveyor's lag from opposite passes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import shapely

from vinescan.arrays import Flags, Floats, Integers, Points
from vinescan.mapping.lines import Line

NODE_M, MAX_JUMP_M, MIN_PASS_M = 2.5, 30.0, 10.0
MAX_TURN_RAD = np.radians(40)
MIN_SPIKE_M = 2.0
LAGS_S = np.arange(-5, 40.1, 0.25)
MAX_NEIGHBOUR_M = 8.0
MIN_PAIRS, MIN_CORRELATION, MAX_LAG_ERROR_S = 3, 0.3, 1.5


class Pass(NamedTuple):
    records: Integers
    line: Line


def is_spike(points: Points) -> Flags:
    """A fix far from its neighbours in time, which themselves lie close together."""
    before, here, after = points[:-2], points[1:-1], points[2:]
    detour_m = np.abs(here - before) + np.abs(after - here) - np.abs(after - before)
    nearest_m = np.minimum(np.abs(here - before), np.abs(after - here))
    spikes = np.zeros(len(points), bool)
    spikes[1:-1] = (detour_m > 2 * MIN_SPIKE_M) & (nearest_m > 0.6 * np.abs(after - before))
    return spikes


def find_passes(points: Points, records: Integers) -> list[Pass]:
    """`records` are indices into the points, in the order of time."""
    track, nodes = points[records].tolist(), [0]
    for index, point in enumerate(track):
        if abs(point - track[nodes[-1]]) >= NODE_M:
            nodes.append(index)
    path = points[records[nodes]]
    steps = np.diff(path)
    is_jump = np.abs(steps) > MAX_JUMP_M
    breaks = (
        (np.abs(np.angle(steps[1:] * steps[:-1].conj())) > MAX_TURN_RAD)
        | is_jump[1:]
        | is_jump[:-1]
    )
    ends = [0, *(np.flatnonzero(breaks) + 1), len(steps)]
    return [
        Pass(records[nodes[first] : nodes[last] + 1], Line(path[first : last + 1]))
        for first, last in zip(ends, ends[1:])
        if last - first > 1 and np.abs(steps[first:last]).sum() >= MIN_PASS_M
    ]


def earlier(values: Floats, time_s: Floats, lag_s: float) -> Floats:
    """A pass's positions or stations this long before each record, run on past its ends."""
    rate = (values[-1] - values[0]) / max(time_s[-1] - time_s[0], 1e-9)
    then_s = time_s - lag_s
    return np.asarray(
        np.interp(then_s, time_s, values) + rate * (then_s - then_s.clip(time_s[0], time_s[-1]))
    )


def estimate_lag_s(
    passes: list[Pass], points: Points, time_s: Floats, yields: Floats
) -> float | None:
    """The lag at which neighbouring rows agree best. None unless the rows agree on it."""
    ceiling = np.nanquantile(yields, 0.98)
    sums = [
        _agreement(one, other, points, time_s, np.clip(yields, 0, ceiling))
        for one, other in _opposite_neighbours(passes)
    ]
    if len(sums) < MIN_PAIRS:
        return None
    draws = np.random.default_rng(0).multinomial(len(sums), np.full(len(sums), 1 / len(sums)), 200)
    products, squares = np.tensordot(
        np.vstack([np.ones(len(sums)), draws]), np.array(sums), 1
    ).transpose(2, 0, 1)
    correlation = products / np.maximum(squares, 1e-12)
    lags_s = LAGS_S[correlation.argmax(axis=1)]
    is_clear = correlation[0].max() >= MIN_CORRELATION and lags_s.std() <= MAX_LAG_ERROR_S
    return max(0.0, float(lags_s[0])) if is_clear and LAGS_S[0] < lags_s[0] < LAGS_S[-1] else None


def _opposite_neighbours(passes: list[Pass]) -> list[tuple[Pass, Pass]]:
    shapes = np.array([one.line.rough_shape for one in passes], object)
    middles = shapely.line_interpolate_point(shapes, 0.5, normalized=True)
    near = shapely.STRtree(shapes).query(middles, "dwithin", MAX_NEIGHBOUR_M)
    headings = np.array([np.angle(one.line.points[-1] - one.line.points[0]) for one in passes])
    pairs = {
        tuple(sorted(pair)) for pair in near.T.tolist() if np.cos(np.diff(headings[pair])) < -0.9
    }
    return [(passes[one], passes[other]) for one, other in sorted(pairs)]


def _agreement(one: Pass, other: Pass, points: Points, time_s: Floats, yields: Floats) -> Floats:
    """For each lag, the sum of the two rows' products about their means, and of their squares."""
    grid_m, sums = np.arange(one.line.start_m - 40, one.line.end_m + 40), []
    rows = [each.records[np.isfinite(yields[each.records])] for each in (one, other)]
    if min(map(len, rows)) < 2:
        return np.zeros((len(LAGS_S), 2))
    stations_m = [one.line.project(points[row]).station_m for row in rows]
    for lag_s in LAGS_S:
        profiles = []
        for row, station_m in zip(rows, stations_m):
            picked_m = earlier(station_m, time_s[row], lag_s)
            order = np.argsort(picked_m)
            profiles.append(np.interp(grid_m, picked_m[order], yields[row][order], np.nan, np.nan))
        both = np.array(profiles)[:, np.isfinite(profiles).all(axis=0)]
        both -= both.sum(axis=1, keepdims=True) / max(both.shape[1], 1)
        sums.append((both[0] @ both[1], (both**2).sum() / 2))
    return np.array(sums)
