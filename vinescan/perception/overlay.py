"""A picture with its analysis drawn on it."""

from __future__ import annotations

import math

import cv2

from vinescan.arrays import Pixels, Records
from vinescan.perception.perceiver import Analysis

BOX_RGB = (255, 200, 0)
MASK_RGB = (255, 80, 220)
CANOPY_RGB = (0, 220, 255)
BERRY_RGB = (255, 255, 255)


def draw_analysis(rgb: Pixels, analysis: Analysis) -> Pixels:
    overlay, findings, line_px = rgb.copy(), analysis.findings, _line_px(rgb)
    canopy = findings.sight.canopy_mask().view("u1")
    edges = cv2.findContours(canopy, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    cv2.drawContours(overlay, edges, -1, CANOPY_RGB, max(1, line_px // 2))
    for index in range(len(findings.clusters)):
        cv2.polylines(overlay, findings.mask_of(index).outlines_px(), True, MASK_RGB, line_px)
    for centre_px in analysis.berry_centres_px.astype(int).tolist():
        cv2.circle(overlay, centre_px, max(1, line_px // 2), BERRY_RGB, cv2.FILLED)
    return draw_clusters(overlay, findings.clusters)


def draw_clusters(rgb: Pixels, clusters: Records) -> Pixels:
    overlay, line_px = rgb.copy(), _line_px(rgb)
    for cluster in clusters:
        x1, y1, x2, y2 = cluster["box_px"].round().astype(int).tolist()
        cv2.rectangle(overlay, (x1, y1), (x2, y2), BOX_RGB, line_px)
        if not math.isnan(cluster["closure_pct"]):
            label, corner = f"{cluster['closure_pct']:.0f}%", (x1, y1 - 3 * line_px)
            font = cv2.FONT_HERSHEY_SIMPLEX
            cv2.putText(overlay, label, corner, font, 0.35 * line_px, BOX_RGB, line_px)
    return overlay


def _line_px(rgb: Pixels) -> int:
    return max(1, max(rgb.shape) // 640)
