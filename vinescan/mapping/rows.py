"""Vine rows on the local plane."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely

from vinescan.arrays import Floats
from vinescan.errors import VinescanError
from vinescan.geodesy import LocalPlane
from vinescan.mapping.lines import Line
from vinescan.settings import RowLine

PLAUSIBLE_SPACING_M = (0.8, 8.0)


@dataclass(frozen=True, eq=False)
class Row:
    block: str
    name: str
    line: Line
    spacing_m: float
    is_exact: Floats  # 1 at the points of the line that are good enough to take range from
    number: int | None = None  # set on rows laid from the track; their true ends are unknown


def given_rows(
    lines: list[RowLine], plane: LocalPlane, stated_spacing_m: float | None
) -> list[Row]:
    shapes = [Line(plane.to_metres(*np.array(line.longitude_latitude).T)) for line in lines]
    spacings_m = {}
    for block in {line.block for line in lines if not line.row_spacing_m}:
        members = [shape for line, shape in zip(lines, shapes) if line.block == block]
        spacings_m[block] = _spacing_m(block, members, stated_spacing_m)
    return [
        Row(
            line.block,
            line.row,
            shape,
            line.row_spacing_m or spacings_m[line.block],
            np.full(len(shape.points), float(not line.is_fitted)),
        )
        for line, shape in zip(lines, shapes)
    ]


def _spacing_m(block: str, lines: list[Line], stated_m: float | None) -> float:
    """Measured between the lines, unless they are too few or only every other row was drawn."""
    shapes = np.array([line.rough_shape for line in lines])
    middles = shapely.line_interpolate_point(shapes, 0.5, normalized=True)
    nearest_m = [
        shapely.distance(middle, np.delete(shapes, index)).min(initial=np.inf)
        for index, middle in enumerate(middles)
    ]
    measured_m = float(np.median(nearest_m))
    least_m, most_m = PLAUSIBLE_SPACING_M
    if least_m <= measured_m <= (1.6 * stated_m if stated_m else most_m):
        return measured_m
    if stated_m:
        return stated_m
    raise VinescanError(
        f"The row lines of block {block} do not show its row spacing. Give --row-spacing."
    )
