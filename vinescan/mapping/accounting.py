"""What became of every frame."""

from __future__ import annotations

import numpy as np

from vinescan.arrays import Records
from vinescan.mapping import frames as reasons
from vinescan.mapping.frames import REASONS
from vinescan.mapping.mapper import Mapper

FATE = np.dtype(
    [
        ("stamp_ns", "i8"),
        ("reason", "u1"),  # an index into REASONS; the rest is set only on used frames
        ("row", "i4"),  # a key of Mapper.rows
        ("window", "i4"),  # an index into that row's division
        ("face", "u1"),
        ("station_m", "f4"),
        ("range_m", "f4"),
        ("area_m2_per_m", "f4"),
        ("clusters_per_m", "f4"),
    ]
)


def frame_fates(mapper: Mapper, side: str) -> Records:
    """One record for each of a camera's frames, as of the last call of `mapper.windows()`."""
    frames = mapper.frames[side].records
    fates = np.zeros(len(frames), FATE)
    fates["stamp_ns"] = stamps_ns = frames["stamp_ns"].copy()
    causes = {reasons.NO_FIX: np.ones(len(frames), bool)}
    if mapper.track is not None:
        poses = mapper.track.poses(stamps_ns)
        in_pass = np.zeros(len(frames), bool)
        for mapped in mapper.passes:
            if mapped.alley or not mapped.source.is_headland:
                first_ns, last_ns = mapped.source.track.stamp_ns[[0, -1]]
                in_pass[slice(*np.searchsorted(stamps_ns, [first_ns, last_ns + 1]))] = True
        causes = {
            reasons.NO_FIX: ~poses.has_fix,
            reasons.STOPPED: ~poses.is_moving,
            reasons.TURNING: ~in_pass,
            reasons.NO_CAMERA_INFO: np.isnan(mapper.focal_lengths_px(side, frames)[:, 0]),
        }
    codes = [REASONS.index(reason) for reason in causes]
    placement = np.select(list(causes.values()), codes, REASONS.index(reasons.OFF_ROW))
    fates["reason"] = np.where(frames["reason"] > 0, frames["reason"], placement)

    for row in mapper.rows.values():
        for sweep in row.sweeps:
            if sweep.side == side:
                windows = row.division.locate(sweep.frames["station_m"])
                used = sweep.frames[windows >= 0]
                at = np.searchsorted(stamps_ns, used["stamp_ns"])
                fates["reason"][at], fates["window"][at] = 0, windows[windows >= 0]
                fates["row"][at], fates["face"][at] = sweep.row, sweep.face
                for name in ("station_m", "range_m", "area_m2_per_m", "clusters_per_m"):
                    fates[name][at] = used[name]
    return fates
