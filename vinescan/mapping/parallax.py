"""The range to the fruit, from how far clusters move between frames at a known speed."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from vinescan.arrays import Flags, Floats, Integers, Records
from vinescan.mapping.passes import Pass

TRACKED_BOXES = 10
EDGE_PX = 4
PLAUSIBLE_RANGE = (0.6, 1.6)  # times the range that the rows' geometry gives
MAX_MISFIT = 0.5  # summed over a box's top, bottom and width, as a share of its size
DEPTH_SHARE = 0.2  # clusters hang at different depths, so their shifts differ by this much
MIN_REFOUND = 2
MIN_STEP_M = 0.02
SMOOTHING_M = 0.8
MIN_BASELINE_M = 0.5


class Parallax(NamedTuple):
    range_m: Floats
    sought: Integers
    refound: Integers


def is_whole(left_px: Floats, right_px: Floats, width_px: Floats) -> Flags:
    return np.asarray((left_px > EDGE_PX) & (right_px < width_px - EDGE_PX))


def measure_parallax(
    frames: Records,
    focal_px: Floats,
    geometric_m: Floats,
    one_pass: Pass,
    outward: int,
    camera_out_m: float,
) -> Parallax:
    """For one camera's frames in time order. `geometric_m` serves where clusters do not match.

    `outward` is +1 for the left camera, which is `camera_out_m` further out than the antenna.
    """
    track, stamps_ns = one_pass.track, frames["stamp_ns"]
    time_s, frame_s = ((ns - track.stamp_ns[0]) / 1e9 for ns in (track.stamp_ns, stamps_ns))
    speed_m_s = np.interp((frame_s[1:] + frame_s[:-1]) / 2, time_s, track.speed_m_s)
    # Turning towards the row shortens the camera's path, and swings its view backwards.
    turn_rad = outward * np.diff(np.interp(frame_s, time_s, track.axis_rad))
    step_m = one_pass.forward_sign() * speed_m_s * np.diff(frame_s) - camera_out_m * turn_rad
    boxes = frames["tracked_px"] / focal_px[:, None, None].astype(np.float32)
    shift_rad, sought, refound = _match(boxes, -outward, step_m / geometric_m[1:], turn_rad)
    is_good = (refound >= np.maximum(MIN_REFOUND, sought / 3)) & (np.abs(step_m) >= MIN_STEP_M)

    travelled_m = np.cumsum(np.append(0, np.abs(step_m)))

    def nearby(values: Floats) -> Floats:
        running = np.cumsum(np.append(0, np.where(is_good, values * np.sign(step_m), 0)))
        ahead, behind = (
            np.interp(travelled_m + reach_m, travelled_m, running)
            for reach_m in (SMOOTHING_M, -SMOOTHING_M)
        )
        return np.asarray(ahead - behind)

    baseline_m, angle_rad = nearby(step_m), nearby(shift_rad + turn_rad)
    range_m = np.where(
        baseline_m >= MIN_BASELINE_M, baseline_m / np.maximum(angle_rad, 1e-9), geometric_m
    )
    return Parallax(range_m, np.append(sought, 0), np.append(refound, 0))


def _match(
    boxes: Floats, backward: int, expected_rad: Floats, turn_rad: Floats
) -> tuple[Floats, Integers, Integers]:
    """For each frame and the next: the mean shift, and the clusters sought and found again."""
    x1, y1, x2, y2 = np.moveaxis(boxes, -1, 0)
    middle, width, is_box = backward * (x1 + x2) / 2, x2 - x1, x2 > x1

    def change(values: Floats) -> Floats:
        return np.asarray(values[1:, None, :] - values[:-1, :, None])

    shifts, size = change(middle), np.maximum(np.sqrt(width * (y2 - y1)), 1e-6)[:-1, :, None]
    misfit = (np.abs(change(y1)) + np.abs(change(y2)) + np.abs(change(width))) / size
    limits_rad = np.sort(expected_rad[:, None] / PLAUSIBLE_RANGE) - turn_rad[:, None]
    least_rad, most_rad = limits_rad.T[..., None, None]
    is_candidate = is_box[1:, None, :] & is_box[:-1, :, None]
    misfit[~(is_candidate & (shifts > least_rad) & (shifts < most_rad))] = np.inf
    best = misfit.argmin(axis=2)[..., None]
    own_rad = np.take_along_axis(shifts, best, 2)[..., 0]
    is_found = misfit.min(axis=2) < MAX_MISFIT
    usual_rad = _median(own_rad, is_found)[:, None]
    is_found &= np.abs(own_rad - usual_rad) <= DEPTH_SHARE * np.abs(usual_rad)
    refound = is_found.sum(axis=1)
    mean_rad = (own_rad * is_found).sum(axis=1) / np.maximum(refound, 1)
    due = middle[:-1] + np.where(refound, mean_rad, expected_rad - turn_rad)[:, None]
    first = np.where(is_box, middle, np.inf).min(axis=1, keepdims=True)[1:]
    last = np.where(is_box, middle, -np.inf).max(axis=1, keepdims=True)[1:]
    is_sought = is_found | (is_box[:-1] & (due >= first) & (due <= last))
    return mean_rad, is_sought.sum(axis=1), refound


def _median(values: Floats, counts_in: Flags) -> Floats:
    """Of each row; np.nanmedian is many times slower, and warns of empty rows."""
    ordered = np.sort(np.where(counts_in, values, np.inf), axis=1)
    middle = ordered[np.arange(len(values)), counts_in.sum(axis=1) // 2]
    return np.where(np.isfinite(middle), middle, 0)
