"""A user's YOLOv5 or YOLO11 export, standing in for the scout's boxes."""

from __future__ import annotations

import re

import numpy as np

from vinescan.arrays import Floats, Records
from vinescan.engines import read_signature
from vinescan.errors import VinescanError
from vinescan.perception.boxes import MIN_VOTER_SCORE, elect
from vinescan.perception.images import Picture, resize
from vinescan.perception.network import Network
from vinescan.perception.observation import CLUSTER_NAMES

USUAL_SIDE_PX = 640
PADDING_LEVEL = 114
MASK_COEFFICIENTS = 32


class YoloDetector:
    def __init__(self, network: Network) -> None:
        self._network, signature = network, read_signature(network.model)
        self._name = network.model.name
        batch, channels, *sides_px = signature.input_shape
        if (
            batch not in (1, None)
            or channels != 3
            or len(sides_px) != 2
            or not signature.is_float32
        ):
            raise VinescanError(f"Export {self._name} with a batch of 1, in full precision.")
        self._height_px, self._width_px = (side_px or USUAL_SIDE_PX for side_px in sides_px)
        self._has_masks = "output1" in signature.output_names
        # A Python dictionary or list, as text.
        self._class_names = re.findall(r"(['\"])(.*?)\1", signature.metadata.get("names", ""))

    def clusters(self, picture: Picture, min_score: float) -> Records:
        scale = min(self._width_px / picture.width_px, self._height_px / picture.height_px)
        width_px, height_px = round(picture.width_px * scale), round(picture.height_px * scale)
        view = resize(picture.rgb(width_px), width_px, height_px)
        left_px, top_px = (self._width_px - width_px) // 2, (self._height_px - height_px) // 2
        canvas = np.full((self._height_px, self._width_px, 3), PADDING_LEVEL, np.float32)
        canvas[top_px:, left_px:][: len(view), : view.shape[1]] = view
        outputs = self._network.run(np.ascontiguousarray(canvas.transpose(2, 0, 1) / 255))
        shapes_px, scores = self._candidates(outputs.get("output0", outputs.get("output")))
        likely = scores >= min(min_score, MIN_VOTER_SCORE)
        centres_px, sizes_px = shapes_px[likely, :2] - [left_px, top_px], shapes_px[likely, 2:]
        boxes_px = np.hstack([centres_px - sizes_px / 2, centres_px + sizes_px / 2]) / scale
        return elect(boxes_px, scores[likely], (picture.width_px, picture.height_px), min_score)

    def _candidates(self, output: Floats | None) -> tuple[Floats, Floats]:
        """YOLOv5 has three rows for each cell, with an objectness; YOLO11 has a column for each."""
        cells = sum(self._width_px * self._height_px // stride**2 for stride in (8, 16, 32))
        if output is None or output.ndim != 2 or max(output.shape) < cells:
            raise VinescanError(f"Export {self._name} as a plain detector, without nms or end2end.")
        is_v5 = len(output) > output.shape[1]
        rows = output if is_v5 else output.T
        classes = rows[:, 4 + is_v5 : rows.shape[1] - MASK_COEFFICIENTS * self._has_masks]
        if classes.shape[1] > 1:
            names = enumerate(self._class_names[: classes.shape[1]])
            chosen = [index for index, (_, name) in names if re.search(CLUSTER_NAMES, name, re.I)]
            if not chosen:
                raise VinescanError(
                    f"{self._name} has {classes.shape[1]} classes, and none is named cluster, "
                    "bunch or grape."
                )
            classes = classes[:, chosen]
        return rows[:, :4], classes.max(axis=1) * (rows[:, 4] if is_v5 else 1)
