"""Hand samples: a sheet of picked vines, placed on a survey's rows."""

from __future__ import annotations

import math
import re
from pathlib import Path
from typing import Any, Sequence

import numpy as np

from vinescan import compass
from vinescan.calibration.stretches import STRETCH, Weighed, locate, sides_seen
from vinescan.errors import VinescanError
from vinescan.gnss.fix import is_on_earth
from vinescan.mapping.rows import Row
from vinescan.survey.stored import Survey
from vinescan.tables import COORDINATE_HEADINGS, Table, plain

BLUR_M = 0.75  # assumed: about half a vine
KG_PER_LB = 0.45359237
MAX_KG_PER_M = 60
WEIGHT_HEADING = (
    r"((fruit|crop|sample|total)_)?((weight|yield|mass)_)?(in_)?"
    r"(kg|lbs?)(_(per_)?(vine|m|metre|meter))?"
)
HEADINGS = {
    **COORDINATE_HEADINGS,
    "block": "block(_name|_id)?",
    "row": "row(_number|_no|_id)?",
    "from_end": "(from|start|starting)(_end)?|end|counted_from",
    "vine": "((first|start|from)_vine|vine(_from)?)(_numbers?|_no)?",
    "last_vine": "(last|end|to)_vine(_number|_no)?|vine_to",
    "vine_count": "vines|vine_count|number_of_vines",
    "vine_spacing_m": "vine_spacing_m",
    "length_m": "length_m",
}
NUMBERS = (
    "weight",
    "longitude",
    "latitude",
    "last_vine",
    "vine_count",
    "vine_spacing_m",
    "length_m",
)


class _BadSampleError(Exception):
    """Says what is wrong with one line of the sheet."""


def read_samples(survey: Survey, path: Path, vine_spacing_m: float | None) -> Weighed:
    """Lines without a weight were not picked, and are passed over."""
    advice = "Name it kg, kg_per_vine or kg_per_m"
    table = Table(path, {"weight": WEIGHT_HEADING}, HEADINGS, advice=advice)
    columns: dict[str, Sequence[Any]] = {name: table.texts(name) for name in HEADINGS}
    for name in NUMBERS:
        columns[name] = [None if math.isnan(value) else value for value in table.numbers(name)]
    heading, stretches = plain(table.headings["weight"]), []
    for index, values in enumerate(zip(*columns.values())):
        sample = dict(zip(columns, values))
        try:
            if sample["weight"] is not None:
                given_m = sample["vine_spacing_m"] or vine_spacing_m
                sample["vine_spacing_m"] = given_m or _spacing_of_its_block(survey, sample)
                stretches.append(_stretch(survey, sample, heading))
        except _BadSampleError as error:
            raise table.error(index, str(error)) from None
    return Weighed(np.array(stretches, STRETCH), BLUR_M, f"hand samples in {path.name}")


def first_end(row: Row) -> str:
    """Where a row's line begins."""
    return compass.point_of(row.line.points[0] - row.line.points[-1])


def _stretch(survey: Survey, sample: dict[str, Any], heading: str) -> tuple[Any, ...]:
    first, vines = _vines(sample)
    vine_m, length_m = sample["vine_spacing_m"], sample["length_m"]
    if vine_m is not None and not 0.3 <= vine_m <= 6:
        raise _BadSampleError(f"vines {vine_m:g} m apart is not from 0.3 to 6")
    is_per_m, is_per_vine = re.search(r"_(m|metre|meter)$", heading), heading.endswith("vine")
    by_number = first is not None and sample["row"] and survey.settings.rows
    if not vine_m and (by_number or is_per_vine or not (is_per_m or length_m)):
        raise _BadSampleError("the vine spacing is unknown. Give --vine-spacing, or vine_spacing_m")
    if not (length_m or vines or is_per_m or is_per_vine):
        raise _BadSampleError("it does not say how much was picked. Give vine_count or length_m")
    length_m = length_m or (vines or 1) * (vine_m or 1)
    kg = sample["weight"] * (KG_PER_LB if "lb" in heading else 1)
    kg_per_m = kg / (1 if is_per_m else vine_m if is_per_vine else length_m)
    if not (0 <= kg_per_m <= MAX_KG_PER_M and length_m > 0):
        raise _BadSampleError(f"{kg_per_m:.3g} kg a metre is not from 0 to {MAX_KG_PER_M}")
    if by_number and first is not None:
        at, middle_m = _by_number(survey, sample, (first - 1) * vine_m + length_m / 2)
    else:
        at, middle_m = _by_coordinates(survey, sample)
    stretch = at, middle_m - length_m / 2, middle_m + length_m / 2, kg_per_m
    if not sides_seen(survey, np.array([stretch], STRETCH))[0]:
        raise _BadSampleError("the survey did not see that place. Correct it, or clear its weight")
    return stretch


