"""Management zones: each block cut into a few classes, in pieces large enough to treat."""

from __future__ import annotations

from typing import Sequence

import cv2
import numpy as np
import pyproj
import shapely
import shapely.geometry
from rasterio import features

from vinescan.arrays import Floats, Integers
from vinescan.display.layers import COLOURS
from vinescan.export.layers import MEASURES, Layer, reprojected
from vinescan.export.rasters import CELL_M, BlockGrid, smoothed

SMOOTHING_M, MIN_PIECE_M2 = 8.0, 200.0
SMALL_BLOCK_PIECES = 10  # for each zone: a block with room for fewer gets smaller ones


def zone_layer(
    grids: Sequence[BlockGrid], count: int, measure: str | None, crs: pyproj.CRS
) -> Layer:
    """By yield unless told otherwise, or in a block without a calibration, by visible fruit."""
    shapes, records, colours = [], [], []
    for grid in grids:
        zoned_by = measure or next(iter(grid.values))
        if not np.isfinite(values := grid.values.get(zoned_by, np.array([]))).any():
            continue
        classes = _classes(values, count)
        # Grown by a cell, so that zones reach the outline, which then trims them.
        grown = np.where(classes, classes, cv2.dilate(classes, np.ones((3, 3), np.uint8)))
        pieces = list(features.shapes(grown, grown > 0, transform=grid.transform))
        present = sorted(
            set(classes[classes > 0].tolist()), key=lambda n: values[classes == n].mean()
        )
        for zone, number in enumerate(present, start=1):
            whole = shapely.union_all(
                [shapely.geometry.shape(s) for s, own in pieces if own == number]
            )
            parts = shapely.get_parts(whole.intersection(grid.area))
            shapes.append(shapely.multipolygons(parts[shapely.get_dimensions(parts) == 2]))
            known = {name: cells[classes == number] for name, cells in grid.values.items()}
            means = {
                name: float(np.nanmean(v)) for name, v in known.items() if np.isfinite(v).any()
            }
            area_ha = shapes[-1].area * (CELL_M / grid.transform.a) ** 2 / 1e4
            about = {"block": grid.block, "zone": zone, "zoned_by": zoned_by, "area_ha": area_ha}
            records.append({**about, **dict.fromkeys(MEASURES), **means})
            colours.append(
                COLOURS[round((zone - 1) * (len(COLOURS) - 1) / max(len(present) - 1, 1))]
            )
    return Layer("zones", reprojected(np.array(shapes, object), crs, 4326), records, colours)


def _classes(values: Floats, count: int) -> Integers:
    """From 1, by k-means of the smoothed values; 0 where there are none."""
    is_known = np.isfinite(values)
    piece_m2 = min(MIN_PIECE_M2, is_known.sum() * CELL_M**2 / (SMALL_BLOCK_PIECES * count))
    levels = smoothed(values, is_known, SMOOTHING_M * (piece_m2 / MIN_PIECE_M2) ** 0.5)[is_known]
    cuts = np.quantile(levels, np.arange(1, count) / count)
    for _ in range(30):
        members = np.searchsorted(cuts, levels.round(9))
        sizes = np.bincount(members)
        centres = np.bincount(members, levels)[sizes > 0] / sizes[sizes > 0]
        cuts = (centres[1:] + centres[:-1]) / 2
    classes = np.zeros(values.shape, np.uint8)
    classes[is_known] = 1 + np.searchsorted(cuts, levels.round(9))
    if (least_cells := round(piece_m2 / CELL_M**2)) > 1:
        classes = features.sieve(classes, least_cells, mask=is_known)
    return np.asarray(classes * is_known)
