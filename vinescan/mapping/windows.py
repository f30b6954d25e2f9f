"""All the sweeps of one row, joined into windows."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from vinescan.arrays import Floats, Integers, Records
from vinescan.geodesy import LocalPlane
from vinescan.mapping.canopy import find_gaps
from vinescan.mapping.closure import window_closures
from vinescan.mapping.frames import Sweep
from vinescan.mapping.inputs import PublishedWindow
from vinescan.mapping.rows import Row
from vinescan.settings import Settings

CELLS_PER_WINDOW = 10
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
    row: Row, division: Division, sweeps: list[Sweep], settings: Settings, plane: LocalPlane
) -> list[Window]:
    edges_m = division.edges_m
    kept = [(s.face, s.frames[division.locate(s.frames["station_m"]) >= 0]) for s in sweeps]
    kept = [(face, frames) for face, frames in kept if len(frames)]
    if not kept:
        return []
    seen_m, means = _cell_means(edges_m, kept)
    # A face unseen is not a face without fruit: each cell averages the faces that were seen.
    either_m = seen_m.max(axis=0)
    cell_means = (means * seen_m).sum(axis=1) / np.maximum(seen_m.sum(axis=0), 1e-9)
    seen_length_m = either_m.sum(axis=-1)
    window_means = (cell_means * either_m).sum(axis=-1) / np.maximum(seen_length_m, 1e-9)
    sides = (seen_m.sum(axis=-1) >= seen_length_m / 2).sum(axis=0).clip(min=1)

    frames = np.concatenate([frames for _, frames in kept])
    index, count = division.locate(frames["station_m"]), len(division.ids)
    frame_counts = np.bincount(index, minlength=count)
    closures = window_closures(kept, division.locate, count)
    stamps_ns = np.zeros(count, np.int64)
    np.maximum.at(stamps_ns, index, frames["stamp_ns"])
    ends = plane.to_degrees(row.line.at(edges_m)).tolist()
    middles = plane.to_degrees(row.line.at((edges_m[:-1] + edges_m[1:]) / 2)).tolist()

    gaps = find_gaps(edges_m, [frames for _, frames in kept], settings.kit.canopy.min_gap_m)

    windows, calibration, names = [], settings.calibration, list(_summed(frames[:0]))
    for at in np.flatnonzero(frame_counts).tolist():
        mean = dict(zip(names, window_means[:, at].tolist()))
        area_per_face, has_canopy = mean["area_m2_per_m"], mean["has_canopy"] >= 0.5
        yield_t_ha = low_t_ha = high_t_ha = None
        if calibration:
            yield_t_ha = calibration.yield_t_ha(2 * area_per_face, row.spacing_m)
            if calibration.range_pct:
                margin_t_ha = yield_t_ha * calibration.range_pct / 100
                low_t_ha, high_t_ha = yield_t_ha - margin_t_ha, yield_t_ha + margin_t_ha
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
                fruit_area_m2_per_m=2 * area_per_face,
                clusters_per_m=2 * mean["clusters_per_m"],
                yield_t_ha=yield_t_ha,
                yield_low_t_ha=low_t_ha,
                yield_high_t_ha=high_t_ha,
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
                weight_at=calibration.weight_at if calibration else "",
                simulated=settings.simulated,
                stamp_ns=int(stamps_ns[at]),
            )
        )
    return [_rounded(window) for window in windows]


def _rounded(window: Window) -> Window:
    """NumPy's last bit varies with where an array lies in memory; live and replay must agree."""
    return Window._make(round(value, 9) if isinstance(value, float) else value for value in window)


def _summed(frames: Records) -> dict[str, Floats]:
    """What is averaged along the row."""
    return {
        "area_m2_per_m": frames["area_m2_per_m"],
        "clusters_per_m": frames["clusters_per_m"],
        "canopy_pct": np.nan_to_num(frames["canopy_pct"]),
        "has_canopy": np.isfinite(frames["canopy_pct"]),
    }


def _cell_means(edges_m: Floats, sweeps: list[tuple[int, Records]]) -> tuple[Floats, Floats]:
    """The length seen by face, window and cell, and the mean of each summed value likewise.

    Repeated passes are averaged within a cell, so a stretch seen twice does not count twice.
    """
    cell_edges_m = np.linspace(edges_m[:-1], edges_m[1:], CELLS_PER_WINDOW + 1, axis=1)
    totals = np.zeros((1 + len(_summed(sweeps[0][1][:0])), 2, len(edges_m) - 1, CELLS_PER_WINDOW))
    longest_m = np.zeros(totals.shape[1:])
    for face, frames in sweeps:
        integrals = _integrate(frames, cell_edges_m)
        totals[:, face] += integrals
        longest_m[face] = np.maximum(longest_m[face], integrals[0])
    return longest_m, totals[1:] / np.maximum(totals[0], 1e-9)


def _integrate(frames: Records, cell_edges_m: Floats) -> Floats:
    """A frame stands for the row that is in its view and nearer to it than to any other frame."""
    frames = frames[np.argsort(frames["station_m"], kind="stable")]
    station_m, reach_m = frames["station_m"], frames["view_m"] / 2
    halfway_m = (station_m[1:] + station_m[:-1]) / 2
    starts_m = np.maximum(station_m - reach_m, np.append(-np.inf, halfway_m))
    ends_m = np.minimum(station_m + reach_m, np.append(halfway_m, np.inf))
    bounds_m = np.column_stack([starts_m, ends_m]).ravel()
    integrals = []
    for values in (1, *_summed(frames).values()):
        running = np.cumsum(np.append(0, values * (ends_m - starts_m))).repeat(2)[1:-1]
        integrals.append(np.diff(np.interp(cell_edges_m, bounds_m, running)))
    return np.maximum(integrals, 0)
