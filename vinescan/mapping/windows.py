"""All the sweeps of one row, joined into windows."""

from __future__ import annotations

import math
from typing import Iterable, NamedTuple

import numpy as np

from vinescan.arrays import Floats, Integers
from vinescan.geodesy import LocalPlane
from vinescan.mapping.canopy import find_gaps
from vinescan.mapping.closure import window_closures
from vinescan.mapping.frames import Sweep
from vinescan.mapping.inputs import PublishedWindow
from vinescan.mapping.profile import Profile
from vinescan.mapping.rows import Row
from vinescan.mapping.weight.weigher import Weigher
from vinescan.settings import Settings

REPORTED = ("area_m2_per_m", "clusters_per_m", "canopy_pct", "has_canopy")
MIN_FRUIT_FRAMES = 3  # fewer could be false detections beside a row that is not there


class Window(NamedTuple):
    """A stretch of one row. None marks what was not measured."""

    window_id: str
    block: str
    row: str
    longitude: float
    latitude: float
    length_m: float
    sides: int
    frames: int
    fruit_area_m2_per_m: float | None
    clusters_per_m: float | None
    yield_t_ha: float | None
    yield_low_t_ha: float | None
    yield_high_t_ha: float | None
    closure_pct: float | None
    canopy_pct: float | None
    gaps: int | None
    gap_length_m: float | None
    closure_se_pct: float | None
    closure_clusters: int
    berries_per_cluster: float | None
    berry_diameter_mm: float | None
    seen_length_m: float
    row_spacing_m: float
    start_m: float
    start_longitude: float
    start_latitude: float
    end_longitude: float
    end_latitude: float
    weight_at: str
    simulated: bool
    stamp_ns: int


def withdrawal(window: Window | PublishedWindow) -> Window:
    """A window without frames or values, which takes back the one of the same id."""
    fields = dict.fromkeys(Window._fields)
    fields.update({name: getattr(window, name) for name in PublishedWindow._fields})
    fields.update(sides=0, frames=0, closure_clusters=0, weight_at="", simulated=False)
    return Window._make(fields.values())


def window_ends(windows: list[Window]) -> Floats:
    """Rows of longitude, latitude: the start and then the end of each window."""
    ends = [(w.start_longitude, w.start_latitude, w.end_longitude, w.end_latitude) for w in windows]
    return np.reshape(ends, (-1, 2))


def by_block(windows: Iterable[Window]) -> dict[str, list[Window]]:
    blocks: dict[str, list[Window]] = {}
    for window in windows:
        blocks.setdefault(window.block, []).append(window)
    return blocks


def mean_along_rows(windows: Iterable[Window], field: str) -> float | None:
    """By length, over the windows in which it was measured."""
    pairs = [(getattr(w, field), w.length_m) for w in windows if getattr(w, field) is not None]
    return sum(v * m for v, m in pairs) / sum(m for _, m in pairs) if pairs else None


class Division(NamedTuple):
    """Where a row's windows begin and end."""

    edges_m: Floats
    ids: list[str]

    def locate(self, station_m: Floats) -> Integers:
        """The window of each station, or -1."""
        index = np.searchsorted(self.edges_m, station_m, "right") - 1
        return np.where(index < len(self.ids), index, -1)


def window_edges_m(start_m: float, end_m: float, length_m: float) -> Floats:
    """Multiples of the length. An end piece under half as long joins its neighbour."""
    inner = np.arange(math.ceil(start_m / length_m + 0.5), math.floor(end_m / length_m - 0.5) + 1)
    return np.concatenate([[start_m], inner * length_m, [end_m]])


def divide_row(row: Row, sweeps: list[Sweep], length_m: float) -> Division:
    start_m, end_m, origin_m, direction = row.line.start_m, row.line.end_m, 0.0, 1
    if row.number is not None:  # laid from the track, so it runs from its first fruit to its last
        spans_m = np.concatenate([sweep.frames["fruit_span_m"] for sweep in sweeps])
        if np.isfinite(spans_m[:, 0]).sum() < MIN_FRUIT_FRAMES:
            return Division(np.empty(0), [])
        start_m, end_m = float(np.nanmin(spans_m)), float(np.nanmax(spans_m))
        # Windows count from where the first pass met fruit, which no later pass can move.
        first = next(sweep for sweep in sweeps if np.isfinite(sweep.frames["fruit_span_m"]).any())
        direction = 1 if (first.side == "left") == bool(first.face) else -1
        origin_m = direction * float(np.nanmin(direction * first.frames["fruit_span_m"]))
    edges_m = window_edges_m(start_m - origin_m, end_m - origin_m, length_m)
    numbers = np.floor(direction * (edges_m[:-1] + edges_m[1:]) / 2 / length_m).astype(int) + 1
    return Division(edges_m + origin_m, [f"{row.block}:{row.name}:w{number}" for number in numbers])


def measure_windows(
    profile: Profile, division: Division, settings: Settings, plane: LocalPlane, weigher: Weigher
) -> list[Window]:
    row, edges_m = profile.row, division.edges_m
    kept = [(sweep.face, sweep.frames) for sweep in profile.sweeps]
    frames = np.concatenate([frames for _, frames in kept])
    index, count = division.locate(frames["station_m"]), len(division.ids)
    frame_counts = np.bincount(index, minlength=count)
    closures = window_closures(kept, division.locate, count)
    stamps_ns = np.zeros(count, np.int64)
    np.maximum.at(stamps_ns, index, frames["stamp_ns"])
    ends = plane.to_degrees(row.line.at(edges_m)).tolist()
    middles = plane.to_degrees(row.line.at((edges_m[:-1] + edges_m[1:]) / 2)).tolist()
    gaps = find_gaps(edges_m, [frames for _, frames in kept], settings.kit.canopy.min_gap_m)
    stretches = edges_m[:-1], edges_m[1:]
    means = {name: profile.mean(profile.cells(name), *stretches).tolist() for name in REPORTED}
    seen_length_m, sides = profile.seen(*stretches)
    yields = weigher.weigh(profile, edges_m, plane)

    windows = []
    for at in np.flatnonzero(frame_counts).tolist():
        mean = {name: values[at] for name, values in means.items()}
        has_canopy = mean["has_canopy"] >= 0.5
        windows.append(
            Window(
                window_id=division.ids[at],
                block=row.block,
                row=row.name,
                longitude=middles[at][0],
                latitude=middles[at][1],
                length_m=float(edges_m[at + 1] - edges_m[at]),
                sides=int(sides[at]),
                frames=int(frame_counts[at]),
                fruit_area_m2_per_m=2 * mean["area_m2_per_m"],
                clusters_per_m=2 * mean["clusters_per_m"],
                **yields[at]._asdict(),
                **closures[at]._asdict(),
                canopy_pct=mean["canopy_pct"] / mean["has_canopy"] if has_canopy else None,
                gaps=int(gaps.counts[at]) if has_canopy else None,
                gap_length_m=float(gaps.lengths_m[at]) if has_canopy else None,
                seen_length_m=float(seen_length_m[at]),
                row_spacing_m=row.spacing_m,
                start_m=float(edges_m[at]),
                start_longitude=ends[at][0],
                start_latitude=ends[at][1],
                end_longitude=ends[at + 1][0],
                end_latitude=ends[at + 1][1],
                simulated=settings.simulated,
                stamp_ns=int(stamps_ns[at]),
            )
        )
    return [_rounded(window) for window in windows]


def _rounded(window: Window) -> Window:
    """NumPy's last bit varies with where an array lies in memory; live and replay must agree."""
    return Window._make(round(value, 9) if isinstance(value, float) else value for value in window)
