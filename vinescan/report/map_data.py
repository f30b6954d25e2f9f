"""Everything that the report's map draws, as small as a whole night allows."""

from __future__ import annotations

import base64
from typing import Any, Sequence

import numpy as np
import shapely

from vinescan.arrays import Points
from vinescan.display.layers import (
    COLOURS,
    UNMEASURED_COLOUR,
    Layer,
    canopy_layer,
    closure_layer,
    fruit_layer,
    visible_fruit_layer,
)
from vinescan.mapping.inputs import Snapshot
from vinescan.mapping.windows import Window, window_ends
from vinescan.report.pages import US_UNITS
from vinescan.survey.stored import Survey

MAX_PAGE_BYTES = 23_000_000
BYTES_PER_WINDOW = 130
# The decimals kept of each number that a click shows.
NUMBERS = {
    "start_m": 1,
    "length_m": 1,
    "row_spacing_m": 1,
    "sides": None,
    "frames": None,
    "yield_t_ha": 2,
    "yield_low_t_ha": 2,
    "yield_high_t_ha": 2,
    "fruit_area_m2_per_m": 3,
    "clusters_per_m": 1,
    "closure_pct": 0,
    "canopy_pct": 0,
    "gaps": None,
}


def map_data(
    survey: Survey,
    windows: list[Window],
    snapshots: Sequence[Snapshot],
    leaves: Sequence[dict[str, Any]],
) -> dict[str, Any]:
    """Places are in metres east and south, as a screen has them."""
    plane = survey.plane
    layers = [fruit_layer(windows), closure_layer(windows), canopy_layer(windows)]
    if any(window.weight_at for window in windows):
        layers.insert(1, visible_fruit_layer(windows))
    rows = {key: at for at, key in enumerate(dict.fromkeys((w.block, w.row) for w in windows))}
    outlines = [
        {"block": block.name, "points": _flat(plane.to_metres(*np.array(ring.coords).T))}
        for block in survey.settings.blocks
        if block.outline
        for ring in shapely.get_rings(shapely.get_parts(shapely.from_wkt(block.outline)))
    ]
    lines = [row.line.rough_shape for row in survey.rows if row.number is None]
    return {
        "colours": [*COLOURS, UNMEASURED_COLOUR],
        "usUnits": US_UNITS,
        "layers": [_layer(each) for each in layers if any(v is not None for v in each.values)],
        "rows": list(rows),
        "row": [rows[window.block, window.row] for window in windows],
        "ends": _flat(plane.to_metres(*window_ends(windows).T)),
        "numbers": {
            name: [_short(getattr(window, name), decimals) for window in windows]
            for name, decimals in NUMBERS.items()
        },
        "rowLines": [_flat(shapely.get_coordinates(line) @ [1, 1j]) for line in lines],
        "outlines": outlines,
        "pictures": _pictures(survey, snapshots, rows, len(windows)),
        "leaves": [
            {**leaf, "place": _flat(np.array([plane.point_m(*leaf["place"])]))} for leaf in leaves
        ],
    }


def _layer(layer: Layer) -> dict[str, Any]:
    colours = [*COLOURS, UNMEASURED_COLOUR]
    legends = dict.fromkeys(("metric", "us"), layer.legend())
    if unit := US_UNITS.get(layer.unit.strip()):
        steps = [step * unit.us_per_metric for step in layer.steps]
        legends["us"] = layer._replace(steps=steps, unit=f" {unit.us_name}").legend()
    classes = "".join(str(colours.index(layer.colour(value))) for value in layer.values)
    return {"title": layer.title, "legends": legends, "classes": classes}


def _pictures(
    survey: Survey, snapshots: Sequence[Snapshot], rows: dict[tuple[str, str], int], windows: int
) -> list[tuple[int, float, str]]:
    """Row, station and JPEG: one for each window, thinned evenly where they would not all fit."""
    jpegs = {(side, stamp_ns): jpeg for side, stamp_ns, jpeg in snapshots}
    stamps_ns = np.array([snapshot.stamp_ns for snapshot in snapshots], np.int64)
    best: dict[tuple[int, int], tuple[float, float, bytes]] = {}
    for row, division, sweeps in survey.stored_rows:
        for sweep in sweeps if (row.block, row.name) in rows else ():
            frames = sweep.frames[np.isin(sweep.frames["stamp_ns"], stamps_ns)]
            for frame, at in zip(frames, division.locate(frames["station_m"]).tolist()):
                if at >= 0 and (jpeg := jpegs.get((sweep.side, int(frame["stamp_ns"])))):
                    station_m = float(frame["station_m"])
                    rival = abs(station_m - division.edges_m[at : at + 2].mean()), station_m, jpeg
                    key = rows[row.block, row.name], at
                    best[key] = min(best.get(key, rival), rival)
    pictures, credit_bytes = [], 0.0
    room_bytes = max(MAX_PAGE_BYTES - BYTES_PER_WINDOW * windows, 0) * 3 / 4
    share = min(1, room_bytes / max(sum(len(jpeg) + 20 for *_, jpeg in best.values()), 1))
    for (row_index, _), (_, station_m, jpeg) in sorted(best.items()):
        if credit_bytes >= 0 and share:
            pictures.append((row_index, round(station_m, 1), base64.b64encode(jpeg).decode()))
            credit_bytes -= len(jpeg)
        credit_bytes += share * len(jpeg)
    return pictures


def _flat(points: Points) -> list[float]:
    return list(np.column_stack([points.real, -points.imag]).round(1).ravel().tolist())


def _short(value: float | None, decimals: int | None) -> float | None:
    return None if value is None else round(value, decimals or None)
