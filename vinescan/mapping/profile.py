"""What the frames show of one row, face by face, in cells of about half a metre."""

from __future__ import annotations

import numpy as np

from vinescan.arrays import Floats, Integers, Records
from vinescan.mapping.frames import Sweep
from vinescan.mapping.rows import Row

CELL_M = 0.5
MIN_CELLS_PER_WINDOW = 10
NORMAL_QUINTILES = np.array([-1.36, -0.56, 0, 0.56, 1.36])  # their middles, at unit variance


class Profile:
    """Repeated passes are averaged within a cell, so a stretch seen twice does not count twice."""

    def __init__(self, row: Row, window_edges_m: Floats, sweeps: list[Sweep]) -> None:
        self.row, self.sweeps = row, sweeps
        cells = max(MIN_CELLS_PER_WINDOW, round(np.median(np.diff(window_edges_m)) / CELL_M))
        starts_m = np.linspace(window_edges_m[:-1], window_edges_m[1:], cells, False, axis=1)
        self.edges_m = np.append(starts_m, window_edges_m[-1])
        self.middles_m = (self.edges_m[:-1] + self.edges_m[1:]) / 2
        names = list(_averaged(sweeps[0].frames[:0]))
        totals = np.zeros((1 + len(names), 2, len(self.middles_m)))
        self.seen_m = np.zeros(totals.shape[1:])  # by face and cell, as is each of `faces`
        for sweep in sweeps:
            integrals = _integrate(sweep.frames, self.edges_m)
            totals[:, sweep.face] += integrals
            self.seen_m[sweep.face] = np.maximum(self.seen_m[sweep.face], integrals[0])
        self.faces = dict(zip(names, totals[1:] / np.maximum(totals[0], 1e-9)))
        self.either_m = self.seen_m.max(axis=0)

    @classmethod
    def of(cls, row: Row, window_edges_m: Floats, sweeps: list[Sweep]) -> Profile | None:
        """From the frames that lie in a window; None if there are none."""
        if not len(window_edges_m):
            return None

        def inside(frames: Records) -> Records:
            station_m = frames["station_m"]
            return np.asarray(
                frames[(station_m >= window_edges_m[0]) & (station_m < window_edges_m[-1])]
            )

        kept = [sweep._replace(frames=inside(sweep.frames)) for sweep in sweeps]
        kept = [sweep for sweep in kept if len(sweep.frames)]
        return cls(row, window_edges_m, kept) if kept else None

    def cells(self, name: str) -> Floats:
        """An unseen face is not a face without fruit, so cells average those that were seen."""
        total = (self.faces[name] * self.seen_m).sum(axis=0)
        return np.asarray(total / np.maximum(self.seen_m.sum(axis=0), 1e-9))

    def mean(self, cells: Floats, start_m: Floats, end_m: Floats, blur_m: float = 0) -> Floats:
        """Over what was seen of each stretch, whose place may be uncertain by `blur_m`."""
        shifts_m = blur_m * NORMAL_QUINTILES[:, None] if blur_m else np.zeros((1, 1))
        total, seen_m = (
            self.total(values, start_m + shifts_m, end_m + shifts_m).sum(axis=0)
            for values in (cells * self.either_m, self.either_m)
        )
        return np.asarray(total / np.maximum(seen_m, 1e-9))

    def total(self, cells: Floats, start_m: Floats, end_m: Floats) -> Floats:
        running = np.cumsum(np.append(0, cells))
        return np.asarray(np.subtract(*np.interp([end_m, start_m], self.edges_m, running)))

    def seen(self, start_m: Floats, end_m: Floats) -> tuple[Floats, Integers]:
        """The length of each stretch that was in a frame, and from how many sides."""
        either_m = self.total(self.either_m, start_m, end_m)
        by_face_m = np.array([self.total(seen_m, start_m, end_m) for seen_m in self.seen_m])
        return either_m, (by_face_m >= either_m / 2).sum(axis=0).clip(min=1)


def _averaged(frames: Records) -> dict[str, Floats]:
    plain = ("area_m2_per_m", "clusters_per_m", "box_share", "bunches", "sought", "refound")
    return {
        **{name: frames[name] for name in plain},
        "canopy_pct": np.nan_to_num(frames["canopy_pct"]),
        "has_canopy": np.isfinite(frames["canopy_pct"]),
        "fruit_zone_cover_pct": np.nan_to_num(frames["fruit_zone_cover_pct"]),
        "has_fruit_zone_cover": np.isfinite(frames["fruit_zone_cover_pct"]),
    }


def _integrate(frames: Records, cell_edges_m: Floats) -> Floats:
    """A frame stands for the row that is in its view and nearer to it than to any other frame."""
    frames = frames[np.argsort(frames["station_m"], kind="stable")]
    station_m, reach_m = frames["station_m"], frames["view_m"] / 2
    halfway_m = (station_m[1:] + station_m[:-1]) / 2
    starts_m = np.maximum(station_m - reach_m, np.append(-np.inf, halfway_m))
    ends_m = np.minimum(station_m + reach_m, np.append(halfway_m, np.inf))
    bounds_m = np.column_stack([starts_m, ends_m]).ravel()
    integrals = []
    for values in (1, *_averaged(frames).values()):
        running = np.cumsum(np.append(0, values * (ends_m - starts_m))).repeat(2)[1:-1]
        integrals.append(np.diff(np.interp(cell_edges_m, bounds_m, running)))
    return np.maximum(integrals, 0)
