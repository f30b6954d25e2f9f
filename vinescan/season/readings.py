"""Dated closure readings, from surveys, photo folders and tables."""

from __future__ import annotations

import datetime
import json
import logging
import math
import re
from pathlib import Path
from typing import Iterator, NamedTuple, Sequence

import numpy as np
import shapely
from PIL import ExifTags, Image

from vinescan.errors import VinescanError
from vinescan.geodesy import LocalPlane
from vinescan.labels.example import images_in, is_visible
from vinescan.perception.photos import analyze_photos
from vinescan.survey.summary import SURVEY_FORMAT
from vinescan.tables import Table

logger = logging.getLogger(__name__)

TRACTOR, PHONE, TABLE = "tractor", "phone", "table"
CLOSURE_HEADING = "((cluster_)?closure|vcc)(_pct)?"
ENDS = ("start_longitude", "start_latitude", "end_longitude", "end_latitude")
NIGHT_ENDS_H = 6  # a survey in the small hours belongs to the evening before


class Reading(NamedTuple):
    block: str
    source: str
    date: datetime.date
    closure_pct: float  # NaN where it was looked for and not measured
    place: str = ""  # the same on every date, if the same window or cluster was read again


def read_readings(paths: Sequence[Path], models: Sequence[Path] = ()) -> list[Reading]:
    readings: list[Reading] = []
    surveys = []
    for path in dict.fromkeys(path.resolve() for path in paths):
        if not path.exists():
            raise VinescanError(f"{path} does not exist.")
        if path.is_file():
            readings += _from_table(path)
        elif (path / "summary.json").exists():
            surveys.append(path)
        else:
            readings += _from_photos(path, models)
    return readings + _from_surveys(surveys)


def _from_table(path: Path) -> Iterator[Reading]:
    required = {"date": "(survey_|sample_)?date|day", "closure": CLOSURE_HEADING}
    optional = {
        "block": "block(_name|_id)?",
        "source": "source|camera|device",
        "place": "(window|cluster)(_id)?",
    }
    table = Table(path, required, optional)
    closures_pct = table.numbers("closure")
    for index, closure_pct in enumerate(closures_pct):
        if closure_pct < 0 or closure_pct > 100:
            raise table.error(index, f"a closure of {closure_pct:g} is not from 0 to 100")
    if not any(closure_pct > 1 for closure_pct in closures_pct):
        raise VinescanError(f"{path} has no closure above 1. Give it in per cent, from 0 to 100.")
    blocks, sources = table.texts("block"), table.texts("source")
    for name, texts in (("block", blocks), ("source", sources)):
        if any(texts) and not all(texts):
            raise table.error(texts.index(""), f"the {name} is empty, although other rows give one")
    columns = blocks, sources, table.dates("date"), table.texts("place"), closures_pct
    for block, source, date, place, closure_pct in zip(*columns):
        yield Reading(block or "1", source.lower() or TABLE, date, closure_pct, place)


def _from_photos(folder: Path, models: Sequence[Path]) -> Iterator[Reading]:
    """The block is the folder that holds the dated folders, or else the photos' own folder."""
    photos = [p for p in images_in(folder.rglob("*")) if is_visible(p.parent)]
    photos = [
        photo for photo in photos if not re.search(r"\.(overlay|canopy|berries)\b", photo.name)
    ]
    if not photos:
        raise VinescanError(f"{folder} is not a survey, and holds no photos.")
    named_dates = [_date_in(photo.parent.name) for photo in photos]
    dates = [named or _date_taken(photo) for named, photo in zip(named_dates, photos)]
    for photo, named, date, result in zip(
        photos, named_dates, dates, analyze_photos(photos, models=models)
    ):
        if "error" in result:
            raise VinescanError(f"Cannot read {photo}: {result['error']}.")
        closures_pct = [
            c["closure_pct"] for c in result["clusters"] if c["closure_pct"] is not None
        ]
        block = (photo.parent.parent if named else photo.parent).name
        yield Reading(
            block, PHONE, date, float(np.mean(closures_pct)) if closures_pct else math.nan
        )


def _date_in(name: str) -> datetime.date | None:
    parts = re.search(r"(?<!\d)(20\d\d)[-_. ]?(\d\d)[-_. ]?(\d\d)(?!\d)", name)
    try:
        return datetime.date(*map(int, parts.groups())) if parts else None
    except ValueError as error:
        raise VinescanError(f"The folder {name} is not named year, month, day: {error}.") from error


def _date_taken(photo: Path) -> datetime.date:
    try:
        with Image.open(photo) as image:
            taken = image.getexif().get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal]
        return datetime.datetime.strptime(taken[:10], "%Y:%m:%d").date()
    except (OSError, KeyError, ValueError) as error:
        raise VinescanError(f"{photo} has no date. Name its folder like 2026-06-30.") from error


def _from_surveys(folders: list[Path]) -> list[Reading]:
    """Windows are matched on the ground, since rows laid from a track get new names each night."""
    readings: list[Reading] = []
    known_lines, known_names, plane, networks = np.empty(0, object), [], None, set()
    for folder in folders:
        summary = json.loads((folder / "summary.json").read_bytes())
        if summary.get("format") != SURVEY_FORMAT or not summary["started_utc"]:
            raise VinescanError(
                f"{folder} has no date from GNSS, or is not of format {SURVEY_FORMAT}."
            )
        names = ("block", "closure_pct", "row_spacing_m", *ENDS)
        table = Table(folder / "windows.csv", {name: name for name in names}, {})
        if not table.row_numbers:
            raise VinescanError(f"{folder} has no windows.")
        ends_deg = np.column_stack([table.numbers(name) for name in ENDS]).reshape(-1, 2)
        plane = plane or LocalPlane(*ends_deg[0])
        ends = plane.to_metres(*ends_deg.T)
        lines = shapely.linestrings(np.column_stack([ends.real, ends.imag]).reshape(-1, 2, 2))
        reach_m = 0.45 * min(table.numbers("row_spacing_m"))
        nearest = shapely.STRtree(known_lines).query_nearest(shapely.centroid(lines), reach_m)
        matches = dict(nearest.T.tolist())
        started = datetime.datetime.fromisoformat(summary["started_utc"][:19])
        date = (started + datetime.timedelta(hours=ends_deg[0, 0] / 15 - NIGHT_ENDS_H)).date()
        source = "simulated " * summary["simulated"] + TRACTOR
        networks |= {models["berry"] for models in summary["models"]}
        for at, (block, closure_pct) in enumerate(
            zip(table.texts("block"), table.numbers("closure_pct"))
        ):
            if at not in matches:
                known_names.append(block)
            place = matches.get(at, len(known_names) - 1)
            readings.append(Reading(known_names[place], source, date, closure_pct, str(place)))
        known_lines = np.concatenate([known_lines, np.delete(lines, list(matches))])
    if len(networks) > 1:
        logger.warning("These surveys used different berry networks. Replay them with one.")
    return readings
