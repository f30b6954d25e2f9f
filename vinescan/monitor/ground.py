"""Block outlines and row lines, to place a harvester's records in."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import shapely

from vinescan.arrays import Floats
from vinescan.blocks import ONLY_BLOCK, read_blocks
from vinescan.geodesy import LocalPlane

MAX_ROW_DISTANCE_M = 5.0  # without outlines, a record further from every row is in no block


class Ground:
    def __init__(self, path: Path | None, plane: LocalPlane) -> None:
        self._shapes, self._names = np.empty(0, object), np.empty(0, object)
        if path:
            blocks, rows = read_blocks(path)
            named = [
                (block.name, shapely.from_wkt(block.outline)) for block in blocks if block.outline
            ]
            named += [(row.block, shapely.LineString(row.longitude_latitude)) for row in rows]
            self._names, shapes = (np.array(column, object) for column in zip(*named))
            self._shapes = shapely.transform(shapes, plane.to_east_north)
        self._rows, self._outlines = (shapely.get_dimensions(self._shapes) == n for n in (1, 2))

    def area_ha(self, block: str) -> float:
        return (
            float(shapely.union_all(self._shapes[self._outlines & (self._names == block)]).area)
            / 1e4
        )

    def locate(self, points: Floats) -> tuple[Floats, Floats]:
        """Each point's block, or empty; and its distance to a row, 0 if rows are unknown."""
        blocks = np.full(len(points), "" if len(self._shapes) else ONLY_BLOCK, object)
        distances_m = np.full(len(points), np.inf if self._rows.any() else 0)
        if self._rows.any():
            rows = shapely.STRtree(self._shapes[self._rows])
            (near, row), found_m = rows.query_nearest(
                points, MAX_ROW_DISTANCE_M, return_distance=True
            )
            blocks[near], distances_m[near] = self._names[self._rows][row], found_m
        if self._outlines.any():
            inside, outline = shapely.STRtree(self._shapes[self._outlines]).query(points, "within")
            blocks[:] = ""
            blocks[inside] = self._names[self._outlines][outline]
        return blocks, distances_m
