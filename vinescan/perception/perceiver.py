"""The whole of perception for one picture."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np

from vinescan.arrays import Floats, Pixels, Records
from vinescan.engines import Backend, choose_backend
from vinescan.perception import observation
from vinescan.perception.berries import could_resolve, measure_berries
from vinescan.perception.images import DecodedPicture, JpegPicture, Picture, UnreadableImageError
from vinescan.perception.network import MODELS_FOLDER, Network
from vinescan.perception.observation import CLUSTER, Observation
from vinescan.perception.scout import MIN_SCORE, find_clusters, scout_view

CLOSURE_CLUSTERS_PER_FRAME = 2  # a cluster passes through about four frames
KIT_FRAME_SHAPE = (1280, 720)
LIT_LEVEL, MIN_LIT_SHARE = 30, 0.005
MIN_HAZE_LEVEL, MAX_HAZE_CONTRAST = 35, 100  # clear frames have black in them and span 120 or more
SATURATED_LEVEL, MAX_SATURATED_SHARE = 245, 0.6


class Frame(NamedTuple):
    side: str
    stamp_ns: int
    jpeg: bytes


class Analysis(NamedTuple):
    unusable_reason: str
    clusters: Records
    berry_centres_px: Floats


class Perceiver:
    """Keeps no state between pictures, so threads may share one."""

    def __init__(self, backend: Backend = Backend.AUTO, models: Path = MODELS_FOLDER) -> None:
        self.backend = choose_backend(backend)
        self.scout = Network(models / "scout.onnx", self.backend)
        self.berry_network = Network(models / "berry.onnx", self.backend)

    def warm_up(self) -> None:
        """Open the engines for the kit's frames now, so that the first frames do not wait."""
        blank = DecodedPicture(np.zeros((*KIT_FRAME_SHAPE, 3), np.uint8))
        find_clusters(self.scout, scout_view(blank), blank, MIN_SCORE)
        measure_berries(self.berry_network, blank.rgb(), np.array([0, 0, 100, 100]))

    def analyze(self, picture: Picture, min_score: float = MIN_SCORE) -> Analysis:
        """Measure every cluster, even in an unusable picture."""
        view = scout_view(picture)
        clusters = find_clusters(self.scout, view, picture, min_score)
        return Analysis(_exposure_fault(view), clusters, self._add_closure(picture, clusters))

    def observe(self, frame: Frame) -> Observation:
        """Survey one frame in bounded time. A bad frame gives an observation that says so."""
        try:
            picture = JpegPicture(frame.jpeg)
            view = scout_view(picture)
            size_px, reason = (picture.width_px, picture.height_px), _exposure_fault(view)
            clusters = np.empty(0, CLUSTER)
            if not reason:
                clusters = find_clusters(self.scout, view, picture, MIN_SCORE)
                self._add_closure(picture, clusters, CLOSURE_CLUSTERS_PER_FRAME)
        except UnreadableImageError:
            size_px, reason, clusters = (0, 0), observation.CORRUPT, np.empty(0, CLUSTER)
        networks = (self.scout.identity, self.berry_network.identity)
        return Observation(frame.side, frame.stamp_ns, *size_px, clusters, *networks, reason)

    def _add_closure(self, picture: Picture, clusters: Records, most: int | None = None) -> Floats:
        """Fill in the best clusters' berry fields, and return the berries' centres."""
        eligible = could_resolve(clusters["box_px"], picture.width_px, picture.height_px)
        centres_px = [np.empty((0, 2))]
        if eligible.any():
            rgb = picture.rgb()
            for index in np.flatnonzero(eligible)[:most]:
                cluster = clusters[index]
                if berries := measure_berries(self.berry_network, rgb, cluster["box_px"]):
                    cluster["closure_pct"] = berries.closure_pct
                    cluster["berry_count"] = len(berries.centres_px)
                    cluster["berry_diameter_px"] = berries.diameter_px
                    centres_px.append(berries.centres_px)
        return np.concatenate(centres_px)


def _exposure_fault(view: Pixels) -> str:
    """A black, white or fogged frame shows nothing, which is not the same as no fruit."""
    green = view[::4, ::4, 1]
    if np.count_nonzero(green > LIT_LEVEL) < MIN_LIT_SHARE * green.size:
        return observation.TOO_DARK
    if np.count_nonzero(green > SATURATED_LEVEL) > MAX_SATURATED_SHARE * green.size:
        return observation.GLARE
    if green.min() > MIN_HAZE_LEVEL and np.ptp(np.percentile(green, [1, 99])) < MAX_HAZE_CONTRAST:
        return observation.HAZE
    return ""
