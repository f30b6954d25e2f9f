"""The whole of perception for one picture."""

from __future__ import annotations

from pathlib import Path
from typing import Iterable, Iterator, NamedTuple

import numpy as np

from vinescan.arrays import Floats, Records
from vinescan.engines import Backend, choose_backend
from vinescan.parallel import ordered_map
from vinescan.perception import models
from vinescan.perception.berries import (
    Reading,
    box_faults,
    chosen_for_closure,
    closure_pct,
    is_plainly_smeared,
    read_cluster,
)
from vinescan.perception.crops import LARGE_PX, SMALL_PX
from vinescan.perception.finder import Finder, Findings
from vinescan.perception.images import DecodedPicture, JpegPicture, Picture, UnreadableImageError
from vinescan.perception.network import Network
from vinescan.perception.observation import BLURRED, CLUSTER, CORRUPT, SMALL_BERRIES, Observation
from vinescan.perception.scout import MIN_SCORE

KIT_FRAME_SHAPE = (1280, 720)
FRAMES_AHEAD = 8  # for each worker, so that none idles while the caller waits for its disk


class Frame(NamedTuple):
    side: str
    stamp_ns: int
    jpeg: bytes


class Analysis(NamedTuple):
    findings: Findings
    withheld_reasons: list[str]  # for each cluster; empty where it has a closure
    readings: dict[int, Reading]  # of the clusters whose berries could be counted
    berry_centres_px: Floats


class Perceiver:
    """Keeps no state between pictures, so threads may share one."""

    def __init__(
        self, backend: Backend = Backend.AUTO, stand_ins: Iterable[Path | str] = ()
    ) -> None:
        self.backend, self.models = choose_backend(backend), models.Models(stand_ins)
        self.networks = {
            job: Network(file, self.backend) for job, file in self.models.files.items()
        }
        self.finder, self.berry_network = Finder(self.networks), self.networks[models.BERRY]

    def warm_up(self) -> None:
        """Open the engines for the kit's frames now, so that the first frames do not wait."""
        blank = DecodedPicture(np.zeros((*KIT_FRAME_SHAPE, 3), np.uint8))
        self.finder.clusters(self.finder.look(blank), blank, MIN_SCORE)
        for width_px, height_px in (SMALL_PX, LARGE_PX):
            self.berry_network.run(np.zeros((height_px, width_px, 3), np.uint8))

    def analyze(self, picture: Picture, min_score: float = MIN_SCORE) -> Analysis:
        """Measure every cluster, even in an unusable picture."""
        findings = self.finder.search(picture, min_score)
        clusters, rgb, readings = findings.clusters, picture.rgb(), {}
        reasons = box_faults(clusters["box_px"], picture.width_px, picture.height_px).tolist()
        for index, box_px in enumerate(clusters["box_px"]):
            reading = read_cluster(self.berry_network, rgb, box_px)
            reasons[index] = reasons[index] or reading.withheld_reason
            if reading.withheld_reason not in (BLURRED, SMALL_BERRIES):
                readings[index] = reading
                record_berries(clusters[index : index + 1], reading, not reasons[index])
        return Analysis(findings, reasons, readings, distinct_berries_px(readings.values()))

    def observe(self, frame: Frame) -> Observation:
        """Survey one frame in bounded time. A bad frame gives an observation that says so."""
        networks = self.models.scout_identity, self.models.berry_identity
        clusters = np.empty(0, CLUSTER)
        try:
            picture = JpegPicture(frame.jpeg)
            sight = self.finder.look(picture)
            if not sight.unusable_reason:
                clusters = self.finder.clusters(sight, picture, MIN_SCORE)
                self._add_closure(picture, clusters)
        except UnreadableImageError:
            return Observation(frame.side, frame.stamp_ns, 0, 0, clusters[:0], *networks, CORRUPT)
        return Observation(
            frame.side,
            frame.stamp_ns,
            picture.width_px,
            picture.height_px,
            clusters,
            *networks,
            sight.unusable_reason,
            sight.keep_chance,
            sight.canopy_profile_pct(),
            sight.features,
        )

    def observe_all(self, frames: Iterable[Frame]) -> Iterator[Observation]:
        return ordered_map(self.observe, frames, FRAMES_AHEAD)

    def _add_closure(self, picture: Picture, clusters: Records) -> None:
        boxes_px = clusters["box_px"]
        for index in chosen_for_closure(boxes_px, picture.width_px, picture.height_px):
            if not is_plainly_smeared(picture.rgb(), boxes_px[index]):
                reading = read_cluster(self.berry_network, picture.rgb(), boxes_px[index])
                if not reading.withheld_reason:
                    record_berries(clusters[index : index + 1], reading, has_closure=True)


def record_berries(cluster: Records, reading: Reading, has_closure: bool) -> None:
    cluster["berry_count"] = len(reading.own_points_px)
    cluster["berry_diameter_px"] = reading.diameter_px
    cluster["closure_pct"] = closure_pct(reading.outline, reading.berry) if has_closure else np.nan


def distinct_berries_px(readings: Iterable[Reading]) -> Floats:
    """Neighbouring clusters' crops overlap, and each may claim the same berry."""
    centres_px = np.empty((0, 2))
    for reading in readings:
        new_px = reading.crop.to_image(reading.own_points_px)
        distances_px = np.linalg.norm(new_px[:, None] - centres_px, axis=-1)
        is_new = distances_px.min(axis=1, initial=np.inf) > reading.diameter_px / 2
        centres_px = np.vstack([centres_px, new_px[is_new]])
    return centres_px
