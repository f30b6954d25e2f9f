"""A picture with its analysis drawn on it."""

from __future__ import annotations

import math

import cv2

from vinescan.arrays import Pixels
from vinescan.perception.perceiver import Analysis

BOX_RGB = (255, 200, 0)
BERRY_RGB = (255, 255, 255)


def draw_overlay(rgb: Pixels, analysis: Analysis) -> Pixels:
    overlay = rgb.copy()
    line_px = max(1, max(rgb.shape) // 640)
    for centre_px in analysis.berry_centres_px.astype(int).tolist():
        cv2.circle(overlay, centre_px, max(1, line_px // 2), BERRY_RGB, cv2.FILLED)
    for cluster in analysis.clusters:
        x1, y1, x2, y2 = cluster["box_px"].round().astype(int).tolist()
        cv2.rectangle(overlay, (x1, y1), (x2, y2), BOX_RGB, line_px)
        if not math.isnan(cluster["closure_pct"]):
            label, corner = f"{cluster['closure_pct']:.0f}%", (x1, y1 - 3 * line_px)
            font = cv2.FONT_HERSHEY_SIMPLEX
            cv2.putText(overlay, label, corner, font, 0.35 * line_px, BOX_RGB, line_px)
    return overlay
