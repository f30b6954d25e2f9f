"""A frame boiled down to a few numbers, and then placed on a row in metres."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import numpy as np

from vinescan.arrays import Floats, Integers, Records
from vinescan.mapping.alleys import OUTWARD, Alley
from vinescan.mapping.canopy import band_cover_pct, fruit_zone_cover_pct, shows_a_gap
from vinescan.mapping.closure import DIAMETER, PLACE
from vinescan.mapping.parallax import TRACKED_BOXES, is_whole, measure_parallax
from vinescan.mapping.passes import Pass
from vinescan.mapping.rows import Row
from vinescan.perception.observation import (
    CANOPY_ROWS,
    CLOSURE_CLUSTERS_PER_FRAME,
    CLUSTER,
    CORRUPT,
    NO_VINE,
    TOO_DARK,
    VERDICTS,
    Observation,
)
from vinescan.settings import Kit

USED, UNUSABLE, NO_FIX, STOPPED = "", "unusable", "no_fix", "stopped"
TURNING, NO_CAMERA_INFO, OFF_ROW = "turning", "no_camera_info", "off_row"
OUTSIDE_BLOCKS = "outside_blocks"
REASONS = (
    USED,
    CORRUPT,
    *VERDICTS[1:],
    UNUSABLE,
    NO_FIX,
    STOPPED,
    TURNING,
    NO_CAMERA_INFO,
    OFF_ROW,
    OUTSIDE_BLOCKS,
)
MIN_RANGE_M = 0.2
MIN_FRUIT_SHARE = 0.2

FRAME = np.dtype(
    [
        ("stamp_ns", "i8"),
        ("reason", "u1"),  # an index into REASONS
        ("width_px", "u2"),
        ("height_px", "u2"),
        ("area_px2", "f4"),
        ("clusters", "f4"),
        ("box_share", "f4"),  # this and the next as the yield paper has them, without any fade
        ("bunches", "u2"),
        ("tracked_px", "u2", (TRACKED_BOXES, 4)),  # the whole boxes nearest the middle, then zeros
        ("readings", "f4", (CLOSURE_CLUSTERS_PER_FRAME, 4)),  # NaN where there are fewer
        ("fruit_span_px", "f4", 2),  # from the middle of the frame; NaN without fruit
        ("fruit_from_top", "f4"),  # as a share of the frame's height; NaN likewise
        ("canopy_profile_pct", "u1", CANOPY_ROWS),
    ]
)
PLACED = np.dtype(
    [
        ("stamp_ns", "i8"),
        ("station_m", "f8"),
        ("range_m", "f4"),
        ("view_m", "f4"),  # the length of row in the frame
        ("area_m2_per_m", "f4"),
        ("clusters_per_m", "f4"),
        ("readings", "f4", (CLOSURE_CLUSTERS_PER_FRAME, 4)),
        ("fruit_span_m", "f4", 2),
        ("canopy_pct", "f4"),  # NaN where the band is out of view
        ("fruit_zone_cover_pct", "f4"),  # likewise
        ("box_share", "f4"),
        ("bunches", "u2"),
        ("sought", "u1"),  # clusters that should be in the next frame too
        ("refound", "u1"),
    ]
)


class Sweep(NamedTuple):
    """One camera's frames of one face of one row, in one pass."""

    side: str
    row: int
    face: int  # 0 is the row's left, looking towards higher stations
    frames: Records


def summarise(observations: Sequence[Observation]) -> Records:
    """FRAME records.

    Clusters count in full in mid-frame and fade out towards the sides, where they are cut off and
    dimly lit. The fade is a Hann window, so the weights of a cluster's three or four sightings add
    up to the same total wherever the frames happen to fall.
    """
    frames = np.zeros(len(observations), FRAME)
    for name in ("stamp_ns", "width_px", "height_px", "canopy_profile_pct"):
        frames[name] = [getattr(seen, name) for seen in observations]
    codes = {reason: code for code, reason in enumerate(REASONS)}
    frames["reason"] = [codes.get(seen.unusable_reason, codes[UNUSABLE]) for seen in observations]
    frames["bunches"] = counts = np.array([len(seen.clusters) for seen in observations])
    clusters = np.frombuffer(b"".join(seen.clusters.tobytes() for seen in observations), CLUSTER)
    owners = np.repeat(np.arange(len(frames)), counts)
    x1, y1, x2, y2 = clusters["box_px"].astype(float).T
    width_px, height_px = (
        frames[n][owners].clip(1).astype(float) for n in ("width_px", "height_px")
    )
    weights, areas_px2 = 1 - np.cos(np.pi * (x1 + x2) / width_px), (x2 - x1) * (y2 - y1)

    def totals(values: Floats) -> Floats:
        return np.bincount(owners, values, len(frames))

    frames["area_px2"], frames["clusters"] = totals(weights * areas_px2), totals(weights)
    frames["box_share"] = totals(areas_px2 / width_px / height_px)
    frames["fruit_from_top"] = totals((y1 + y2) / 2 / height_px) / np.where(counts, counts, np.nan)
    frames["fruit_span_px"] = frames["readings"] = np.nan
    firsts = (np.cumsum(counts) - counts)[counts > 0]
    for end, (extreme, x) in enumerate(((np.minimum, x1), (np.maximum, x2))):
        frames["fruit_span_px"][counts > 0, end] = extreme.reduceat(x - width_px / 2, firsts)
    off_centre_px = (x1 + x2 - width_px) / 2
    at, places = _first_of_each(
        np.flatnonzero(np.isfinite(clusters["closure_pct"])), owners, CLOSURE_CLUSTERS_PER_FRAME
    )
    measures = [clusters[name][at] for name in ("closure_pct", "berry_count", "berry_diameter_px")]
    frames["readings"][owners[at], places] = np.column_stack([off_centre_px[at], *measures])
    central = np.lexsort((np.abs(off_centre_px), owners))
    at, places = _first_of_each(central[is_whole(x1, x2, width_px)[central]], owners, TRACKED_BOXES)
    frames["tracked_px"][owners[at], places] = clusters["box_px"][at].round()
    return frames


