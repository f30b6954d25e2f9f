"""A yield monitor's file: which columns are which, and in what units."""

from __future__ import annotations

import datetime
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from vinescan import gis
from vinescan.arrays import Floats
from vinescan.errors import VinescanError
from vinescan.tables import COORDINATE_HEADINGS, Table, plain

UNIT_PATTERNS = {
    "t/ha": r"(t|tonnes?)_?(per_)?(ha|hectare)",
    "kg/m": r"kg_?(per_)?(m|metre|meter)",
    "ton/acre": r"(t|tons?)_?(per_)?(ac|acre)",
}
T_HA_PER_TON_ACRE = 0.90718474 / 0.40468564224
YIELD_HEADING = rf"(dry_|wet_)?(yield|yld)(_.*)?|{'|'.join(UNIT_PATTERNS.values())}"
HEADINGS = {
    **COORDINATE_HEADINGS,
    "x": r"(x|east|easting|eastings)(_m)?",
    "y": r"(y|north|northing|northings)(_m)?",
    "lag": r"lag_applied_s|time_?offset",
    "removed": "removed",
}
TIME_HEADING = r"(utc_|gps_|iso_)?(date_?)?time(_?stamp)?(_s|_utc)?"
DAY_S = 86_400


class Layout(NamedTuple):
    """What the user says of the file. The rest is told from its headings."""

    yield_column: str | None = None
    x_column: str | None = None
    y_column: str | None = None
    time_column: str | None = None
    unit: str | None = None
    crs: str | None = None
    row_spacing_m: float | None = None


class Records(NamedTuple):
    table: Table
    places_deg: Floats  # NaN where there is none
    yields_t_ha: Floats
    has_unit: bool
    time_s: Floats | None
    lag_applied_s: float  # by the harvester or an earlier cleaning
    removed: list[str]  # by an earlier cleaning


def read_records(path: Path, layout: Layout) -> Records:
    patterns = {"yield": YIELD_HEADING, **HEADINGS}
    for name, heading in zip(("yield", "x", "y"), layout):
        patterns[name] = re.escape(plain(heading)) if heading else patterns[name]
    features, rows = None, None
    if path.suffix.lower() in gis.SUFFIXES:
        features = gis.read_features(path, layout.crs)
        rows = [list(features.fields), *map(list, zip(*features.fields.values()))]
    table = Table(path, {"yield": patterns.pop("yield")}, patterns, rows, "Use --{}-column")
    if features:
        points = shapely.centroid(features.shapes)[np.array(table.row_numbers, int) - 2]
        places_deg = np.column_stack([shapely.get_x(points), shapely.get_y(points)])
    else:
        places_deg = _places_deg(table, layout)
    is_place = (np.abs(places_deg) <= [180, 90]).all(axis=1) & places_deg.any(axis=1)
    if not is_place.any():
        raise VinescanError(f"{path} has no position on Earth. Are longitude and latitude swapped?")
    lags_s = np.abs(np.nan_to_num(table.numbers("lag")))
    if 0 < np.count_nonzero(lags_s) < np.isfinite(table.numbers("lag")).sum():
        raise VinescanError(f"{path} has a lag applied to only some records. Clean them apart.")
    factor = _t_ha_per_unit(table, layout)
    return Records(
        table,
        np.where(is_place[:, None], places_deg, np.nan),
        np.array(table.numbers("yield")) * (factor or 1),
        factor is not None,
        _time_s(table, layout.time_column),
        float(lags_s.max()),
        table.texts("removed"),
    )


def _places_deg(table: Table, layout: Layout) -> Floats:
    is_named = layout.x_column or layout.y_column
    if not is_named and {"longitude", "latitude"} <= table.headings.keys():
        return np.column_stack([table.numbers("longitude"), table.numbers("latitude")])
    if not {"x", "y"} <= table.headings.keys():
        raise VinescanError(
            f"{table.path} has no columns of position. Use --x-column and --y-column."
        )
    if not layout.crs:
        raise VinescanError(
            f"Give the coordinate system of {table.headings['x']!r} and {table.headings['y']!r} "
            "with --crs, such as EPSG:28354, or EPSG:4326 for degrees."
        )
    return gis.to_degrees(np.column_stack([table.numbers("x"), table.numbers("y")]), layout.crs)


def _t_ha_per_unit(table: Table, layout: Layout) -> float | None:
    heading = table.headings["yield"]
    stated = [
        u for u, words in UNIT_PATTERNS.items() if re.search(rf"(^|_)({words})$", plain(heading))
    ]
    if layout.unit not in (None, *UNIT_PATTERNS):
        raise VinescanError(f"--unit is one of {', '.join(UNIT_PATTERNS)}.")
    if stated and layout.unit not in (None, *stated):
        raise VinescanError(
            f"The column {heading!r} is in {stated[0]}, but --unit is {layout.unit}."
        )
    unit = layout.unit or next(iter(stated), None)
    if unit != "kg/m":
        return {"t/ha": 1, "ton/acre": T_HA_PER_TON_ACRE, None: None}[unit]
    if not layout.row_spacing_m:
        raise VinescanError("Yield in kg/m needs --row-spacing to become t/ha.")
    return 10 / layout.row_spacing_m


def _time_s(table: Table, heading: str | None) -> Floats | None:
    """Of several columns of time, the one that also tells the day."""
    pattern = re.escape(plain(heading)) if heading else TIME_HEADING
    columns = {name: texts for name, texts in table.matching(pattern).items() if any(texts)}
    if heading and not columns:
        raise VinescanError(f"{table.path} has no column {heading!r}.")
    clocks = {
        name for name, texts in columns.items() if _clock_s(next(filter(None, texts))) is not None
    }
    names = [name for name in columns if name not in clocks] or list(clocks)
    if len(names) > 1:
        both = " and ".join(map(repr, sorted(names)))
        raise VinescanError(f"{table.path}: {both} could each be the time. Use --time-column.")
    if not names:
        return None
    seconds = []
    for index, text in enumerate(columns[names[0]]):
        value = (_clock_s if names[0] in clocks else _instant_s)(text) if text else np.nan
        if value is None:
            raise table.error(index, f"{text[:40]!r} is not seconds, a time of day or ISO 8601")
        seconds.append(value)
    time_s = np.array(seconds)
    known = np.isfinite(time_s)
    if names[0] in clocks:  # harvest runs through midnight, and over several nights
        time_s[known] += DAY_S * np.cumsum(np.diff(time_s[known], prepend=0) < -60)
    elif np.nanmedian(time_s) > 1e11:
        time_s /= 1000
    return time_s


def _clock_s(text: str) -> float | None:
    """A date before the time is passed over, since it may be day first or month first."""
    clock = r"(?:\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}\s+)?(\d{1,2}):(\d\d):(\d\d(?:[.,]\d+)?)\s*([ap]m)?"
    if not (parts := re.fullmatch(clock, text.lower())):
        return None
    hours = int(parts[1]) % 12 + 12 * (parts[4] == "pm") if parts[4] else int(parts[1])
    return 3600 * hours + 60 * int(parts[2]) + float(parts[3].replace(",", "."))


def _instant_s(text: str) -> float | None:
    from dateutil.parser import isoparse

    try:
        if re.fullmatch(r"\d+([.,]\d*)?", text):
            return float(text.replace(",", "."))
        instant = isoparse(text.replace("/", "-"))
    except ValueError:
        return None
    return float(instant.replace(tzinfo=instant.tzinfo or datetime.timezone.utc).timestamp())
