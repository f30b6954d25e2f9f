"""Cluster boxes from the scout network."""

from __future__ import annotations

import cv2
import numpy as np

from vinescan.arrays import Pixels, Records
from vinescan.perception.images import Picture, resize
from vinescan.perception.network import Network
from vinescan.perception.observation import unmeasured_clusters

LONG_SIDE_PX = 640
STRIDE_PX = 8
PAD_TO_PX = 32
MIN_SCORE = 0.3
MAX_OVERLAP = 0.5


def scout_view(picture: Picture) -> Pixels:
    """The picture at the size that the scout works at."""
    scale = LONG_SIDE_PX / max(picture.width_px, picture.height_px)
    width_px, height_px = round(picture.width_px * scale), round(picture.height_px * scale)
    return resize(picture.rgb(min_width_px=width_px), width_px, height_px)


def find_clusters(scout: Network, view: Pixels, picture: Picture, min_score: float) -> Records:
    """Best first, in the pixels of the full-size picture."""
    height_px, width_px = view.shape[:2]
    padding = (0, -height_px % PAD_TO_PX, 0, -width_px % PAD_TO_PX)
    outputs = scout.run(cv2.copyMakeBorder(view, *padding, cv2.BORDER_CONSTANT))
    rows, columns = np.nonzero(outputs["scores"][0] >= min_score)
    scores = outputs["scores"][0, rows, columns]
    centres = (np.column_stack([columns, rows]) + 0.5) * STRIDE_PX
    distances = outputs["distances_px"][:, rows, columns].T
    starts = np.clip(centres - distances[:, :2], 0, [width_px, height_px])
    ends = np.clip(centres + distances[:, 2:], 0, [width_px, height_px])
    in_picture_scores = scores * (ends - starts >= 1).all(axis=1)
    corner_and_size = np.hstack([starts, ends - starts]).tolist()
    kept = np.array(cv2.dnn.NMSBoxes(corner_and_size, in_picture_scores, 0, MAX_OVERLAP), int)
    to_full_size = [picture.width_px / width_px, picture.height_px / height_px] * 2
    return unmeasured_clusters(np.hstack([starts, ends])[kept] * to_full_size, scores[kept])
