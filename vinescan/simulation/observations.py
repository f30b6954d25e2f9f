"""Observations straight from the truth, for runs too large to render."""

from __future__ import annotations

import numpy as np

from vinescan.arrays import Floats
from vinescan.perception.berries import MIN_BERRY_PX, chosen_for_closure
from vinescan.perception.observation import CANOPY_ROWS, NO_VINE, Observation, unmeasured_clusters
from vinescan.simulation.camera import true_clusters
from vinescan.simulation.drive import View
from vinescan.simulation.scenario import CAMERA_HEIGHT_M
from vinescan.simulation.vineyard import (
    COVER_CELL_M,
    FOLIAGE_LAYERS,
    FRUIT_ZONE_M,
    MARGIN_M,
    TOP_M,
    Vineyard,
)

SIMULATED_NETWORK = "simulated"
BOX_NOISE_PX = 1.0
CLOSURE_NOISE_PCT = 3.0
COVER_NOISE_SHARE = 0.08
INNER_COVER, FOLIAGE_COVER = 0.5, 0.8  # behind the fruit, and above it


def observe(vineyard: Vineyard, view: View) -> Observation:
    """What a detector that misses nothing, and places edges to a pixel, would report."""
    optics, rng = vineyard.scenario.intrinsics, vineyard.scenario.random("observe", view.stamp_ns)
    size_px = optics.width_px, optics.height_px
    boxes_px, closures_pct = true_clusters(vineyard, view, optics)
    boxes_px = np.clip(boxes_px + rng.normal(0, BOX_NOISE_PX, boxes_px.shape), 0, size_px * 2)
    clusters = unmeasured_clusters(boxes_px, np.ones(len(boxes_px)))
    sees_vines, profile_pct = False, np.zeros(CANOPY_ROWS, np.uint8)
    if view.row:
        px_per_m = optics.focal_x_px / view.range_m
        reach_m = optics.width_px / 2 / px_per_m
        station_m = view.station_m + np.linspace(-reach_m, reach_m, 30)
        has_vine = (station_m > 0) & (station_m < vineyard.row_length_m(view.row))
        has_vine &= ~vineyard.is_missing(view.row, station_m)
        sees_vines = bool(has_vine.any())
        from_top = (np.arange(CANOPY_ROWS) + 0.5) / CANOPY_ROWS
        height_m = CAMERA_HEIGHT_M + (0.5 - from_top) * optics.height_px / px_per_m
        cover = _leaf_cover(vineyard, view, station_m[10:20], height_m, has_vine[10:20].mean())
        profile_pct[:] = np.clip(100 * cover * rng.normal(1, COVER_NOISE_SHARE), 0, 100)
        berry_px = vineyard.berry_diameter_m * px_per_m
        if berry_px >= MIN_BERRY_PX:
            read = chosen_for_closure(boxes_px, *size_px)
            readings_pct = rng.normal(closures_pct[read], CLOSURE_NOISE_PCT)
            clusters["closure_pct"][read] = np.minimum(readings_pct, 100)
            clusters["berry_diameter_px"][read] = berry_px
    networks = SIMULATED_NETWORK, SIMULATED_NETWORK
    reason = "" if sees_vines or len(clusters) else NO_VINE
    verdict = reason, float(not reason)
    return Observation(
        view.side, view.stamp_ns, *size_px, clusters, *networks, *verdict, profile_pct
    )


def _leaf_cover(
    vineyard: Vineyard, view: View, station_m: Floats, height_m: Floats, vine_share: float
) -> Floats:
    """The leaves in front of the fruit as they are, and those behind it at their mean."""
    cells = vineyard.face(view.row, view.face).cover
    columns = ((station_m + MARGIN_M) / COVER_CELL_M).astype(int)
    cell = ((FRUIT_ZONE_M[1] - height_m) / COVER_CELL_M).astype(int)
    in_front, fruit = cells.take(columns, 1, mode="clip").mean(axis=1).take(cell, 0, mode="clip").T
    in_zone = (height_m > FRUIT_ZONE_M[0]) & (height_m < FRUIT_ZONE_M[1])
    lowest_m = [FOLIAGE_LAYERS["inner"][1], FOLIAGE_LAYERS["outer"][1], TOP_M]
    behind = np.take([0, INNER_COVER, FOLIAGE_COVER, 0], np.searchsorted(lowest_m, height_m))
    behind = behind * vine_share
    return np.asarray(behind + in_zone * (in_front - (in_front + fruit) * behind))