def _first_of_each(ordered: Integers, owners: Integers, count: int) -> tuple[Integers, Integers]:
    """Of clusters in order of frame, each frame's first few, and their places within it."""
    places = np.arange(len(ordered)) - np.searchsorted(owners[ordered], owners[ordered])
    return ordered[places < count], places[places < count]


def mostly_fruit(frames: Records) -> bool:
    """Whether a camera faced vines, rather than the odd false detection."""
    return bool(np.count_nonzero(frames["clusters"]) > MIN_FRUIT_SHARE * len(frames))


def place_frames(
    side: str,
    frames: Records,
    focal_px: Floats,
    one_pass: Pass,
    alley: Alley,
    rows: tuple[Row, ...],
    kit: Kit,
) -> list[Sweep]:
    """`focal_px` holds each frame's focal lengths across and down, NaN where unknown."""
    poses = one_pass.track.poses(frames["stamp_ns"])
    heading, mount, outward = one_pass.forward_sign() * poses.axis, kit.camera(side), OUTWARD[side]
    lever = complex(mount.forward_m - kit.antenna.forward_m, mount.left_m - kit.antenna.left_m)
    cameras = poses.antenna + heading * lever
    is_kept = frames["reason"] == 0
    is_empty = np.isin(frames["reason"], [REASONS.index(NO_VINE), REASONS.index(TOO_DARK)])
    is_usable = is_kept | shows_a_gap(is_kept, is_empty, frames["canopy_profile_pct"])
    is_waiting = is_usable & poses.has_fix & poses.is_moving & (focal_px[:, 0] > 0)
    sweeps = []
    for row_index in alley.faced_rows[side]:
        row, chosen = rows[row_index], np.flatnonzero(is_waiting)
        seen = row.line.project(cameras[chosen])
        bearing = heading[chosen] * seen.tangent.conj()  # of the vehicle, against the row
        direction = 1 if bearing.real[row.line.contains(seen.station_m)].sum() > 0 else -1
        rtk_range_m = outward * (-direction * seen.left_m - alley.line_error_m)
        is_exact = np.interp(seen.station_m, row.line.stations_m, row.is_exact) == 1
        range_m = np.where(
            poses.is_rtk[chosen] & is_exact,
            rtk_range_m - kit.fruit_zone_half_width_m,
            kit.range_m(side, alley.width_m),
        )
        station_m = seen.station_m - outward * range_m * bearing.imag
        # A laid row ends where the antenna did, and the camera may be ahead of it or behind.
        reach_m = 0 if row.number is None else abs(lever.real) + 0.5
        on_row = row.line.contains(station_m, reach_m) & (range_m >= MIN_RANGE_M)
        on_row &= direction * bearing.real > np.cos(np.radians(30))
        chosen = chosen[on_row]
        if len(chosen):
            is_waiting[chosen] = False
            own, own_focal_px = frames[chosen], focal_px[chosen]
            motion = one_pass, outward, outward * lever.imag
            parallax = measure_parallax(own, own_focal_px[:, 0], range_m[on_row], *motion)
            where = station_m[on_row], parallax.range_m, outward * direction
            placed = _in_metres(own, own_focal_px, *where)
            placed["sought"], placed["refound"] = parallax.sought, parallax.refound
            optics = own_focal_px[:, 1], parallax.range_m, mount
            placed["canopy_pct"] = band_cover_pct(own, *optics, kit.canopy)
            placed["fruit_zone_cover_pct"] = fruit_zone_cover_pct(own, *optics)
            sweeps.append(Sweep(side, row_index, int(outward * direction > 0), placed))
    return sweeps


def _in_metres(
    frames: Records, focal_px: Floats, station_m: Floats, range_m: Floats, rightward: int
) -> Records:
    """`rightward` is +1 if stations grow towards the right of the frame."""
    across_m_per_px, down_m_per_px = range_m / focal_px.T
    placed = np.empty(len(frames), PLACED)
    for name in ("stamp_ns", "readings", "box_share", "bunches"):
        placed[name] = frames[name]
    placed["readings"][..., PLACE] *= rightward * across_m_per_px[:, None]
    placed["readings"][..., DIAMETER] *= across_m_per_px[:, None]
    view_m = frames["width_px"] * across_m_per_px
    placed["station_m"], placed["range_m"], placed["view_m"] = station_m, range_m, view_m
    placed["area_m2_per_m"] = frames["area_px2"] * across_m_per_px * down_m_per_px / view_m
    placed["clusters_per_m"] = frames["clusters"] / view_m
    span_m = rightward * frames["fruit_span_px"] * across_m_per_px[:, None]
    placed["fruit_span_m"] = station_m[:, None] + span_m
    return placed
