"""The track, built in pieces so that a new fix costs the same at dawn as at dusk."""

from __future__ import annotations

import bisect

import numpy as np

from vinescan.arrays import Floats, Records
from vinescan.geodesy import LocalPlane
from vinescan.mapping.table import StampedTable
from vinescan.mapping.track import Track, build_track

PIECE_M = 150.0  # as the crow flies; far more than a turn or any smoothing reaches
SEARCH_FIXES = 600


class GrowingTrack:
    """Pieces are cut by the fixes alone, so the order in which those came changes nothing."""

    def __init__(self, plane: LocalPlane) -> None:
        self.plane = plane
        self._starts = [0]
        self._columns: list[Floats] = []

    def update(
        self, positions: Records, velocities: StampedTable, changed_ns: float
    ) -> tuple[Track, int]:
        """The track, valid until the next call, and the first stamp at which it may differ."""
        stamps_ns = positions["stamp_ns"]
        changed = bisect.bisect_left(stamps_ns, changed_ns - 10**9) if self._columns else 0
        del self._starts[max(bisect.bisect_left(self._starts, changed), 1) :]
        first_piece = max(len(self._starts) - 2, 0)  # it had the changed one for its context
        while (start := self._next_start(positions)) is not None:
            self._starts.append(start)
        edges = [*self._starts, len(positions), len(positions)]
        for piece in range(first_piece, len(self._starts)):
            before, start, end, after = edges[max(piece - 1, 0)], *edges[piece : piece + 3]
            first_ns, last_ns = stamps_ns[[before, after - 1]].tolist()
            sent = velocities.between(first_ns - 10**9, last_ns + 10**9)
            track = build_track(positions[before:after], sent, self.plane)
            if start:  # an axis has no front, so take the one that continues the last piece's
                gap_rad = self._track(start).axis_rad[-1] - track.axis_rad[start - before - 1]
                half_turns = round(gap_rad / np.pi)
                track.axis_rad[:] += half_turns * np.pi
                track.speed_m_s[:] *= (-1) ** half_turns
            self._store(start, track.part(slice(start - before, end - before)))
        return self._track(len(positions)), int(stamps_ns[edges[first_piece]])

    def _next_start(self, positions: Records) -> int | None:
        here = positions[self._starts[-1]]
        origin = self.plane.point_m(here["longitude"], here["latitude"])
        for first in range(self._starts[-1], len(positions), SEARCH_FIXES):
            part = positions[first : first + SEARCH_FIXES]
            is_far = (
                np.abs(self.plane.to_metres(part["longitude"], part["latitude"]) - origin) > PIECE_M
            )
            if is_far.any():
                return first + int(is_far.argmax())
        return None

    def _store(self, start: int, piece: Track) -> None:
        end = start + len(piece.stamp_ns)
        if not self._columns or end > len(self._columns[0]):
            self._columns = [np.resize(column, 2 * end) for column in self._columns or piece]
        for column, values in zip(self._columns, piece):
            column[start:end] = values

    def _track(self, count: int) -> Track:
        return Track(*(column[:count] for column in self._columns))
