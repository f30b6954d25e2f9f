"""A small raw image with its overlay, since RViz cannot show JPEG topics on every ROS release."""

from __future__ import annotations

import cv2
import numpy as np

from vinescan.arrays import Pixels
from vinescan.bags import topics
from vinescan.bags.cdr import Message, stamped
from vinescan.bags.encode import optical_frame
from vinescan.perception.images import JpegPicture, resize
from vinescan.perception.observation import CORRUPT, Observation
from vinescan.perception.overlay import BOX_RGB, draw_clusters

WIDTH_PX = 180


def preview_rgb(jpeg: bytes, seen: Observation) -> Pixels:
    rgb, clusters = np.zeros((WIDTH_PX * 16 // 9, WIDTH_PX, 3), np.uint8), seen.clusters.copy()
    if seen.unusable_reason != CORRUPT:
        scale = WIDTH_PX / seen.width_px
        rgb = resize(JpegPicture(jpeg).rgb(WIDTH_PX), WIDTH_PX, round(seen.height_px * scale))
        clusters["box_px"] *= scale
    return draw_clusters(rgb, clusters)


def preview_message(jpeg: bytes, seen: Observation) -> Message:
    rgb = preview_rgb(jpeg, seen)
    caption = f"{seen.side} {seen.unusable_reason.replace('_', ' ')}"
    cv2.putText(rgb, caption, (6, len(rgb) - 8), cv2.FONT_HERSHEY_SIMPLEX, 0.55, BOX_RGB, 1)
    return stamped(
        topics.PREVIEW[seen.side],
        seen.stamp_ns,
        optical_frame(seen.side),
        height=len(rgb),
        width=WIDTH_PX,
        encoding="rgb8",
        is_bigendian=0,
        step=3 * WIDTH_PX,
        data=rgb.ravel(),
    )
