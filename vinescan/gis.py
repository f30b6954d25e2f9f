"""Features from shapefiles, GeoPackages and GeoJSON, in longitude and latitude."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyogrio
import pyproj
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from vinescan.arrays import Floats
from vinescan.errors import VinescanError

SUFFIXES = (".shp", ".gpkg", ".geojson", ".json", ".zip")


class Features(NamedTuple):
    shapes: Floats  # of shapely, or None
    fields: dict[str, list[Any]]


def read_features(path: Path, crs: str | None = None) -> Features:
    """`crs` serves for a file that names none."""
    if path.suffix.lower() not in SUFFIXES or not path.is_file():
        raise VinescanError(f"{path} is not an existing shapefile, GeoPackage or GeoJSON file.")
    try:
        layers = [name for name, kind in pyogrio.list_layers(path) if kind]
        if len(layers) != 1:
            raise VinescanError(f"{path} has {len(layers)} map layers. Save the one to use alone.")
        about, _, shapes, columns = pyogrio.raw.read(path, layers[0], datetime_as_string=True)
    except (DataSourceError, DataLayerError) as error:
        raise VinescanError(f"Cannot read {path}: {error}") from error
    if not (crs := about["crs"] or crs):
        raise VinescanError(f"{path} names no coordinate system. Add its .prj file, or give --crs.")
    return Features(
        shapely.transform(shapely.from_wkb(shapes), lambda places: to_degrees(places, crs)),
        {name: column.tolist() for name, column in zip(about["fields"], columns)},
    )


def to_degrees(places: Floats, crs: str) -> Floats:
    """From rows of east, north to rows of longitude, latitude."""
    try:
        transformer = pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    except pyproj.exceptions.ProjError as error:
        raise VinescanError(f"{crs!r} is not a coordinate system such as EPSG:28354.") from error
    return np.column_stack(transformer.transform(*places.T))
