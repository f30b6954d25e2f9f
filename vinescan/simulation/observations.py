"""Observations straight from the truth, for runs too large to render."""

from __future__ import annotations

import numpy as np

from vinescan.perception.berries import MIN_BERRY_PX, could_resolve
from vinescan.perception.observation import TOO_DARK, Observation, unmeasured_clusters
from vinescan.perception.perceiver import CLOSURE_CLUSTERS_PER_FRAME
from vinescan.simulation.camera import true_clusters
from vinescan.simulation.drive import View
from vinescan.simulation.vineyard import Vineyard

SIMULATED_NETWORK = "simulated"
BOX_NOISE_PX = 1.0
CLOSURE_NOISE_PCT = 3.0


def observe(vineyard: Vineyard, view: View) -> Observation:
    """What a detector that misses nothing, and places edges to a pixel, would report."""
    optics, rng = vineyard.scenario.intrinsics, vineyard.scenario.random("observe", view.stamp_ns)
    size_px = optics.width_px, optics.height_px
    boxes_px, closures_pct = true_clusters(vineyard, view, optics)
    boxes_px = np.clip(boxes_px + rng.normal(0, BOX_NOISE_PX, boxes_px.shape), 0, size_px * 2)
    clusters = unmeasured_clusters(boxes_px, np.ones(len(boxes_px)))
    sees_vines = False
    if view.row:
        px_per_m = optics.focal_x_px / view.range_m
        reach_m = optics.width_px / 2 / px_per_m
        sees_vines = -reach_m < view.station_m < vineyard.row_length_m(view.row) + reach_m
        berry_px = vineyard.berry_diameter_m * px_per_m
        if berry_px >= MIN_BERRY_PX:
            eligible = np.flatnonzero(could_resolve(boxes_px, *size_px))
            read = rng.permutation(eligible)[:CLOSURE_CLUSTERS_PER_FRAME]
            readings_pct = rng.normal(closures_pct[read], CLOSURE_NOISE_PCT)
            clusters["closure_pct"][read] = np.minimum(readings_pct, 100)
            clusters["berry_diameter_px"][read] = berry_px
    networks = SIMULATED_NETWORK, SIMULATED_NETWORK
    reason = "" if sees_vines or len(clusters) else TOO_DARK
    return Observation(view.side, view.stamp_ns, *size_px, clusters, *networks, reason)
