"""Which windows to publish while the drive goes on."""

from __future__ import annotations

import math

import numpy as np

from vinescan.mapping.inputs import PublishedWindow
from vinescan.mapping.mapper import MappedRow, Mapper
from vinescan.mapping.windows import Window, withdrawal

STILL_SEEING_NS = 10**9
NOTABLE_CHANGE = 0.02
NOTABLE_MOVE_DEG = 3e-6  # about 0.3 m


class WindowFeed:
    def __init__(self, mapper: Mapper) -> None:
        self._mapper = mapper
        self._published: dict[str, Window] = {}
        self._told: dict[int, MappedRow] = {}  # a row is a new object whenever it is measured again
        self._held_back: set[int] = set()
        self._has_inherited = False
        self.windows: list[Window] = []  # as of the last call of `news`

    def inherit(self, window: PublishedWindow) -> None:
        """Answer for a window that a mapper sent before it died: repeat it or withdraw it."""
        self._published.setdefault(window.window_id, withdrawal(window))
        self._has_inherited = True

    def news(self, settle: bool = False) -> list[Window]:
        """Windows that are new, changed or withdrawn since the last call.

        A window waits until the vehicle has left it. Every fix nudges the rows of the pass in
        progress, so their windows are repeated only for a notable change until the pass ends.
        `settle` holds nothing back.
        """
        self.windows = self._mapper.windows()
        rows = self._mapper.rows
        stale = {at: row for at, row in self._told.items() if rows.get(at) is not row}
        fresh = {at: rows[at] for at in sorted(rows) if rows[at] is not self._told.get(at)}
        for at in self._held_back & rows.keys():
            fresh[at] = rows[at]
        current = {w.window_id: w for row in fresh.values() for w in row.windows}
        doubtful = [w.window_id for row in stale.values() for w in row.windows]
        if self._has_inherited:
            current = {window.window_id: window for window in self.windows}
            doubtful = list(self._published)
        self._told, self._has_inherited = dict(rows), False
        in_view, unsettled = (set(), set()) if settle else self._in_progress()
        self._held_back = {s.row for s in self._mapper.passes[-1].sweeps} if unsettled else set()
        gone = [name for name in doubtful if name in self._published and name not in current]
        news = [withdrawal(self._published.pop(window_id)) for window_id in gone]
        for window_id, window in current.items():
            before = self._published.get(window_id)
            if window == before or window_id in in_view:
                continue
            if before is None or window_id not in unsettled or _differs_notably(before, window):
                self._published[window_id] = window
                news.append(window)
        return news

    def _in_progress(self) -> tuple[set[str], set[str]]:
        in_view: set[str] = set()
        unsettled: set[str] = set()
        passes = self._mapper.passes
        if not self._mapper.is_in_a_pass():
            return in_view, unsettled
        for sweep in passes[-1].sweeps:
            division, last = self._mapper.rows[sweep.row].division, sweep.frames[-1]
            unsettled.update(division.ids)
            if passes[-1].source.track.stamp_ns[-1] - last["stamp_ns"] < STILL_SEEING_NS:
                view_m = last["station_m"] + last["view_m"] * np.array([-0.5, 0, 0.5])
                in_view.update(division.ids[at] for at in division.locate(view_m) if at >= 0)
        return in_view, unsettled


def _differs_notably(before: Window, after: Window) -> bool:
    if not before.frames:
        return True
    moved_deg = math.hypot(after.longitude - before.longitude, after.latitude - before.latitude)
    values = (
        (before.fruit_area_m2_per_m, after.fruit_area_m2_per_m),
        (before.yield_t_ha, after.yield_t_ha),
        (before.closure_pct, after.closure_pct),
        (before.canopy_pct, after.canopy_pct),
        (before.gaps, after.gaps),
        (before.sides, after.sides),
    )
    return moved_deg > NOTABLE_MOVE_DEG or any(
        not math.isclose(old or 0, new or 0, rel_tol=NOTABLE_CHANGE) for old, new in values
    )
