"""Where things on a row's face fall in a frame."""

from __future__ import annotations

import math

import numpy as np

from vinescan.arrays import Floats
from vinescan.optics import Intrinsics
from vinescan.simulation.drive import View
from vinescan.simulation.scenario import CAMERA_HEIGHT_M
from vinescan.simulation.vineyard import Vineyard

MIN_SHARE_IN_FRAME = 0.3


def face_to_frame(view: View, optics: Intrinsics) -> Floats:
    """The homography from (station, height) in metres to pixels."""
    cosine, sine = math.cos(view.skew_rad), math.sin(view.skew_rad)
    rightward = 1 if view.face else -1  # stations grow to the right when seen from the right
    camera = np.array(
        [
            [rightward * cosine, 0, -rightward * (view.station_m * cosine + view.range_m * sine)],
            [0, -1, CAMERA_HEIGHT_M],
            [sine, 0, view.range_m * cosine - view.station_m * sine],
        ]
    )
    lens = np.array(
        [
            [optics.focal_x_px, 0, optics.centre_x_px],
            [0, optics.focal_y_px, optics.centre_y_px],
            [0, 0, 1],
        ]
    )
    homography: Floats = lens @ camera
    return homography


def true_clusters(vineyard: Vineyard, view: View, optics: Intrinsics) -> tuple[Floats, Floats]:
    """The pixel box of the visible part of each cluster in a frame, and its closure."""
    if not view.row:
        return np.empty((0, 4)), np.empty(0)
    face = vineyard.face(view.row, view.face)
    near = np.abs(face.visible_boxes_m[:, 0] - view.station_m) < view.range_m
    corners_m = face.visible_boxes_m[near].reshape(-1, 2, 2)
    homography = face_to_frame(view, optics)
    projected = corners_m @ homography[:, :2].T + homography[:, 2]
    whole = np.sort(projected[..., :2] / projected[..., 2:] + 0.5, axis=1)
    boxes = np.clip(whole, 0, [optics.width_px, optics.height_px])
    area, whole_area = ((box[:, 1] - box[:, 0]).prod(axis=1) for box in (boxes, whole))
    in_frame = area >= MIN_SHARE_IN_FRAME * whole_area
    return boxes[in_frame].reshape(-1, 4), face.visible_closure_pct[near][in_frame]
