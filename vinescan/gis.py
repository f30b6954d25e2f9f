"""Features from GeoJSON, KML, shapefiles and GeoPackages, in longitude and latitude."""

from __future__ import annotations

import functools
import json
import warnings
import zipfile
from pathlib import Path, PurePosixPath
from typing import IO, Any, Iterator, NamedTuple

import numpy as np
import pyproj
import shapely
import shapely.geometry
from shapely.errors import ShapelyError

from vinescan.archives import checked_members
from vinescan.arrays import Floats
from vinescan.errors import VinescanError, needing_extra
from vinescan.perception.image_files import is_visible

MAX_FILE_BYTES = 200_000_000
# GDAL goes by content, and some formats that it knows name other files or servers to read.
SIGNATURES = {".shp": b"\x00\x00\x27\x0a", ".gpkg": b"SQLite format 3", ".kml": b"<kml"}
SUFFIXES = (*SIGNATURES, ".geojson", ".json", ".zip", ".kmz")


class Features(NamedTuple):
    shapes: Floats  # of shapely, or None
    fields: dict[str, list[Any]]


def read_features(path: Path, crs: str | None = None) -> Features:
    if len(layers := read_layers(path, crs)) != 1:
        raise VinescanError(f"{path} has {len(layers)} map layers. Save the one to use alone.")
    return layers[0]


def read_layers(path: Path, crs: str | None = None) -> list[Features]:
    """`crs` serves for a file that names none."""
    if not path.is_file():
        raise VinescanError(f"Cannot read {path}: there is no such file.")
    if path.suffix.lower() not in SUFFIXES:
        raise VinescanError(f"{path} is not named as a map file is: {', '.join(SUFFIXES)}.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise VinescanError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB.")
    is_json = path.suffix.lower().endswith("json")
    layers = []
    for named_crs, layer in [_geojson(path, crs)] if is_json else _through_gdal(path):
        if not (own_crs := named_crs or crs):
            raise VinescanError(f"{path} names no coordinate system. Add its .prj file.")
        shapes = shapely.transform(layer.shapes, functools.partial(to_degrees, crs=own_crs))
        if not (np.abs(shapely.get_coordinates(shapes)) <= [180, 90]).all():
            raise VinescanError(
                f"{path} holds places that are not longitude, latitude. Save it with its "
                "coordinate system, or in WGS 84 (EPSG:4326) with longitude first."
            )
        layers.append(layer._replace(shapes=shapes))
    return layers


def to_degrees(places: Floats, crs: str) -> Floats:
    """From rows of east, north to rows of longitude, latitude."""
    try:
        transformer = pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    except pyproj.exceptions.ProjError as error:
        raise VinescanError(f"{crs!r} is not a coordinate system such as EPSG:28354.") from error
    return np.column_stack(transformer.transform(*places.T))


def _geojson(path: Path, crs: str | None) -> tuple[str, Features]:
    """Without GDAL, which the kit does not have."""
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise VinescanError(f"{path} is not GeoJSON: {error}.") from error
    try:
        features = document.get("features", [document])
        shapes = np.empty(len(features), object)
        for at, feature in enumerate(features):
            geometry = feature.get("geometry", feature)
            shapes[at] = shapely.force_2d(shapely.geometry.shape(geometry)) if geometry else None
        records = [feature.get("properties") or {} for feature in features]
        names = dict.fromkeys(name for record in records for name in record)
        fields = {name: [record.get(name) for record in records] for name in names}
        named_crs = (document.get("crs") or {}).get("properties", {}).get("name")
    except (AttributeError, LookupError, TypeError, ValueError, ShapelyError) as error:
        raise VinescanError(f"{path} is JSON, but not well-formed GeoJSON: {error}.") from error
    return named_crs or crs or "EPSG:4326", Features(shapes, fields)


def _through_gdal(path: Path) -> Iterator[tuple[str | None, Features]]:
    with needing_extra("office"):
        import pyogrio
        from pyogrio.errors import DataLayerError, DataSourceError
    try:
        for source in _sources(path):
            for layer, kind in pyogrio.list_layers(source):
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")  # of heights and measures, which go unused
                    about, _, shapes, columns = pyogrio.raw.read(
                        source, layer, force_2d=True, datetime_as_string=True
                    )
                if kind and len(shapes):
                    fields = {name: each.tolist() for name, each in zip(about["fields"], columns)}
                    yield about["crs"], Features(shapely.from_wkb(shapes, on_invalid="fix"), fields)
    except (DataSourceError, DataLayerError, UnicodeDecodeError, zipfile.BadZipFile) as error:
        raise VinescanError(f"Cannot read {path}: {error}") from error


def _sources(path: Path) -> list[str]:
    if path.suffix.lower() in SIGNATURES:
        _check_signature(path.name, path.open("rb"))
        return [str(path.resolve())]
    names = [
        name
        for name in checked_members(path)
        if PurePosixPath(name).suffix.lower() in SIGNATURES and is_visible(Path(name))
    ]
    if not names:
        raise VinescanError(f"{path} holds no {' or '.join(SIGNATURES)} file.")
    with zipfile.ZipFile(path) as archive:
        for name in names:
            _check_signature(name, archive.open(name))
    return [f"/vsizip/{{{path.resolve()}}}/{name}" for name in names]


def _check_signature(name: str, file: IO[bytes]) -> None:
    with file:
        start, suffix = file.read(1024), Path(name).suffix.lower()
    if SIGNATURES[suffix] not in start or b"<OGR" in start:
        raise VinescanError(f"{name} is not a {suffix} file, or is damaged.")
