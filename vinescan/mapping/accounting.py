"""What became of every frame."""

from __future__ import annotations

from collections import defaultdict

import numpy as np
import shapely

from vinescan.arrays import Integers, Points, Records
from vinescan.mapping import frames as reasons
from vinescan.mapping.frames import REASONS
from vinescan.mapping.mapper import Mapper

MARGIN_ROWS = 0.9
FATE = np.dtype(
    [
        ("stamp_ns", "i8"),
        ("reason", "u1"),  # an index into REASONS; the rest is set only on used frames
        ("block", "i2"),  # an index into block_names(), or -1. This is set on every frame
        ("row", "i4"),  # a key of Mapper.rows
        ("window", "i4"),  # an index into that row's division
        ("face", "u1"),
        ("station_m", "f4"),
        ("range_m", "f4"),
        ("area_m2_per_m", "f4"),
        ("clusters_per_m", "f4"),
    ]
)


def block_names(mapper: Mapper) -> list[str]:
    return list(dict.fromkeys([*(row.block for row in mapper.layout.rows), *mapper.outlines]))


def _blocks_at(mapper: Mapper, points: Points) -> Integers:
    """A block reaches to the middle of the alleys beside it, and a little further."""
    found, names = np.full(len(points), -1), block_names(mapper)
    rows = defaultdict(list)
    for row in mapper.layout.rows:
        rows[row.block].append(row)
    for is_margin in (True, False):
        for index, name in enumerate(names):
            lines = shapely.GeometryCollection([row.line.rough_shape for row in rows[name]])
            area = mapper.outlines.get(name) or lines.convex_hull
            area = area.buffer(
                is_margin * MARGIN_ROWS * (rows[name][0].spacing_m if rows[name] else 0)
            )
            west, south, east, north = area.bounds
            x, y = points.real, points.imag
            near = np.flatnonzero((x >= west) & (x <= east) & (y >= south) & (y <= north))
            found[near[shapely.contains_xy(area, x[near], y[near])]] = index
    return found


def frame_fates(mapper: Mapper, side: str) -> Records:
    """One record for each of a camera's frames, as of the last call of `mapper.windows()`."""
    frames = mapper.frames[side].records
    fates = np.zeros(len(frames), FATE)
    fates["block"] = -1
    fates["stamp_ns"] = stamps_ns = frames["stamp_ns"].copy()
    causes = {reasons.NO_FIX: np.ones(len(frames), bool)}
    if mapper.track is not None:
        poses = mapper.track.poses(stamps_ns)
        in_pass = np.zeros(len(frames), bool)
        for mapped in mapper.passes:
            if mapped.alley or not mapped.source.is_headland:
                first_ns, last_ns = mapped.source.track.stamp_ns[[0, -1]]
                in_pass[slice(*np.searchsorted(stamps_ns, [first_ns, last_ns + 1]))] = True
        fates["block"] = _blocks_at(mapper, poses.antenna)
        causes = {
            reasons.NO_FIX: ~poses.has_fix,
            reasons.STOPPED: ~poses.is_moving,
            reasons.TURNING: ~in_pass,
            reasons.NO_CAMERA_INFO: np.isnan(mapper.focal_lengths_px(side, frames)[:, 0]),
        }
    codes = [REASONS.index(reason) for reason in causes]
    placement = np.select(list(causes.values()), codes, REASONS.index(reasons.OFF_ROW))
    fates["reason"] = np.where(frames["reason"] > 0, frames["reason"], placement)
    if mapper.outlines:
        is_outside = (fates["block"] < 0) & ~causes[reasons.NO_FIX] & (frames["width_px"] > 0)
        fates["reason"][is_outside] = REASONS.index(reasons.OUTSIDE_BLOCKS)
    blocks = block_names(mapper)

    for row in mapper.rows.values():
        for sweep in row.sweeps:
            if sweep.side == side:
                windows = row.division.locate(sweep.frames["station_m"])
                used = sweep.frames[windows >= 0]
                at = np.searchsorted(stamps_ns, used["stamp_ns"])
                fates["reason"][at], fates["window"][at] = 0, windows[windows >= 0]
                fates["row"][at], fates["face"][at] = sweep.row, sweep.face
                fates["block"][at] = blocks.index(row.row.block)
                for name in ("station_m", "range_m", "area_m2_per_m", "clusters_per_m"):
                    fates[name][at] = used[name]
    return fates
