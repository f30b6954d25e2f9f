"""The closure paper's method, as a yardstick: points, SAM, the IQR filter, then closure."""

from __future__ import annotations

import threading

import cv2
import numpy as np

from vinescan.arrays import Flags, Floats, Pixels
from vinescan.perception import models
from vinescan.perception.berries import (
    Reading,
    box_faults,
    closure_pct,
    pick_peaks,
    read_cluster,
    within_log_iqr,
)
from vinescan.perception.crops import LARGE_PX, Crop
from vinescan.perception.finder import Findings
from vinescan.perception.images import Picture, resize
from vinescan.perception.models import CLUSTERS_SIDE_PX
from vinescan.perception.observation import FEW_BERRIES, unmeasured_clusters
from vinescan.perception.perceiver import Analysis, Perceiver, distinct_berries_px
from vinescan.perception.scout import MIN_SCORE, Mask
from vinescan.training.sam import Sam, mask_in

MIN_REGION_PX = 512


class GrapeSam:
    """Points and outlines come from the paper's networks where given, and else from Vinescan's."""

    def __init__(self, perceiver: Perceiver, sam_name: str) -> None:
        self._perceiver, self._sam = perceiver, Sam(sam_name)
        self._networks = perceiver.networks
        self._one_at_a_time = threading.Lock()  # SAM takes every core, and gigabytes

    def analyze(self, picture: Picture, min_score: float = MIN_SCORE) -> Analysis:
        with self._one_at_a_time:
            findings, rgb = self._perceiver.finder.search(picture, min_score), picture.rgb()
            outlines: list[Flags] = []
            if models.CLUSTERS in self._networks:
                findings, outlines = self._mask2former(findings, rgb, min_score)
            clusters = findings.clusters
            readings = self.read_clusters(rgb, clusters["box_px"], outlines)
        reasons = box_faults(clusters["box_px"], picture.width_px, picture.height_px).tolist()
        for index, reading in enumerate(readings):
            clusters["berry_count"][index] = len(reading.own_points_px)
            reasons[index] = reasons[index] or FEW_BERRIES * (not reading.berry.any())
            if not reasons[index]:
                clusters["closure_pct"][index] = closure_pct(reading.outline, reading.berry)
        return Analysis(findings, reasons, dict(enumerate(readings)), distinct_berries_px(readings))

    def read_clusters(self, rgb: Pixels, boxes_px: Floats, outlines: list[Flags]) -> list[Reading]:
        """SAM sees, once, the part of the picture that holds the clusters."""
        readings = [self._prompts(rgb, box_px) for box_px in boxes_px]
        for index, outline in enumerate(outlines):
            cut = readings[index].crop.cut(outline * np.uint8(255)) > 127
            readings[index] = readings[index]._replace(outline=cut)
        counts = [len(reading.own_points_px) for reading in readings]
        if not sum(counts):
            return [reading._replace(berry=0 * reading.berry) for reading in readings]
        left, top = np.maximum(boxes_px[:, :2].min(axis=0) - 16, 0).astype(int)
        right, bottom = np.maximum(
            boxes_px[:, 2:].max(axis=0) + 16, np.add([left, top], MIN_REGION_PX)
        ).astype(int)
        region = rgb[top:bottom, left:right]
        points_px = np.vstack([r.crop.to_image(r.own_points_px) for r in readings]) - [left, top]
        areas_px = np.repeat([np.pi / 4 * reading.diameter_px**2 for reading in readings], counts)
        logits = iter(self._sam.berry_logits(region, points_px, areas_px))
        for index, (reading, count) in enumerate(zip(readings, counts)):
            crop = reading.crop
            to_region = np.column_stack(
                [np.diag(1 / crop.scale), [crop.left_px - left, crop.top_px - top]]
            )
            window = max(region.shape[:2]), to_region, crop.size_px
            masks = np.array([mask_in(next(logits), *window) for _ in range(count)], bool)
            masks = masks.reshape(count, *reading.outline.shape)
            berry = masks[within_log_iqr(masks.sum(axis=(1, 2)))].any(axis=0) & reading.outline
            readings[index] = reading._replace(berry=berry)
        return readings

    def _prompts(self, rgb: Pixels, box_px: Floats) -> Reading:
        reading = read_cluster(self._perceiver.berry_network, rgb, box_px)
        if network := self._networks.get(models.POINTS):
            heat = network.run(Crop.around(box_px, LARGE_PX).cut(rgb))["centres"][0]
            return reading._replace(points_px=pick_peaks(cv2.resize(heat, reading.crop.size_px)))
        return reading

    def _mask2former(
        self, findings: Findings, rgb: Pixels, min_score: float
    ) -> tuple[Findings, list[Flags]]:
        side_px = max(rgb.shape[:2])
        square = np.pad(rgb, ((0, side_px - len(rgb)), (0, side_px - rgb.shape[1]), (0, 0)))
        outputs = self._networks[models.CLUSTERS].run(
            resize(square, CLUSTERS_SIDE_PX, CLUSTERS_SIDE_PX)
        )
        scores, outlines = [], []
        for query in np.argsort(-outputs["cluster_scores"]):
            if outputs["cluster_scores"][query] >= min_score:
                outline = mask_in(
                    outputs["cluster_masks"][query], side_px, np.eye(2, 3), rgb.shape[1::-1]
                )
                if outline.any():
                    scores.append(outputs["cluster_scores"][query])
                    outlines.append(outline)
        bounds_px = np.reshape([cv2.boundingRect(o.view(np.uint8)) for o in outlines], (-1, 2, 2))
        clusters = unmeasured_clusters(bounds_px.cumsum(axis=1).reshape(-1, 4), np.array(scores))
        return Findings(findings.sight, clusters, lambda at: Mask(0, 0, outlines[at])), outlines
