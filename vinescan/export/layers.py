"""The map layers of a survey, before they take any format."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, Sequence

import numpy as np
import pyproj
import shapely

from vinescan.display.layers import fruit_layer
from vinescan.mapping.windows import Window, window_ends
from vinescan.survey.stored import Survey

if TYPE_CHECKING:
    from vinescan.export.rasters import BlockGrid

MEASURES = {
    "yield_t_ha": "t/ha",
    "fruit_area_m2_per_m": "m2/m",
    "closure_pct": "%",
    "canopy_pct": "%",
}


class Column(NamedTuple):
    kind: type
    short_name: str  # for a shapefile's ten letters
    meaning: str


COLUMNS = {
    "window_id": Column(str, "window_id", "block, row and place along the row"),
    "block": Column(str, "block", "the block's name"),
    "row": Column(str, "row", "the row's number"),
    "variety": Column(str, "variety", "from the blocks file"),
    "zone": Column(int, "zone", "1 is the lowest in its block"),
    "zoned_by": Column(str, "zoned_by", "the column that the zones follow"),
    "longitude": Column(float, "longitude", "degrees, WGS 84"),
    "latitude": Column(float, "latitude", "degrees, WGS 84"),
    "start_m": Column(float, "start_m", "metres from the start of the row"),
    "length_m": Column(float, "length_m", "metres of row"),
    "row_spacing_m": Column(float, "row_sp_m", "metres between rows"),
    "area_ha": Column(float, "area_ha", "hectares"),
    "sides": Column(int, "sides", "sides of the row that were seen"),
    "frames": Column(int, "frames", "frames used"),
    "yield_t_ha": Column(float, "yield_t_ha", "tonnes per hectare; empty without a calibration"),
    "yield_low_t_ha": Column(float, "low_t_ha", "bottom of its 90% range"),
    "yield_high_t_ha": Column(float, "high_t_ha", "top of its 90% range"),
    "tonnes": Column(float, "tonnes", "metric tonnes"),
    "tonnes_low": Column(float, "tonnes_low", "bottom of their 90% range"),
    "tonnes_high": Column(float, "tonnes_hi", "top of their 90% range"),
    "weight_at": Column(str, "weight_at", "whether weights are at the survey or at harvest"),
    "fruit_area_m2_per_m": Column(float, "fruit_m2_m", "square metres of visible fruit per metre"),
    "clusters_per_m": Column(float, "clusters_m", "visible clusters per metre of row"),
    "closure_pct": Column(float, "clos_pct", "cluster closure, per cent"),
    "canopy_pct": Column(float, "canopy_pct", "canopy cover, per cent"),
    "gaps": Column(float, "gaps", "gaps in the canopy"),
    "simulated": Column(int, "simulated", "1 if this is no field result"),
}


class Layer(NamedTuple):
    name: str
    shapes: Sequence[Any]  # in longitude and latitude
    records: list[dict[str, Any]]
    colours: Sequence[str] = ()

    @property
    def columns(self) -> list[str]:
        return [name for name in COLUMNS if self.records and name in self.records[0]]


def reprojected(shapes: Any, source: object, target: object) -> Any:
    transformer = pyproj.Transformer.from_crs(source, target, always_xy=True)
    return shapely.transform(
        shapes, lambda places: np.column_stack(transformer.transform(*places.T))
    )


def window_layer(windows: list[Window]) -> Layer:
    lines, fruit = shapely.linestrings(window_ends(windows).reshape(-1, 2, 2)), fruit_layer(windows)
    return Layer(
        "windows", lines, [w._asdict() for w in windows], list(map(fruit.colour, fruit.values))
    )


def block_layer(summary: dict[str, Any], grids: Sequence[BlockGrid], crs: pyproj.CRS) -> Layer:
    areas = {grid.block: grid.area for grid in grids}
    records = [
        {
            **block,
            "area_ha": block["tonnes_area_ha"] or block["surveyed_area_ha"],
            "simulated": summary["simulated"],
        }
        for block in summary["blocks"]
    ]
    return Layer("blocks", reprojected([areas[r["block"]] for r in records], crs, 4326), records)


def row_layer(survey: Survey) -> Layer:
    """It can be corrected in a GIS, and given to the next replay as its blocks file."""
    shapes, records = [], []
    for row, division, _ in survey.stored_rows:
        if row.number is None or division.ids:
            line = row.line
            start_m, end_m = (
                (line.start_m, line.end_m) if row.number is None else division.edges_m[[0, -1]]
            )
            shapes.append(
                shapely.linestrings(survey.plane.to_degrees(line.between(start_m, end_m)))
            )
            records.append({"block": row.block, "row": row.name, "row_spacing_m": row.spacing_m})
    return Layer("rows", shapes, records)
