"""Each block's canopy and yield on each night that it was surveyed."""

from __future__ import annotations

import datetime
import logging
from collections import defaultdict
from pathlib import Path
from typing import Iterable, NamedTuple, Sequence

import numpy as np
import shapely

from vinescan.errors import VinescanError
from vinescan.geodesy import LocalPlane
from vinescan.mapping.windows import Window, mean_along_rows, window_ends
from vinescan.survey.stored import read_summary, read_windows

logger = logging.getLogger(__name__)

NIGHT_ENDS_H = 6  # a survey in the small hours belongs to the evening before


class Visit(NamedTuple):
    """One window on one night."""

    block: str  # as the first survey to see this place named it
    place: int
    date: datetime.date
    window: Window


class Night(NamedTuple):
    block: str
    date: datetime.date
    surveyed_length_m: float
    canopy_pct: float | None
    fruit_area_m2_per_m: float | None
    yield_t_ha: float | None
    weight_at: str
    simulated: bool


def read_visits(folders: Sequence[Path]) -> list[Visit]:
    """Windows are matched on the ground, since rows laid from a track get new names each night."""
    visits: list[Visit] = []
    known_lines, known_names, plane, networks = np.empty(0, object), [], None, set()
    for folder in folders:
        summary, windows = read_summary(folder), read_windows(folder)
        if not (summary["started_utc"] and windows):
            raise VinescanError(f"{folder} has no windows, or no date from GNSS.")
        plane = plane or LocalPlane(windows[0].longitude, windows[0].latitude)
        lines = shapely.linestrings(plane.to_east_north(window_ends(windows)).reshape(-1, 2, 2))
        reach_m = 0.45 * min(window.row_spacing_m for window in windows)
        nearest = shapely.STRtree(known_lines).query_nearest(shapely.centroid(lines), reach_m)
        matches = dict(nearest.T.tolist())
        started = datetime.datetime.fromisoformat(summary["started_utc"][:19])
        date = (started + datetime.timedelta(hours=windows[0].longitude / 15 - NIGHT_ENDS_H)).date()
        networks |= {models["berry"] for models in summary["models"]}
        for at, window in enumerate(windows):
            if at not in matches:
                known_names.append(window.block)
            place = matches.get(at, len(known_names) - 1)
            visits.append(Visit(known_names[place], place, date, window))
        known_lines = np.concatenate([known_lines, np.delete(lines, list(matches))])
    if len(networks) > 1:
        logger.warning("These surveys used different berry networks. Replay them with one.")
    return visits


def nights_of(visits: Iterable[Visit]) -> list[Night]:
    groups = defaultdict(list)
    for block, _, date, window in visits:
        groups[block, date, window.simulated].append(window)
    return [
        Night(
            block,
            date,
            sum(window.length_m for window in windows),
            mean_along_rows(windows, "canopy_pct"),
            mean_along_rows(windows, "fruit_area_m2_per_m"),
            mean_along_rows(windows, "yield_t_ha"),
            " or ".join(sorted({window.weight_at for window in windows} - {""})),
            simulated,
        )
        for (block, date, simulated), windows in sorted(groups.items())
    ]
