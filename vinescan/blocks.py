"""Row lines from a GeoJSON file."""

from __future__ import annotations

import json
import re
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import Any

from vinescan.errors import VinescanError
from vinescan.settings import RowLine, validate

MAX_FILE_BYTES = 50_000_000
MAX_ROWS = 20_000
BLOCK_KEYS = ("block", "block_name", "block_id")
ROW_KEYS = ("row", "row_number", "row_id", "name")
SPACING_KEYS = ("row_spacing_m", "row_spacing")


def read_row_lines(path: Path) -> list[RowLine]:
    """Every LineString is a row. Posts, outlines and other features are passed over."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise VinescanError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB.")
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise VinescanError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise VinescanError(f"{path} is not GeoJSON: {error}.") from error
    try:
        lines = _lines(document)
    except (AttributeError, KeyError, IndexError, TypeError, ValueError) as error:
        raise VinescanError(f"{path} is JSON, but not well-formed GeoJSON features.") from error
    if not lines:
        raise VinescanError(
            f"{path} has no row lines (LineString features). Without them, give --row-spacing."
        )
    if len(lines) > MAX_ROWS:
        raise VinescanError(f"{path} has {len(lines)} rows, over the limit of {MAX_ROWS}.")
    rows = []
    pieces: Counter[tuple[str, str]] = Counter()
    for number, (properties, points) in enumerate(lines, start=1):
        block, row = (
            _text(properties, BLOCK_KEYS) or "1",
            _text(properties, ROW_KEYS) or str(number),
        )
        where = f"{path}, row {row}"
        if len(points) < 2:
            raise VinescanError(f"{where}: a line needs two different points.")
        if not all(abs(longitude) <= 180 and abs(latitude) <= 90 for longitude, latitude in points):
            raise VinescanError(
                f"{where}: {points[0]} is not longitude, latitude in degrees. Save the file in "
                "WGS 84 (EPSG:4326), longitude first."
            )
        pieces[block, row] += 1
        values = {
            "block": block,
            "row": row if pieces[block, row] == 1 else f"{row}.{pieces[block, row]}",
            "longitude_latitude": points,
            "row_spacing_m": _text(properties, SPACING_KEYS) or None,
        }
        rows.append(validate(RowLine, values, where))
    return rows


def _lines(document: Any) -> list[tuple[dict[str, Any], list[tuple[float, float]]]]:
    lines = []
    for feature in document.get("features", [document]):
        geometry = feature.get("geometry", feature) or {}
        properties = {
            re.sub(r"\W+", "_", key.strip().lower()): value
            for key, value in (feature.get("properties") or {}).items()
        }
        if geometry.get("type") in ("LineString", "MultiLineString"):
            parts = geometry["coordinates"]
            for part in [parts] if geometry["type"] == "LineString" else parts:
                points = ((float(point[0]), float(point[1])) for point in part)
                lines.append((properties, [point for point, _ in groupby(points)]))
    return lines


def _text(properties: dict[str, Any], keys: tuple[str, ...]) -> str:
    value = next((properties[key] for key in keys if properties.get(key) not in (None, "")), "")
    return f"{value:.12g}" if isinstance(value, float) else str(value).strip()
