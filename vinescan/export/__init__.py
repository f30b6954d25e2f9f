"""A survey as files for GIS and farm software."""

from __future__ import annotations

from pathlib import Path
from typing import Collection

import pyproj

from vinescan.errors import VinescanError
from vinescan.export.kml import write_kml
from vinescan.export.layers import MEASURES, block_layer, row_layer, window_layer
from vinescan.export.rasters import interpolate_blocks, write_geotiff
from vinescan.export.vectors import describe_columns, write_table, write_with_gdal
from vinescan.export.zones import zone_layer
from vinescan.outputs import new_folder
from vinescan.survey.results import read_results

FORMATS = ("csv", "geojson", "gpkg", "shp", "kml", "tif")
LAYERS = ("windows", "zones", "blocks", "rows")
NOTES_FILE = "columns.txt"
SIDE_SUFFIXES = (".csv", ".geojson", ".kml", ".shp", ".shx", ".dbf", ".prj", ".cpg")
FILES = (
    NOTES_FILE,
    "survey.gpkg",
    *(f"{measure}.tif{more}" for measure in MEASURES for more in ("", ".aux.xml")),
    *(layer + suffix for layer in LAYERS for suffix in SIDE_SUFFIXES),
)
MAX_SCALE_ERROR = 0.01


def export(
    folder: Path,
    out: Path,
    formats: Collection[str] = FORMATS,
    crs: str | None = None,
    zones: int = 3,
    zones_by: str | None = None,
    overwrite: bool = False,
    calibration: Path | None = None,
) -> list[str]:
    """Returns the names of the files. `crs` is UTM by default; CSV, GeoJSON and KML are WGS 84."""
    if strays := set(formats) - set(FORMATS):
        raise VinescanError(f"--format {min(strays)} is not one of {', '.join(FORMATS)}.")
    if not 2 <= zones <= 5:
        raise VinescanError("--zones is from 2 to 5.")
    survey, summary, windows = read_results(folder, calibration)
    grid_crs = _grid_crs(crs, windows[0].longitude, windows[0].latitude)
    grids = interpolate_blocks(survey, windows, grid_crs)
    measured = [name for name in MEASURES if any(name in grid.values for grid in grids)]
    if zones_by not in (None, *measured):
        raise VinescanError(f"--zones-by is one of what was measured: {', '.join(measured)}.")
    layers = [
        window_layer(windows),
        zone_layer(grids, zones, zones_by, grid_crs),
        block_layer(summary, grids, grid_crs),
        row_layer(survey),
    ]
    with new_folder(out, overwrite, FILES, [folder, calibration]) as scratch:
        for layer in (layer for layer in layers if layer.records):
            for kind in (kind for kind in FORMATS if kind in formats and kind != "tif"):
                path = scratch / ("survey.gpkg" if kind == "gpkg" else f"{layer.name}.{kind}")
                if kind == "csv":
                    write_table(path, layer)
                elif kind == "kml":
                    write_kml(path, layer)
                else:
                    write_with_gdal(path, layer, None if kind == "geojson" else grid_crs)
        for measure in measured if "tif" in formats else ():
            write_geotiff(
                scratch / f"{measure}.tif", measure, grids, grid_crs, summary["simulated"]
            )
        notes = describe_columns(layers, grid_crs, summary["simulated"])
        (scratch / NOTES_FILE).write_text(notes, encoding="utf-8")
        return sorted(file.name for file in scratch.iterdir())


def _grid_crs(typed: str | None, longitude: float, latitude: float) -> pyproj.CRS:
    zone = int((longitude + 180) // 6) % 60 + 1
    try:
        crs = pyproj.CRS.from_user_input(typed or (32600 if latitude >= 0 else 32700) + zone)
        scale = (
            pyproj.Proj(crs).get_factors(longitude, latitude).areal_scale if crs.is_projected else 0
        )
    except pyproj.exceptions.ProjError as error:
        raise VinescanError(
            f"--crs {typed} is not a coordinate system such as EPSG:28354."
        ) from error
    if not abs(scale - 1) < 2 * MAX_SCALE_ERROR:
        raise VinescanError(
            f"{crs.name} is no true-to-scale grid at this vineyard. Leave --crs out for UTM; the "
            "CSV, GeoJSON and KML files are in degrees anyway."
        )
    return crs
