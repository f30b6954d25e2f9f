"""Layers as CSV, GeoJSON, GeoPackage and shapefile."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Sequence

import numpy as np
import pyogrio
import pyproj
import shapely

from vinescan.export.layers import COLUMNS, Layer, reprojected
from vinescan.outputs import write_csv

WGS_84 = "EPSG:4326"
OPTIONS: dict[str, dict[str, Any]] = {
    ".geojson": {"layer_options": {"RFC7946": "YES", "COORDINATE_PRECISION": "8"}},
    ".gpkg": {"dataset_options": {"VERSION": "1.2"}},  # older readers warn of later ones
    ".shp": {"encoding": "UTF-8"},
}


def write_table(path: Path, layer: Layer) -> None:
    """Only windows have a place in it: other shapes would overflow a spreadsheet's cell."""
    extra = {"crs": WGS_84} if "longitude" in layer.columns else {}
    rows = ([*_values(record, layer.columns), *extra.values()] for record in layer.records)
    write_csv(path, [*layer.columns, *extra], rows)


def write_with_gdal(path: Path, layer: Layer, crs: pyproj.CRS | None) -> None:
    shapes = reprojected(layer.shapes, WGS_84, crs or WGS_84)
    is_area = shapely.get_dimensions(shapes[0]) == 2
    columns = zip(*(_values(record, layer.columns) for record in layer.records))
    kinds = [COLUMNS[name].kind for name in layer.columns]
    pyogrio.raw.write(
        str(path),
        shapely.to_wkb(shapes),
        [
            np.array(c, {str: object, int: np.int32}.get(kind, float))
            for c, kind in zip(columns, kinds)
        ],
        [COLUMNS[name].short_name if path.suffix == ".shp" else name for name in layer.columns],
        layer=layer.name,
        geometry_type="MultiPolygon" if is_area else "LineString",
        promote_to_multi=bool(is_area),
        crs=crs.to_wkt() if crs else WGS_84,
        **OPTIONS[path.suffix],
    )


def describe_columns(layers: Sequence[Layer], crs: pyproj.CRS, is_simulated: bool) -> str:
    used = {name for layer in layers for name in layer.columns}
    lines = [
        "A simulated Vinescan survey." if is_simulated else "A Vinescan survey.",
        f"CSV, GeoJSON and KML are in WGS 84 ({WGS_84}).",
        f"The GeoPackage, shapefiles and GeoTIFFs are in {crs.name} ({crs.to_string()}).",
        "",
        f"{'Column':<22}{'In shapefiles':<15}Meaning",
        *(
            f"{name:<22}{c.short_name:<15}{c.meaning}"
            for name, c in COLUMNS.items()
            if name in used
        ),
    ]
    return "\n".join(lines) + "\n"


def _values(record: dict[str, Any], names: list[str]) -> list[Any]:
    return [None if record[name] is None else COLUMNS[name].kind(record[name]) for name in names]
