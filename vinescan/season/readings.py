"""Dated closure readings, from surveys, photo folders and tables."""

from __future__ import annotations

import datetime
import math
import re
from pathlib import Path
from typing import Iterator, NamedTuple, Sequence

import numpy as np

from vinescan.errors import VinescanError
from vinescan.perception.exif import place_and_time
from vinescan.perception.image_files import images_in, is_visible
from vinescan.perception.photos import analyze_photos
from vinescan.season.history import Visit, read_visits
from vinescan.tables import Table

TRACTOR, PHONE, TABLE = "tractor", "phone", "table"
CLOSURE_HEADING = "((cluster_)?closure|vcc)(_pct)?"


class Reading(NamedTuple):
    block: str
    source: str
    date: datetime.date
    closure_pct: float  # NaN where it was looked for and not measured
    place: str = ""  # the same on every date, if the same window or cluster was read again


def read_readings(
    paths: Sequence[Path], models: Sequence[Path] = ()
) -> tuple[list[Reading], list[Visit]]:
    """Also all that the surveys among them measured."""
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
    visits = read_visits(surveys)
    for block, place, date, window in visits:
        closure_pct = math.nan if window.closure_pct is None else window.closure_pct
        source = "simulated " * window.simulated + TRACTOR
        readings.append(Reading(block, source, date, closure_pct, str(place)))
    return readings, visits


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
    if taken := place_and_time(photo)["taken"]:
        return datetime.datetime.fromisoformat(taken).date()
    raise VinescanError(f"{photo} has no date. Name its folder like 2026-06-30.")
