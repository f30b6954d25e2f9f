"""What the scout network makes of one picture: clusters, their masks, canopy and a verdict."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from vinescan.arrays import Flags, Floats, Pixels, Records
from vinescan.perception.boxes import MIN_VOTER_SCORE, elect, overlaps
from vinescan.perception.images import Picture, resize
from vinescan.perception.observation import CANOPY_ROWS, KEEP, VERDICTS

LONG_SIDE_PX, SHORT_SIDE_PX, MAX_SIDE_PX = 853, 480, 4096
STRIDE_PX, MAP_STRIDE_PX = 8, 4
PAD_TO_PX = 32
MIN_SCORE = 0.3
MIN_KEEP_CHANCE = 0.5
MIN_OWNER_OVERLAP = 0.25


class Mask(NamedTuple):
    """A cluster's pixels, within its box."""

    left_px: int
    top_px: int
    inside: Flags

    def in_picture(self, width_px: int, height_px: int) -> Flags:
        whole: Flags = np.zeros((height_px, width_px), bool)
        whole[self.top_px :, self.left_px :][: len(self.inside), : self.inside.shape[1]] = (
            self.inside
        )
        return whole

    def outlines_px(self) -> list[Floats]:
        """One polygon for each piece that leaves cut it into."""
        corner = self.left_px, self.top_px
        inside, how = self.inside.astype(np.uint8), (cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        pieces = cv2.findContours(inside, *how, offset=corner)[0]
        polygons = [cv2.approxPolyDP(piece, 1, closed=True)[:, 0] for piece in pieces]
        return [polygon for polygon in polygons if len(polygon) >= 3]


def view_scale(width_px: int, height_px: int) -> float:
    """A panorama keeps the short side of a frame, as far as memory allows."""
    short_px, long_px = sorted((width_px, height_px))
    return min(max(LONG_SIDE_PX / long_px, SHORT_SIDE_PX / short_px), MAX_SIDE_PX / long_px)


def scout_view(picture: Picture, zoom: float = 1) -> Pixels:
    """The picture at the size that the scout works at."""
    scale = zoom * view_scale(picture.width_px, picture.height_px)
    width_px, height_px = round(picture.width_px * scale), round(picture.height_px * scale)
    rgb = picture.rgb(min_width_px=width_px)
    if height_px > 0 and rgb.shape[1] <= 2 * width_px:  # six times as quick, and aliases little
        return cv2.resize(rgb, (width_px, height_px))
    return resize(rgb, width_px, height_px)


def padded(view: Pixels) -> Pixels:
    below_px, after_px = (-side_px % PAD_TO_PX for side_px in view.shape[:2])
    return cv2.copyMakeBorder(view, 0, below_px, 0, after_px, cv2.BORDER_CONSTANT)


class Sight:
    """The scout's outputs, read in the pixels of the full-size picture."""

    def __init__(self, outputs: dict[str, Floats], view: Pixels, picture: Picture) -> None:
        self._outputs = outputs
        self._size_px = picture.width_px, picture.height_px
        self._view_size_px = np.array(view.shape[1::-1])
        self._to_full_size = np.divide(self._size_px, self._view_size_px)
        self.keep_chance = float(outputs["verdict"][VERDICTS.index(KEEP)])
        self.features = outputs["features"]

    @property
    def unusable_reason(self) -> str:
        if self.keep_chance >= MIN_KEEP_CHANCE:
            return ""
        chances = dict(zip(VERDICTS, self._outputs["verdict"].tolist()))
        return max((verdict for verdict in VERDICTS if verdict != KEEP), key=chances.__getitem__)

    def clusters(self, min_score: float) -> Records:
        scores = self._outputs["scores"][0]
        rows, columns = np.nonzero(scores >= min(min_score, MIN_VOTER_SCORE))
        return elect(self._boxes_px(rows, columns), scores[rows, columns], self._size_px, min_score)

    def mask(self, box_px: Floats) -> Mask:
        """The fruit inside the box whose own cells point at about this box."""
        left_px, top_px = np.minimum(box_px[:2].round(), np.subtract(self._size_px, 1)).astype(int)
        size_px = np.maximum(box_px[2:].round().astype(int) - [left_px, top_px], 1)
        grid = self._outputs["scores"].shape[1:]
        fit = overlaps(box_px[None], self._boxes_px(*np.indices(grid).reshape(2, -1)))
        maps = self._outputs["fruit"][0], fit.reshape(grid).astype(np.float32)
        fruit, fit = (self._enlarged(map_, (left_px, top_px), size_px) for map_ in maps)
        return Mask(int(left_px), int(top_px), (fruit > 0.5) & (fit > MIN_OWNER_OVERLAP))

    def canopy_mask(self) -> Flags:
        return self._enlarged(self._outputs["canopy"][0], (0, 0), np.array(self._size_px)) > 0.5

    def canopy_pct(self) -> float:
        return 100 * float(self._canopy_cells().mean())

    def canopy_profile_pct(self) -> Pixels:
        return canopy_profile_pct(self._canopy_cells())

    def _canopy_cells(self) -> Flags:
        canopy = self._outputs["canopy"][0]
        columns, rows = np.ceil(self._view_size_px / self._stride_px(canopy)).astype(int)
        return np.asarray(canopy[:rows, :columns] > 0.5)

    def _stride_px(self, map_: Floats) -> float:
        return STRIDE_PX * len(self._outputs["scores"][0]) / len(map_)

    def _boxes_px(self, rows: Floats, columns: Floats) -> Floats:
        centres = (np.column_stack([columns, rows]) + 0.5) * STRIDE_PX
        distances = self._outputs["distances_px"][:, rows, columns].T
        boxes = np.hstack([centres - distances[:, :2], centres + distances[:, 2:]])
        return np.asarray(boxes * np.tile(self._to_full_size, 2))

    def _enlarged(self, map_: Floats, corner_px: tuple[int, int], size_px: Floats) -> Floats:
        cells_per_px = 1 / (self._stride_px(map_) * self._to_full_size)
        to_map = np.column_stack(
            [np.diag(cells_per_px), np.add(corner_px, 0.5) * cells_per_px - 0.5]
        )
        flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
        return cv2.warpAffine(map_, to_map, size_px.tolist(), flags=flags, borderMode=border)


def canopy_profile_pct(is_canopy: Flags) -> Pixels:
    """Cover from top to bottom in the middle third, which successive frames tile the row with."""
    third = is_canopy.shape[1] // 3
    cover = is_canopy[:, third : is_canopy.shape[1] - third].mean(axis=1, keepdims=True)
    rows_pct = cv2.resize(100 * cover, (1, CANOPY_ROWS), interpolation=cv2.INTER_AREA)
    return np.asarray(np.rint(rows_pct[:, 0]), np.uint8)
