"""Small pictures of some frames, with their overlays, for the report's map."""

from __future__ import annotations

from vinescan.display.preview import preview_rgb
from vinescan.mapping.inputs import Snapshot
from vinescan.perception.images import encode_jpeg
from vinescan.perception.observation import Observation

FIRST_PERIOD_NS = 4 * 10**8
MAX_SNAPSHOTS = 6000
QUALITY = 50


class SnapshotKeeper:
    """One usable frame in each period, which doubles whenever there are too many."""

    def __init__(self) -> None:
        self._period_ns = FIRST_PERIOD_NS
        self._kept: dict[tuple[str, int], Snapshot] = {}

    def offer(self, jpeg: bytes, seen: Observation) -> None:
        key = seen.side, seen.stamp_ns // self._period_ns
        if not seen.unusable_reason and key not in self._kept:
            self.add(
                Snapshot(seen.side, seen.stamp_ns, encode_jpeg(preview_rgb(jpeg, seen), QUALITY))
            )

    def add(self, snapshot: Snapshot) -> None:
        self._kept.setdefault((snapshot.side, snapshot.stamp_ns // self._period_ns), snapshot)
        if len(self._kept) > MAX_SNAPSHOTS:
            kept, self._kept, self._period_ns = self._kept, {}, 2 * self._period_ns
            for each in kept.values():
                self.add(each)

    @property
    def snapshots(self) -> list[Snapshot]:
        return sorted(self._kept.values())
