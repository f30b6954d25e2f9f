"""A yield monitor's points, each with the stretch of row that is nearer to it than to another."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from vinescan.calibration.stretches import STRETCH, Weighed, locate, sides_seen, t_ha_per_kg_m
from vinescan.errors import VinescanError
from vinescan.monitor.cleaning import clean
from vinescan.monitor.ground import Ground
from vinescan.monitor.records import Layout, read_records
from vinescan.survey.stored import Survey

CONVEYOR_BLUR_M = 2.4  # assumed: a harvester mixes the fruit of a few seconds
MIN_REACH_M, MAX_REACH_M = 0.05, 5.0
MIN_POINTS = 5


def read_two_sided_points(survey: Survey, path: Path) -> Weighed:
    """Those whose row was seen from both sides, which estimators learn and are scored on."""
    weighed = read_yield_points(survey, path)
    return weighed.where(sides_seen(survey, weighed.stretches) == 2)


def read_yield_points(survey: Survey, path: Path) -> Weighed:
    """From `vinescan monitor`'s output, or a table of points. A raw file is cleaned first."""
    try:
        records = read_records(path, Layout())
        if not records.has_unit:
            raise VinescanError(f"The column {records.table.headings['yield']!r} states no unit.")
        places_deg, removed = records.places_deg, np.array(records.removed, object)
        was_cleaned = "removed" in records.table.headings
        if not was_cleaned and records.time_s is not None:
            places_deg, _, removed, _ = clean(
                records, Ground(None, survey.plane), survey.plane, None
            )
    except VinescanError as error:
        raise VinescanError(f"{error} (That is in `vinescan monitor`; give its output.)") from error
    is_kept = (removed == "") & np.isfinite(places_deg[:, 0]) & (records.yields_t_ha >= 0)
    points = survey.plane.to_metres(*places_deg[is_kept].T)
    rows, station_m = locate(survey, np.nan_to_num(points), range(len(survey.rows)))
    order = np.lexsort([station_m, rows])
    order = order[rows[order] >= 0]
    rows, station_m, yields_t_ha = (
        rows[order],
        station_m[order],
        records.yields_t_ha[is_kept][order],
    )
    gaps_m = np.where(np.diff(rows) == 0, np.diff(station_m), np.inf)
    usual_m = np.median(gaps_m) if len(gaps_m) else np.inf
    most_m = np.clip(usual_m / 2, MIN_REACH_M, MAX_REACH_M) if usual_m < np.inf else MAX_REACH_M / 2
    reach_m = np.clip(np.concatenate([[np.inf], gaps_m, [np.inf]]) / 2, MIN_REACH_M, most_m)
    stretches = np.empty(len(rows), STRETCH)
    stretches["row"], stretches["kg_per_m"] = rows, yields_t_ha / t_ha_per_kg_m(survey, rows)
    stretches["start_m"] = station_m - reach_m[: len(rows)]
    stretches["end_m"] = station_m + reach_m[1 : len(rows) + 1]
    stretches = stretches[sides_seen(survey, stretches) > 0]
    if len(stretches) < MIN_POINTS:
        raise VinescanError(
            f"Only {len(stretches)} points of {path} lie on a surveyed row. Check that it is this "
            "vineyard's, and that longitude and latitude are not swapped."
        )
    is_harvesters = was_cleaned or records.time_s is not None
    return Weighed(stretches, CONVEYOR_BLUR_M * is_harvesters, f"yield points in {path.name}")
