"""Runs the scout, and whichever networks stand in for its heads."""

from __future__ import annotations

import functools
from typing import Callable, NamedTuple

import numpy as np

from vinescan.arrays import Records
from vinescan.parallel import ordered_map
from vinescan.perception import models
from vinescan.perception.boxes import areas, shared_areas
from vinescan.perception.images import Picture, resize
from vinescan.perception.network import Network
from vinescan.perception.scout import (
    LONG_SIDE_PX,
    MIN_SCORE,
    Mask,
    Sight,
    padded,
    scout_view,
    view_scale,
)
from vinescan.perception.yolo import YoloDetector

CLASSIFIER_SIDE_PX = 224
CLOSE_UP_ZOOMS = (0.45, 0.22)
CLOSE_UP_SIDE_PX = 0.3 * LONG_SIDE_PX  # in the usual view; larger clusters are found in pieces
MIN_CLOSE_UP_SCORE = 0.45
MIN_PIECE_SHARE, PIECE_SCORE_SHARE = 0.6, 0.75


class Findings(NamedTuple):
    sight: Sight
    clusters: Records  # best first
    mask_of: Callable[[int], Mask]


class Finder:
    def __init__(self, networks: dict[str, Network]) -> None:
        self._networks = networks
        self._yolo = (
            YoloDetector(networks[models.DETECTOR]) if models.DETECTOR in networks else None
        )

    def look(self, picture: Picture, zoom: float = 1) -> Sight:
        view = scout_view(picture, zoom)
        outputs = self._networks[models.SCOUT].run(padded(view))
        if classifier := self._networks.get(models.FILTER):
            outputs.update(classifier.run(resize(view, CLASSIFIER_SIDE_PX, CLASSIFIER_SIDE_PX)))
        if segmenter := self._networks.get(models.CANOPY):
            outputs.update(segmenter.run(padded(view)))
        return Sight(outputs, view, picture)

    def clusters(self, sight: Sight, picture: Picture, min_score: float) -> Records:
        return self._yolo.clusters(picture, min_score) if self._yolo else sight.clusters(min_score)

    def search(self, picture: Picture, min_score: float = MIN_SCORE) -> Findings:
        """As for a frame, and then from further off, for clusters that fill much of a photo."""
        zooms = (1,) if self._yolo else (1, *CLOSE_UP_ZOOMS)
        sight, *far_sights = ordered_map(functools.partial(self.look, picture), zooms)
        clusters = self.clusters(sight, picture, min_score)
        sights = np.full(len(clusters), sight)
        least_side_px = CLOSE_UP_SIDE_PX / view_scale(picture.width_px, picture.height_px)
        for far_sight in far_sights:
            for large in far_sight.clusters(max(min_score, MIN_CLOSE_UP_SCORE)):
                box_px, others_px = large["box_px"], clusters["box_px"]
                if (box_px[2:] - box_px[:2]).max() < least_side_px:
                    continue
                shared_px = shared_areas(box_px[None], others_px)[0]
                is_rival = shared_px > MIN_PIECE_SHARE * np.minimum(areas(others_px), areas(box_px))
                # Clusters side by side look like one from afar, so much surer pieces stand.
                is_piece = areas(others_px) < areas(box_px) / 2
                bar = clusters["score"] * np.where(is_piece, PIECE_SCORE_SHARE, 1)
                if large["score"] > bar[is_rival].max(initial=0):
                    clusters = np.append(clusters[~is_rival], large)
                    sights = np.append(sights[~is_rival], np.full(1, far_sight))
        order = np.argsort(-clusters["score"], kind="stable")
        clusters, sights = clusters[order], sights[order]
        return Findings(sight, clusters, lambda at: sights[at].mask(clusters["box_px"][at]))