def _spacing_of_its_block(survey: Survey, sample: dict[str, Any]) -> float | None:
    if not any(block.vine_spacing_m for block in survey.settings.blocks):
        return None
    by_name = sample["row"] and survey.settings.rows
    at = _named_rows(survey, sample)[0] if by_name else _by_coordinates(survey, sample)[0]
    return survey.settings.block(survey.rows[at].block).vine_spacing_m


def _vines(sample: dict[str, Any]) -> tuple[int | None, float | None]:
    """The first vine's number, and how many were picked."""
    if not sample["vine"]:
        return None, sample["vine_count"]
    typed = re.fullmatch(r"(\d+)(?:[.,]0+)?(?:\s*(?:-|\u2013|to)\s*(\d+))?", sample["vine"].lower())
    if not typed or not int(typed[1]):
        raise _BadSampleError(f"vine is {sample['vine'][:40]!r}, not a number from 1 or 12-14")
    first, count = int(typed[1]), sample["vine_count"]
    last = int(typed[2]) if typed[2] else sample["last_vine"] or first + (count or 1) - 1
    if count not in (None, abs(last - first) + 1) or last < 1:
        raise _BadSampleError("its vine numbers and its count of vines disagree")
    return int(min(first, last)), abs(last - first) + 1


def _named_rows(survey: Survey, sample: dict[str, Any]) -> list[int]:
    def is_named(name: str, typed: str) -> bool:
        forms = (re.sub(r"^0+(?=\d)|\.0+$", "", text.casefold()) for text in (name, typed))
        return not typed or len(set(forms)) == 1

    found = [
        at
        for at, row in enumerate(survey.rows)
        if is_named(row.block, sample["block"]) and is_named(row.name, sample["row"])
    ]
    if not found:
        raise _BadSampleError(
            f"the survey has no row {sample['row']!r} in block {sample['block']!r}. Its blocks are "
            + ", ".join(survey.blocks)
        )
    return found


def _by_number(survey: Survey, sample: dict[str, Any], along_m: float) -> tuple[int, float]:
    at, *others = _named_rows(survey, sample)
    if others:
        raise _BadSampleError(f"several blocks have a row {sample['row']}. Add a block column")
    line = survey.rows[at].line
    backwards = complex(line.points[0] - line.points[-1])
    if not (sign := compass.sign_along(sample["from_end"], backwards)):
        raise _BadSampleError(
            f"from_end is {sample['from_end'][:40]!r}, but that row's ends are "
            f"{compass.point_of(backwards)} and {compass.point_of(-backwards)}"
        )
    if along_m > line.end_m:
        raise _BadSampleError(f"that vine is past the end of a row of {line.end_m:.0f} m")
    return at, along_m if sign > 0 else line.end_m - along_m


def _by_coordinates(survey: Survey, sample: dict[str, Any]) -> tuple[int, float]:
    longitude, latitude = sample["longitude"], sample["latitude"]
    if longitude is None or latitude is None:
        if survey.settings.rows:
            raise _BadSampleError("it needs row, from_end and vine, or longitude and latitude")
        raise VinescanError(
            "Without row lines, the survey does not know your row numbers. Replay it with "
            "--blocks, or give each sample's longitude and latitude."
        )
    among = _named_rows(survey, sample) if survey.settings.rows else range(len(survey.rows))

    def nearest(*place: float) -> tuple[int, float]:
        if not is_on_earth(*place[::-1]):
            return -1, 0
        rows, station_m = locate(survey, np.nan_to_num([survey.plane.point_m(*place)]), among)
        return int(rows[0]), float(station_m[0])

    at, station_m = nearest(longitude, latitude)
    if at < 0:
        is_swapped = nearest(latitude, longitude)[0] >= 0
        raise _BadSampleError(
            "longitude and latitude are swapped" if is_swapped else "it touches no surveyed row"
        )
    return at, station_m
