"""The stretches of alley that were driven while an alert held."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from vinescan.arrays import Points
from vinescan.health import Alert
from vinescan.mapping.mapper import MappedPass, Mapper

MIN_STRETCH_M = 2.0


class Stretch(NamedTuple):
    alert: Alert
    points: Points
    length_m: float


def redrive_stretches(mapper: Mapper) -> list[Stretch]:
    track, stretches = mapper.track, []
    for _, alert in sorted(mapper.alerts.items()):
        if track is None or not alert.needs_redrive:
            continue
        # From the fix before to the fix after, which spans a loss of fix.
        first, last = np.searchsorted(track.stamp_ns, [alert.start_ns, alert.stamp_ns])
        span = slice(max(first - 1, 0), last + 1)
        points, stamps_ns = track.antenna[span], track.stamp_ns[span]
        if any(
            _missed_vines(mapper, mapped, alert, *stamps_ns[[0, -1]]) for mapped in mapper.passes
        ):
            length_m = float(np.abs(np.diff(points[track.is_moving[span]])).sum())
            if length_m >= MIN_STRETCH_M:
                stretches.append(Stretch(alert, points, length_m))
    return stretches


def _missed_vines(
    mapper: Mapper, mapped: MappedPass, alert: Alert, first_ns: int, last_ns: int
) -> bool:
    """Darkness beside the outermost alley is no loss: there is no row there."""
    stamps_ns = mapped.source.track.stamp_ns
    if not mapped.alley or stamps_ns[0] > last_ns or stamps_ns[-1] < first_ns:
        return False
    return not (alert.side and mapper.layout.are_given) or bool(mapped.alley.faced_rows[alert.side])
