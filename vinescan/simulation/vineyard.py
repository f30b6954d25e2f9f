"""The block: rows, vines, clusters and the leaves in front of them."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from vinescan.arrays import Flags, Floats, Integers, Points
from vinescan.simulation import fruit
from vinescan.simulation.scenario import Scenario
from vinescan.simulation.sprites import Sprite, draw_leaf, overlap, paste

VINE_SPACING_M = 1.5
CORDON_HEIGHT_M = 1.3
TOP_M = 2.05
# Leaves per metre of row, and the height of the lowest.
FOLIAGE_LAYERS = {"inner": (85, 0.95), "outer": (95, CORDON_HEIGHT_M + 0.04)}
CLUSTER_SHAPES = 32
LEAF_SHAPES = 32
MASK_PX_PER_M = 250
MIN_VISIBLE_SHARE = 0.25
FRUIT_ZONE_M = (0.6, CORDON_HEIGHT_M + 0.15)
MARGIN_M, COVER_CELL_M = 0.2, 0.05
LEAF_NUMBER = 2**16 - 1


class Occlusion(NamedTuple):
    """What hides fruit. Each spread is per standard deviation of a field with a 6 m scale."""

    most_leaves_per_m: int
    usual_share: float  # of those
    leaf_spread: float  # of their logarithm
    vigour_share: float = 0  # how far leaves follow the crop, as a correlation
    depth_spread: float = 0  # of the log odds that a cluster hangs too deep to be seen at all


# All but the first are set so that box area errs as it did in the yield paper's vineyard.
OCCLUSIONS = {
    "light": Occlusion(45, 0.45, 0.4),
    "leaves": Occlusion(150, 0.35, 0.33),
    "vigour": Occlusion(150, 0.35, 0.37, vigour_share=0.5),
    "depth": Occlusion(45, 0.45, 0, depth_spread=0.9),
}


@dataclass(frozen=True)
class Placed:
    """Copies of stock shapes on one face of a row, back to front."""

    shapes: Integers
    station_m: Floats
    height_m: Floats

    def where(self, kept: Flags) -> Placed:
        return Placed(self.shapes[kept], self.station_m[kept], self.height_m[kept])


@dataclass(frozen=True)
class Face:
    """One side of a row, as a flat wall at the edge of the fruit zone."""

    clusters: Placed
    leaves: Placed
    visible_boxes_m: Floats  # first station, bottom, last station, top
    visible_closure_pct: Floats
    is_visible: Flags  # for each of the clusters
    cover: Floats  # the fruit zone in cells, top first: shares of leaves in front, and of fruit


class Vineyard:
    """Rows count from 1, left to right when looking along them."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self._occlusion = scenario, OCCLUSIONS[scenario.occlusion]
        days = scenario.days_since_fruit_set
        self.berry_diameter_m = fruit.berry_diameter_m(days)
        rng = scenario.random("clusters")
        self.berry_counts = rng.integers(35, 100, CLUSTER_SHAPES)
        closures_pct = fruit.mean_closure_pct(days) + rng.normal(0, 3.5, CLUSTER_SHAPES)
        self.shapes = [
            fruit.ClusterShape.random(rng, int(berries), closure_pct)
            for berries, closure_pct in zip(self.berry_counts, closures_pct)
        ]
        self.closures_pct = np.array([shape.closure_pct(24) for shape in self.shapes])
        berry_px = self.berry_diameter_m * MASK_PX_PER_M
        self._cluster_masks = [shape.masks(berry_px)[0] for shape in self.shapes]
        self._leaves = [
            Sprite(np.full(leaf.mask.shape, LEAF_NUMBER, np.uint16), leaf.mask)
            for leaf in self.draw_leaves(MASK_PX_PER_M)
        ]
        self._faces: dict[tuple[int, int], Face] = {}

    def driven_with(self, **changes: object) -> Vineyard:
        """The same vines, under a scenario that differs only in how they are driven."""
        twin = copy.copy(self)
        twin.scenario = self.scenario.model_copy(update=changes)
        return twin

    def to_ground(self, along_m: Floats, left_m: Floats | float) -> Points:
        """From block coordinates, in which row 1 runs from the origin, to east and north."""
        radius_m = self.scenario.curve_radius_m
        points: Points = along_m + 1j * left_m
        if radius_m:
            points = 1j * (radius_m - (radius_m - left_m) * np.exp(1j * along_m / radius_m))
        ground: Points = points * np.exp(1j * np.radians(90 - self.scenario.row_bearing_deg))
        return ground

    def row_left_m(self, row: float) -> float:
        return (1 - row) * self.scenario.row_spacing_m

    def row_length_m(self, row: int) -> float:
        radius_m = self.scenario.curve_radius_m or np.inf
        return self.scenario.row_length_m * (1 - self.row_left_m(row) / radius_m)

    def row_points(self, row: int, station_m: Floats) -> Points:
        along_m = station_m * self.scenario.row_length_m / self.row_length_m(row)
        return self.to_ground(along_m, self.row_left_m(row))

    def draw_leaves(self, px_per_m: float) -> list[Sprite]:
        return [
            draw_leaf(diameter_m * px_per_m, self.scenario.random("leaf", index))
            for index, diameter_m in enumerate(np.linspace(0.08, 0.17, LEAF_SHAPES))
        ]

    def face(self, row: int, side: int) -> Face:
        """Side 0 is the row's left face and side 1 its right."""
        if (row, side) not in self._faces:
            clusters = self.on_living_vines(row, self._hang_clusters(row, side))
            clusters = clusters.where(~self._hangs_deep(row, side, clusters.station_m))
            leaves = self.on_living_vines(row, self._grow_leaves(row, side))
            visible = self._visible_parts(clusters, leaves, self.row_length_m(row))
            self._faces[row, side] = Face(clusters, leaves, *visible)
        return self._faces[row, side]

    def is_missing(self, row: int, station_m: Floats) -> Flags:
        """Whether the vine that belongs at each station is gone."""
        length_m = self.row_length_m(row)
        vines = round(length_m / VINE_SPACING_M)
        draws = self.scenario.random("missing", row).random(vines)
        vine = np.clip(station_m / length_m * vines, 0, vines - 1).astype(int)
        return np.asarray(draws[vine] < self.scenario.missing_vine_share)

    def on_living_vines(self, row: int, placed: Placed) -> Placed:
        return placed.where(~self.is_missing(row, placed.station_m))

    def foliage(self, row: int, side: int, layer: str) -> Placed:
        """Leaves behind the fruit, which hide none of it."""
        per_m, bottom_m = FOLIAGE_LAYERS[layer]
        rng, length_m = self.scenario.random(layer, row, side), self.row_length_m(row)
        count = int(per_m * length_m)
        shapes = rng.integers(LEAF_SHAPES, size=count)
        station_m, height_m = rng.uniform(0, length_m, count), rng.uniform(bottom_m, TOP_M, count)
        return self.on_living_vines(row, Placed(shapes, station_m, height_m))

    def berries(self, row: int) -> tuple[Floats, Integers]:
        """The station and berry count of every cluster on both faces."""
        faces = [self.on_living_vines(row, self._hang_clusters(row, side)) for side in (0, 1)]
        shapes = np.concatenate([face.shapes for face in faces])
        return np.concatenate([face.station_m for face in faces]), self.berry_counts[shapes]

    def _smooth_field(self, purpose: str, row: int, station_m: Floats, scale_m: float) -> Floats:
        """A Gaussian field of unit variance over the block, as a sum of random waves."""
        rng = self.scenario.random(purpose)
        waves, phases = rng.normal(0, 1 / scale_m, (2, 64)), rng.uniform(0, 2 * np.pi, 64)
        angles = np.outer(station_m, waves[0]) + self.row_left_m(row) * waves[1] + phases
        field: Floats = np.cos(angles).sum(axis=1) * np.sqrt(2 / 64)
        return field

    def _hang_clusters(self, row: int, side: int) -> Placed:
        length_m = self.row_length_m(row)
        vines = round(length_m / VINE_SPACING_M)
        vine_m = length_m / vines
        vigour = 0.3 * self._smooth_field("yield", row, (np.arange(vines) + 0.5) * vine_m, 10)
        vigour += self.scenario.random("vines", row).normal(0, 0.15, vines)
        vine_kg = self.scenario.yield_t_ha / 10 * self.scenario.row_spacing_m * vine_m
        cluster_kg = self.berry_counts.mean() * fruit.berry_mass_kg(fruit.HARVEST_DAYS)
        rng = self.scenario.random("hang", row, side)
        counts = rng.poisson(vine_kg * np.exp(vigour - 0.056) / cluster_kg / 2)
        total = counts.sum()
        station_m = (np.repeat(np.arange(vines), counts) + rng.random(total)) * vine_m
        height_m = CORDON_HEIGHT_M - 0.05 - 0.42 * rng.beta(1.6, 1.9, total)
        return Placed(rng.integers(CLUSTER_SHAPES, size=total), station_m, height_m)

    def _hangs_deep(self, row: int, side: int, station_m: Floats) -> Flags:
        """Nothing in the frames gives these clusters away, canopy cover least of all."""
        if not (spread := self._occlusion.depth_spread):
            return np.zeros(len(station_m), bool)
        log_odds = spread * self._smooth_field("depth", row, station_m, 6) - 0.4
        return self.scenario.random("deep", row, side).logistic(size=len(station_m)) < log_odds

    def _grow_leaves(self, row: int, side: int) -> Placed:
        length_m, occlusion = self.row_length_m(row), self._occlusion
        rng = self.scenario.random("leaves", row, side)
        station_m = rng.uniform(0, length_m, int(occlusion.most_leaves_per_m * length_m))
        metres, tie = np.arange(length_m + 1), occlusion.vigour_share
        leafiness = np.sqrt(1 - tie**2) * self._smooth_field("leafiness", row, metres, 6)
        leafiness += tie * self._smooth_field("yield", row, metres, 10)
        shares = occlusion.usual_share * np.exp(
            occlusion.leaf_spread * np.interp(station_m, metres, leafiness)
        )
        station_m = station_m[rng.random(len(station_m)) < shares]
        height_m = rng.triangular(0.75, CORDON_HEIGHT_M, CORDON_HEIGHT_M + 0.1, len(station_m))
        return Placed(rng.integers(LEAF_SHAPES, size=len(station_m)), station_m, height_m)

    def _visible_parts(
        self, clusters: Placed, leaves: Placed, length_m: float
    ) -> tuple[Floats, Floats, Flags, Floats]:
        """Paint every cluster's number, paint the leaves over them, and box what is left."""
        bottom_m, top_m = FRUIT_ZONE_M
        size_m = np.array([top_m - bottom_m, length_m + 2 * MARGIN_M])
        owners = np.zeros(np.rint(size_m * MASK_PX_PER_M).astype(int), np.uint16)

        def spots(placed: Placed) -> list[tuple[int, float, float]]:
            x_px = (placed.station_m + MARGIN_M) * MASK_PX_PER_M
            y_px = (top_m - placed.height_m) * MASK_PX_PER_M
            return list(zip(placed.shapes.tolist(), x_px.tolist(), y_px.tolist()))

        for number, (shape, *centre) in enumerate(spots(clusters), start=1):
            mask = self._cluster_masks[shape]
            paste(owners, Sprite(np.full(mask.shape, number, np.uint16), mask), *centre)
        for shape, *centre in spots(leaves):
            paste(owners, self._leaves[shape], *centre)
        cells = np.rint(size_m[::-1] / COVER_CELL_M).astype(int).tolist()
        kinds = np.dstack([owners == LEAF_NUMBER, (owners > 0) & (owners < LEAF_NUMBER)])
        cover = cv2.resize(kinds * np.uint8(100), cells, interpolation=cv2.INTER_AREA) / 100

        boxes_px, is_visible = [], np.zeros(len(clusters.shapes), bool)
        for number, (shape, *centre) in enumerate(spots(clusters), start=1):
            mask = self._cluster_masks[shape]
            areas = overlap(owners, mask, *centre)
            assert areas
            rows, columns = np.nonzero(owners[areas[0]] == number)
            if len(rows) >= MIN_VISIBLE_SHARE * np.count_nonzero(mask):
                top, left = (span.start for span in areas[0])
                x_px = left + columns.min(), left + columns.max() + 1
                boxes_px.append((x_px[0], top + rows[-1] + 1, x_px[1], top + rows[0]))
                is_visible[number - 1] = True
        boxes_m = np.reshape(boxes_px, (-1, 4)) / MASK_PX_PER_M * [1, -1, 1, -1]
        closures_pct = self.closures_pct[clusters.shapes[is_visible]]
        return np.add(boxes_m, [-MARGIN_M, top_m] * 2), closures_pct, is_visible, cover
