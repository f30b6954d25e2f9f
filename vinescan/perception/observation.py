"""What perception reports about one frame."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from vinescan.arrays import Floats, Pixels, Records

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

CLOSURE_CLUSTERS_PER_FRAME = 2  # a cluster passes through about four frames
CANOPY_ROWS = 32
FEATURES = 48  # the scout's, pooled over a frame
CLUSTER_NAMES = r"cluster|bunch|^(grapes?|uva)$"  # what others call a cluster in their labels

CORRUPT = "corrupt"
# The frame filter's classes, in the order of its outputs. Blur includes haze.
VERDICTS = KEEP, SHOOT, BLUR, TOO_DARK, GLARE, NO_VINE = (
    "keep",
    "shoot",
    "blur",
    "too_dark",
    "glare",
    "no_vine",
)
# Why a cluster has no closure.
CUT, HIDDEN, BLURRED = "cut_by_frame", "mostly_hidden", "blurred"
SMALL_BERRIES, FEW_BERRIES = "berries_too_small", "too_few_berries"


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
    keep_chance: float = 1.0
    canopy_profile_pct: Pixels = field(default_factory=lambda: np.zeros(CANOPY_ROWS, np.uint8))
    features: Floats = field(default_factory=lambda: np.zeros(FEATURES, np.float32))


def unmeasured_clusters(boxes_px: Floats, scores: Floats) -> Records:
    clusters = np.full(len(boxes_px), np.nan, CLUSTER)
    clusters["box_px"], clusters["score"] = boxes_px, scores
    return clusters
