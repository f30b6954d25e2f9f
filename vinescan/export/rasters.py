"""Windows spread over a 2 m grid, each block on its own."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple, Sequence

import cv2
import numpy as np
import pyproj
import rasterio
import shapely
from rasterio import features
from rasterio import windows as tiles
from rasterio.transform import Affine

from vinescan.arrays import Flags, Floats
from vinescan.errors import VinescanError
from vinescan.export.layers import MEASURES, reprojected
from vinescan.mapping.windows import Window, by_block, window_ends
from vinescan.survey.stored import Survey

CELL_M = 2.0
SMOOTHING_M = 3.0
REACH_M = 10.0  # a cell further than this from any measurement stays empty
MAX_BLOCK_CELLS = 25_000_000
NO_DATA = -9999.0


class BlockGrid(NamedTuple):
    block: str
    area: Any  # the block's shape
    transform: Affine
    values: dict[str, Floats]  # NaN outside the block, and where nothing was measured nearby


def interpolate_blocks(survey: Survey, windows: list[Window], crs: pyproj.CRS) -> list[BlockGrid]:
    return [_grid(survey, own, crs) for own in by_block(windows).values()]


def smoothed(values: Floats, weights: Floats, sigma_m: float) -> Floats:
    """A Gaussian mean, in which cells without weight have no say."""
    size = (2 * round(max(4 * sigma_m, 1.5 * REACH_M) / CELL_M) + 1,) * 2
    total, mass = (
        cv2.GaussianBlur(each.astype(float), size, sigma_m / CELL_M, borderType=cv2.BORDER_CONSTANT)
        for each in (np.nan_to_num(values) * weights, weights)
    )
    return np.asarray(total / np.where(mass > 0, mass, np.nan))


def write_geotiff(
    path: Path, measure: str, grids: Sequence[BlockGrid], crs: pyproj.CRS, is_simulated: bool
) -> None:
    """Tiled, and written block by block, since blocks may lie far apart."""
    grids = [grid for grid in grids if measure in grid.values]
    cell = grids[0].transform.a
    west, north = min(g.transform.c for g in grids), max(g.transform.f for g in grids)
    spans = [
        tiles.Window(
            round((grid.transform.c - west) / cell),
            round((north - grid.transform.f) / cell),
            *grid.values[measure].shape[::-1],
        )
        for grid in grids
    ]
    whole = tiles.union(spans)
    size = {"width": whole.width, "height": whole.height, "count": 1, "dtype": "float32"}
    place = {"crs": crs.to_wkt(), "transform": Affine(cell, 0, west, 0, -cell, north)}
    storage = {"nodata": NO_DATA, "tiled": True, "compress": "deflate"}
    with rasterio.open(path, "w+", "GTiff", **size, **place, **storage) as file:
        for grid, span in zip(grids, spans):
            values = grid.values[measure].astype(np.float32)
            file.write(
                np.where(np.isnan(values), file.read(1, window=span), values), 1, window=span
            )
        file.units, file.descriptions = (
            [MEASURES[measure]],
            [measure + ", simulated" * is_simulated],
        )


def _grid(survey: Survey, windows: list[Window], crs: pyproj.CRS) -> BlockGrid:
    block, per_m = windows[0].block, 1 / crs.axis_info[0].unit_conversion_factor
    lines = reprojected(shapely.linestrings(window_ends(windows).reshape(-1, 2, 2)), 4326, crs)
    if outline := survey.settings.block(block).outline:
        area = reprojected(shapely.from_wkt(outline), 4326, crs)
    else:
        area = _around(lines, per_m * windows[0].row_spacing_m)
    cell = CELL_M * per_m
    bounds = shapely.total_bounds([area, *lines]) / cell
    (west, south), (east, north) = np.floor(bounds[:2]), np.floor(bounds[2:]) + 1
    shape, transform = (
        (int(north - south), int(east - west)),
        Affine(cell, 0, west * cell, 0, -cell, north * cell),
    )
    if shape[0] * shape[1] > MAX_BLOCK_CELLS:
        raise VinescanError(
            f"Block {block} spans over {MAX_BLOCK_CELLS * CELL_M**2 / 1e6:.0f} km2."
        )
    inside: Flags = features.geometry_mask([area], shape, transform, invert=True)
    # Points a metre or less apart along each window stand for it.
    shares = (np.arange(count := int(max(w.length_m for w in windows)) + 1) + 0.5) / count
    points = shapely.get_coordinates(
        shapely.line_interpolate_point(lines[:, None], shares, normalized=True)
    )
    cells = np.ravel_multi_index(
        ((north - points[:, 1] / cell).astype(int), (points[:, 0] / cell - west).astype(int)),
        shape,
        "clip",
    )
    lengths_m, layers = np.repeat([window.length_m for window in windows], count), {}
    for measure in MEASURES:
        values = np.repeat(np.array([getattr(window, measure) for window in windows], float), count)
        weights = lengths_m * np.isfinite(values)
        if weights.any():
            mass, total = (
                np.bincount(cells, each, inside.size).reshape(shape)
                for each in (weights, weights * np.nan_to_num(values))
            )
            apart_m = CELL_M * cv2.distanceTransform((mass == 0).view(np.uint8), cv2.DIST_L2, 5)
            means = smoothed(total / np.maximum(mass, 1e-9), mass, SMOOTHING_M)
            layers[measure] = np.where(inside & (apart_m <= REACH_M), means, np.nan)
    return BlockGrid(block, area, transform, layers)


def _around(lines: Floats, spacing: float) -> Any:
    """The ground of the surveyed rows: half a spacing to each side, with narrow gaps closed."""
    rows = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(lines)))
    strips = shapely.union_all(
        shapely.buffer(shapely.simplify(rows, spacing / 50), spacing / 2, cap_style="flat")
    )
    return strips.buffer(0.6 * spacing, join_style="mitre").buffer(
        -0.6 * spacing, join_style="mitre"
    )
