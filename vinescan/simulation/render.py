"""Night frames: a row's face under the LEDs, through the lens and the sensor."""

from __future__ import annotations

import functools
import math

import cv2
import numpy as np

from vinescan.arrays import Integers, Pixels
from vinescan.simulation.camera import face_to_frame
from vinescan.simulation.drive import View
from vinescan.simulation.fruit import berry_colour
from vinescan.simulation.sprites import Sprite, draw_cluster, draw_leaf, paste
from vinescan.simulation.vineyard import CORDON_HEIGHT_M, VINE_SPACING_M, Placed, Vineyard

TILE_M = 4.0
WALL_TOP_M = 2.2
NIGHT_RGB = (6, 7, 10)
WOOD_RGB = (120, 95, 100)
SHOOT_SHARE = 0.02
NOISE_LEVELS = 3.0
LEAF_LABEL = 1


class Renderer:
    """A frame depends only on its view, so frames can be rendered in any order."""

    def __init__(self, vineyard: Vineyard) -> None:
        self._vineyard, self._scenario = vineyard, vineyard.scenario
        scenario = self._scenario
        self._optics = optics = scenario.intrinsics
        self._usual_range_m = scenario.kit.range_m("left", scenario.row_spacing_m)
        self._px_per_m = optics.focal_x_px / self._usual_range_m
        self._margin_m = 0.7 * self._usual_range_m + 0.3
        rng = scenario.random("look")
        colour = berry_colour(scenario.days_since_fruit_set)
        berry_px = vineyard.berry_diameter_m * self._px_per_m
        self._clusters = [
            draw_cluster(shape, berry_px, colour * rng.uniform(0.85, 1.1), rng)
            for shape in vineyard.shapes
        ]
        self._far_clusters = [sprite.dimmed(0.22) for sprite in self._clusters]
        self._leaves = vineyard.draw_leaves(self._px_per_m)
        self._shaded_leaves = [leaf.dimmed(0.4) for leaf in self._leaves]
        self._shoot_leaves = [draw_leaf(optics.width_px * 0.6, rng) for _ in range(4)]
        x, y = np.meshgrid(np.arange(optics.width_px), np.arange(optics.height_px))
        off_axis = np.hypot(x - optics.centre_x_px, y - 0.43 * optics.height_px) / optics.focal_x_px
        tint = np.array([1.0, 0.92, 1.0])
        self._beam = (255 * (1 + 1.3 * off_axis**2)[..., None] ** -2 * tint).astype(np.uint8)
        noise = rng.normal(0, NOISE_LEVELS, (optics.height_px + 64, optics.width_px, 3))
        self._noise = noise.round().astype(np.int8)
        self._tile = functools.lru_cache(maxsize=6)(self._paint_tile)

    def has_shoot(self, view: View) -> bool:
        """Shoots belong to a place on the row, so a stopped camera keeps seeing the same one."""
        place = int(max(view.station_m, 0) / 0.25)
        draw = self._scenario.random("shoot", view.row, view.face, place).random()
        return bool(view.row and 0 < view.station_m < self._length_m(view) and draw < SHOOT_SHARE)

    def render(self, view: View) -> Pixels:
        optics = self._optics
        rng = self._scenario.random("frame", view.stamp_ns)
        size = (optics.width_px, optics.height_px)
        frame = self._face_in_view(view) if view.row else _night(*size)
        if self.has_shoot(view):
            shoot_y_px = rng.uniform(0.3, 0.6) * optics.height_px
            for leaf in self._shoot_leaves[: rng.integers(2, 5)]:
                smeared = Sprite(cv2.blur(leaf.pixels, (31, 9)), leaf.mask)
                paste(frame, smeared, rng.uniform(0, size[0]), shoot_y_px + rng.normal(0, 80))
        range_m = view.range_m if view.row else self._usual_range_m
        blur_px = view.speed_m_s * self._scenario.exposure_s * optics.focal_x_px / range_m
        reach = math.ceil(blur_px / 2 - 0.5)
        if reach > 0:
            smear = np.clip(blur_px / 2 + 0.5 - np.abs(np.arange(-reach, reach + 1)), 0, 1)
            frame = cv2.filter2D(frame, -1, (smear / smear.sum())[None])
        gain = 1.2 * (self._usual_range_m / range_m) ** 2
        frame = cv2.multiply(frame, self._beam, scale=gain / 255)
        noise = self._noise[rng.integers(64) :][: optics.height_px]
        return cv2.add(frame, noise, dtype=cv2.CV_8U)

    def labels(self, view: View) -> Integers:
        """For each pixel of a row in view: LEAF_LABEL, a higher number for each cluster, or 0."""
        return self._face_in_view(view, as_labels=True)

    def _length_m(self, view: View) -> float:
        return self._vineyard.row_length_m(view.row)

    def _face_in_view(self, view: View, as_labels: bool = False) -> Pixels:
        index = math.floor(view.station_m / TILE_M)
        metres_per_px = 1 / self._px_per_m
        tile_to_face = np.array(
            [
                [metres_per_px, 0, index * TILE_M - self._margin_m],
                [0, -metres_per_px, WALL_TOP_M],
                [0, 0, 1],
            ]
        )
        return cv2.warpPerspective(
            self._tile(view.row, view.face, index, as_labels),
            face_to_frame(view, self._optics) @ tile_to_face,
            (self._optics.width_px, self._optics.height_px),
            flags=cv2.INTER_NEAREST if as_labels else cv2.INTER_LINEAR,
            borderValue=0 if as_labels else NIGHT_RGB,
        )

    def _paint_tile(self, row: int, side: int, index: int, as_labels: bool) -> Pixels:
        vineyard, px_per_m = self._vineyard, self._px_per_m
        start_m, width_m = index * TILE_M - self._margin_m, TILE_M + 2 * self._margin_m
        tile = _night(round(width_m * px_per_m), round(WALL_TOP_M * px_per_m))
        if as_labels:
            tile = np.zeros(tile.shape[:2], np.uint16)

        def to_px(station_m: float, height_m: float) -> tuple[int, int]:
            x_m, y_m = station_m - start_m, WALL_TOP_M - height_m
            return round(x_m * px_per_m), round(y_m * px_per_m)

        def paint(placed: Placed, sprites: list[Sprite], labels: Integers | int) -> None:
            near = (placed.station_m > start_m - 0.2) & (placed.station_m < start_m + width_m + 0.2)
            for item in np.flatnonzero(near).tolist():
                sprite = sprites[placed.shapes[item]]
                if as_labels:
                    label = np.broadcast_to(labels, near.shape)[item]
                    sprite = Sprite(np.full(sprite.mask.shape, label, np.uint16), sprite.mask)
                paste(tile, sprite, *to_px(placed.station_m[item], placed.height_m[item]))

        def paint_wood(start: tuple[float, float], end: tuple[float, float], width: float) -> None:
            for share, gain in ((1.0, 0.55), (0.65, 0.8), (0.25, 1.0)):
                colour = [0 if as_labels else level * gain for level in WOOD_RGB]
                cv2.line(tile, to_px(*start), to_px(*end), colour, round(width * share * px_per_m))

        paint(vineyard.face(row, 1 - side).clusters, self._far_clusters, 0)
        paint(vineyard.foliage(row, side, "inner"), self._shaded_leaves, LEAF_LABEL)
        length_m = vineyard.row_length_m(row)
        ends_m = np.linspace(0, length_m, round(length_m / VINE_SPACING_M) + 1)
        for first_m, last_m in zip(ends_m.tolist(), ends_m[1:].tolist()):
            trunk_m = (first_m + last_m) / 2
            if not vineyard.is_missing(row, np.array(trunk_m)):
                paint_wood((trunk_m + 0.03, 0.0), (trunk_m, CORDON_HEIGHT_M), 0.055)
                paint_wood((first_m, CORDON_HEIGHT_M), (last_m, CORDON_HEIGHT_M), 0.035)
        paint(vineyard.foliage(row, side, "outer"), self._leaves, LEAF_LABEL)
        face = vineyard.face(row, side)
        numbers = (LEAF_LABEL + 1 + np.arange(len(face.is_visible))) * face.is_visible
        paint(face.clusters, self._clusters, numbers)
        paint(face.leaves, self._leaves, LEAF_LABEL)
        return tile


def _night(width_px: int, height_px: int) -> Pixels:
    line = np.tile(np.array(NIGHT_RGB, np.uint8), (1, width_px, 1))
    return np.repeat(line, height_px, axis=0)
