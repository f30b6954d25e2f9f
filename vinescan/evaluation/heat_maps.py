"""Where in the frame the detector finds fruit, and where the pair network looks."""

from __future__ import annotations

from collections import Counter

import numpy as np

from vinescan.arrays import Floats
from vinescan.calibration.stretches import Weighed
from vinescan.mapping.weight.networks import NetworkEstimator
from vinescan.mapping.weight.tokens import FrameKey, RowFrames
from vinescan.survey.stored import Survey

ROWS, COLUMNS = 96, 54
MAX_SALIENCY_POINTS = 300


def detection_maps(survey: Survey, parts: dict[str, Weighed]) -> dict[str, Floats]:
    """For each part, the share of frames with a box at each pixel: left face, then right.

    Every yield point counts the same, however many frames are nearest to it.
    """
    weights = {name: _frame_weights(survey, weighed) for name, weighed in parts.items()}
    totals = {name: np.zeros((2, ROWS, COLUMNS)) for name in parts}
    for seen in survey.observations():
        for name, by_face in weights.items():
            for face, frames in enumerate(by_face):
                if weight := frames.pop((seen.side, seen.stamp_ns), 0):
                    canvas = np.zeros((ROWS, COLUMNS))
                    scale = np.tile([COLUMNS / seen.width_px, ROWS / seen.height_px], 2)
                    for x1, y1, x2, y2 in np.rint(seen.clusters["box_px"] * scale).astype(int):
                        canvas[y1:y2, x1:x2] = 1
                    totals[name][face] += weight * canvas
    return {
        name: np.hstack(list(faces)) / len(parts[name].stretches) for name, faces in totals.items()
    }


def saliency_map(survey: Survey, pair: NetworkEstimator, weighed: Weighed) -> Floats:
    """Grad-CAM, averaged over each point's pairs and then over an even sample of the points."""
    stretches = weighed.stretches[:: -(-len(weighed.stretches) // MAX_SALIENCY_POINTS)]
    station_m = (stretches["start_m"] + stretches["end_m"]) / 2
    maps = [
        outputs["saliency"]
        for at in np.unique(stretches["row"]).tolist()
        for _, outputs in pair.run(survey.profiles[at], station_m[stretches["row"] == at])
    ]
    return np.asarray(np.mean(maps, axis=0))


def _frame_weights(survey: Survey, weighed: Weighed) -> list[Counter[FrameKey]]:
    weights: list[Counter[FrameKey]] = [Counter(), Counter()]
    for at in np.unique(weighed.stretches["row"]).tolist():
        row, own = RowFrames(survey.profiles[at]), weighed.stretches[weighed.stretches["row"] == at]
        for face, by_frame in enumerate(weights):
            frames = np.flatnonzero(row.faces == face)
            spans = np.searchsorted(row.frames["station_m"][frames], [own["start_m"], own["end_m"]])
            for first, last in spans.T.tolist():
                by_frame.update({row.keys[k]: 1 / (last - first) for k in frames[first:last]})
    return weights
