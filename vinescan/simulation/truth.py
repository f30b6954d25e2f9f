"""What is really there: row lines, and fruit by window."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from vinescan.arrays import Floats
from vinescan.mapping.windows import window_edges_m
from vinescan.settings import RowLine
from vinescan.simulation import fruit
from vinescan.simulation.vineyard import Vineyard

BLOCK_NAME = "simulated"


class TrueWindow(NamedTuple):
    block: str
    row: int
    longitude: float
    latitude: float
    start_m: float
    length_m: float
    yield_t_ha: float  # on the day of the survey
    harvest_yield_t_ha: float
    clusters_per_m: float
    visible_clusters_per_m: float
    fruit_area_m2_per_m: float  # boxes around the visible part of each cluster, on both faces
    closure_pct: float


def row_lines(vineyard: Vineyard) -> list[RowLine]:
    scenario, lines = vineyard.scenario, []
    for row in range(1, scenario.rows + 1):
        length_m = vineyard.row_length_m(row)
        station_m = np.linspace(
            0, length_m, round(length_m / 1.5) if scenario.curve_radius_m else 2
        )
        degrees = scenario.plane.to_degrees(vineyard.row_points(row, station_m)).tolist()
        lines.append(RowLine(block=BLOCK_NAME, row=str(row), longitude_latitude=degrees))
    return lines


def blocks_geojson(vineyard: Vineyard) -> dict[str, Any]:
    features = [
        {
            "type": "Feature",
            "properties": {"block": line.block, "row": line.row},
            "geometry": {"type": "LineString", "coordinates": line.longitude_latitude},
        }
        for line in row_lines(vineyard)
    ]
    return {"type": "FeatureCollection", "name": BLOCK_NAME, "features": features}


def true_windows(vineyard: Vineyard) -> list[TrueWindow]:
    rows = range(1, vineyard.scenario.rows + 1)
    return [window for row in rows for window in _windows_of_row(vineyard, row)]


def _windows_of_row(vineyard: Vineyard, row: int) -> list[TrueWindow]:
    scenario = vineyard.scenario
    edges_m = window_edges_m(0, vineyard.row_length_m(row), scenario.kit.window_length_m)
    lengths_m = np.diff(edges_m)

    def per_m(station_m: Floats, values: Floats | None = None) -> Floats:
        totals = np.histogram(station_m.clip(*edges_m[[0, -1]]), edges_m, weights=values)[0]
        return np.asarray(np.divide(totals, lengths_m))

    station_m, berries = vineyard.berries(row)
    t_ha_per_berry_kg = per_m(station_m, berries) / scenario.row_spacing_m * 10
    faces = [vineyard.face(row, side) for side in (0, 1)]
    x1, y1, x2, y2 = np.concatenate([face.visible_boxes_m for face in faces]).T
    closures_pct = np.concatenate([face.visible_closure_pct for face in faces])
    visible_per_m = per_m((x1 + x2) / 2)
    columns = np.column_stack(
        [
            scenario.plane.to_degrees(vineyard.row_points(row, edges_m[:-1] + lengths_m / 2)),
            edges_m[:-1],
            lengths_m,
            t_ha_per_berry_kg * fruit.berry_mass_kg(scenario.days_since_fruit_set),
            t_ha_per_berry_kg * fruit.berry_mass_kg(fruit.HARVEST_DAYS),
            per_m(station_m),
            visible_per_m,
            per_m((x1 + x2) / 2, (x2 - x1) * (y2 - y1)),
            per_m((x1 + x2) / 2, closures_pct) / np.where(visible_per_m, visible_per_m, np.nan),
        ]
    )
    return [TrueWindow(BLOCK_NAME, row, *values) for values in columns.tolist()]
