"""What perception reports about one frame."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from vinescan.arrays import Floats, Records

# float32, as in the message, so that a live mapper and a replayed one see the same numbers.
CLUSTER = np.dtype(
    [
        ("box_px", np.float32, 4),  # x1, y1, x2, y2
        ("score", np.float32),
        ("closure_pct", np.float32),  # this and the next two are NaN when not measured
        ("berry_count", np.float32),
        ("berry_diameter_px", np.float32),
    ]
)

CORRUPT = "corrupt"
TOO_DARK = "too_dark"
GLARE = "glare"
HAZE = "haze"


@dataclass(frozen=True, eq=False)
class Observation:
    side: str
    stamp_ns: int
    width_px: int
    height_px: int
    clusters: Records
    scout: str  # the identity of each network, empty if it did not run
    berry_network: str
    unusable_reason: str = ""


def unmeasured_clusters(boxes_px: Floats, scores: Floats) -> Records:
    clusters = np.full(len(boxes_px), np.nan, CLUSTER)
    clusters["box_px"], clusters["score"] = boxes_px, scores
    return clusters
