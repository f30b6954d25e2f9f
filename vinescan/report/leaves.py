"""The layer that `vinescan leaf --out` writes, read back for the map."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from vinescan.errors import VinescanError
from vinescan.gis import read_features
from vinescan.leaf import LAYER_FILE

SHOWN = ("image", "disease", "grade", "severity_pct", "taken", "advice")


def read_leaves(path: Path) -> list[dict[str, Any]]:
    shapes, fields = read_features(path / LAYER_FILE if path.is_dir() else path)
    if "disease" not in fields:
        raise VinescanError(f"{path} is not a layer from `vinescan leaf --out`: it has no disease.")
    return [
        {
            "place": shape.centroid.coords[0],
            **{name: _text(fields[name][at]) if name in fields else "" for name in SHOWN},
        }
        for at, shape in enumerate(shapes)
        if shape
    ]


def _text(value: object) -> str:
    return "" if value is None or value != value else str(value)
