"""Which of a yield monitor's records to believe, and where their fruit grew."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import shapely

from vinescan.arrays import Flags, Floats, Points
from vinescan.errors import VinescanError
from vinescan.geodesy import LocalPlane
from vinescan.monitor.ground import Ground
from vinescan.monitor.passes import Pass, earlier, estimate_lag_s, find_passes, is_spike
from vinescan.monitor.records import Records

REASONS = (
    NO_POSITION,
    BLANK,
    REPEAT,
    OFF_ROW,
    OUTSIDE_BLOCK,
    ROW_END,
    SPARSE_ROW,
    NO_YIELD,
    OUTLIER,
) = (
    "no_position",
    "blank",
    "repeat",
    "off_row",
    "outside_block",
    "row_end",
    "sparse_row",
    "no_yield",
    "outlier",
)
ROW_END_M = 3.0
EMPTY_SHARE = 0.25  # of a pass's median, under which the harvester has not reached the vines
SPARSE_SHARE = 0.5
MAX_OFF_ROW_M = 1.5


class Cleaned(NamedTuple):
    places_deg: Floats
    blocks: Floats  # each record's block name
    removed: Floats  # each record's reason, or empty
    lag_s: float  # applied here


def clean(records: Records, ground: Ground, plane: LocalPlane, lag_s: float | None) -> Cleaned:
    """A record keeps the first reason that it meets."""
    removed, yields = np.array(records.removed, object), records.yields_t_ha
    points = plane.to_metres(*records.places_deg.T)
    time_s = np.arange(len(points), dtype=float) if records.time_s is None else records.time_s

    def remove(which: Flags | Floats, reason: str) -> None:
        removed[which] = np.where(removed[which] == "", reason, removed[which])

    remove(~np.isfinite(points), NO_POSITION)
    remove(np.isnan(yields) | np.isnan(time_s), BLANK)
    track = np.flatnonzero(np.isfinite(points) & np.isfinite(time_s))
    moments = np.column_stack([points.real, points.imag, time_s * (records.time_s is not None)])
    by_merit = track[np.argsort(~(yields[track] > 0), kind="stable")]
    first = by_merit[np.unique(moments[by_merit], axis=0, return_index=True)[1]]
    remove(np.setdiff1d(track, first), REPEAT)
    track = first[np.lexsort([first, time_s[first]])]
    spikes = is_spike(points[track])
    remove(track[spikes], OFF_ROW)
    passes = find_passes(points, track[~spikes]) if len(track) else []
    if not passes:
        raise VinescanError(
            f"{records.table.path} holds no pass along a row, in the order of time."
        )

    lag_s = _lag_s(records, passes, points, lag_s)
    is_inside = np.zeros(len(points), bool)
    for one in passes:
        is_inside[one.records] = _among_vines(one, points, yields)
    for one in passes:
        points[one.records] = earlier(points[one.records], time_s[one.records], lag_s)
    blocks, row_distances_m = ground.locate(shapely.points(points.real, points.imag))
    remove(blocks == "", OUTSIDE_BLOCK)
    if not any(records.removed):  # a cleaned file has lost its ends already
        remove(~is_inside, ROW_END)
    remove(row_distances_m > MAX_OFF_ROW_M, OFF_ROW)
    per_m = np.array([np.isfinite(yields[one.records]).sum() / one.line.end_m for one in passes])
    for index in np.flatnonzero(per_m < SPARSE_SHARE * np.median(per_m)):
        remove(passes[index].records, SPARSE_ROW)
    remove(yields <= 0, NO_YIELD)
    for block in () if OUTLIER in records.removed else set(blocks[removed == ""]):
        lower, upper = np.percentile(yields[(blocks == block) & (removed == "")], [25, 75])
        remove(
            (blocks == block) & (np.abs(yields - (lower + upper) / 2) > 2 * (upper - lower)),
            OUTLIER,
        )
    return Cleaned(plane.to_degrees(points), blocks, removed, lag_s)


def _lag_s(records: Records, passes: list[Pass], points: Points, given_s: float | None) -> float:
    path = records.table.path
    if records.lag_applied_s and given_s:
        raise VinescanError(
            f"{path} already has a lag of {records.lag_applied_s:g} s applied, by its "
            f"{records.table.headings['lag']!r} column. Leave out --lag."
        )
    if records.lag_applied_s or given_s == 0 or (given_s is None and any(records.removed)):
        return 0.0
    if records.time_s is None:
        raise VinescanError(
            f"{path} has no times to undo a lag with. Use --time-column, or --lag 0."
        )
    lag_s = given_s or estimate_lag_s(passes, points, records.time_s, records.yields_t_ha)
    if lag_s is None:
        raise VinescanError(
            f"The passes in {path} do not show the conveyor's lag. Give it with --lag in seconds, "
            "or --lag 0 if the harvester has allowed for it."
        )
    return lag_s


def _among_vines(one: Pass, points: Points, yields: Floats) -> Flags:
    """Clear of where the flow of fruit begins and ends."""
    station_m, own = (
        one.line.project(points[one.records]).station_m,
        np.nan_to_num(yields[one.records]),
    )
    flowing_m = station_m[own > max(EMPTY_SHARE * np.median(own), 0)]
    first_m, last_m = flowing_m.min(initial=np.inf), flowing_m.max(initial=-np.inf)
    return np.asarray((station_m > first_m + ROW_END_M) & (station_m < last_m - ROW_END_M))
