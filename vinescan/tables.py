"""Tables as people save and type them: CSV of any dialect, or Excel."""

from __future__ import annotations

import csv
import datetime
import io
import math
import re
import zipfile
from pathlib import Path
from typing import Any, Mapping

from vinescan.archives import checked_members
from vinescan.errors import VinescanError, needing_extra

MAX_BYTES = 100_000_000
MAX_TITLE_ROWS = 30
BLANKS = {"", "-", "na", "n/a", "nan", "null", "none", "#n/a"}
COORDINATE_HEADINGS = {
    "longitude": r"(gps_)?(longitude|long|lon|lng)(_deg|_dd|_wgs84)?",
    "latitude": r"(gps_)?(latitude|lat)(_deg|_dd|_wgs84)?",
}
Columns = Mapping[str, str]  # our name for each, with a pattern for its plain heading


class Table:
    def __init__(
        self,
        path: Path,
        required: Columns,
        optional: Columns,
        rows: list[list[Any]] | None = None,
        advice: str = "Rename a column",
    ) -> None:
        """The header is the first row with every required column, whatever stands above it.

        `advice` ends a message about a column, and may hold {} for that column's name.
        """
        self.path = path
        self.header, self.rows, self.row_numbers = _find_header(path, required, rows, advice)
        self.headings: dict[str, str] = {}
        self._texts: dict[str, list[str]] = {}
        for name, pattern in {**required, **optional}.items():
            rivals = [heading for heading in self.header if re.fullmatch(pattern, plain(heading))]
            if len(rivals) > 1:
                both = " and ".join(map(repr, rivals))
                raise VinescanError(
                    f"{path}: {both} could each be the {name}. {advice.format(name)}."
                )
            if rivals:
                ((self.headings[name], self._texts[name]),) = self.matching(pattern).items()

    def matching(self, pattern: str) -> dict[str, list[str]]:
        return {
            heading: [row[at] for row in self.rows]
            for at, heading in enumerate(self.header)
            if re.fullmatch(pattern, plain(heading))
        }

    def texts(self, name: str) -> list[str]:
        return self._texts.get(name, [""] * len(self.rows))

    def numbers(self, name: str) -> list[float]:
        """NaN for a blank. A comma is a decimal mark."""
        values, texts = [], self.texts(name)
        has_points = any("." in text for text in texts)
        for index, text in enumerate(texts):
            if has_points and "," in text:
                raise self.error(index, f"{name} is {text[:40]!r}, among numbers with points")
            typed = text.rstrip("% \xa0").replace(",", ".").replace("\u2212", "-")
            is_number = re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", typed)
            if not is_number and typed.lower() not in BLANKS:
                raise self.error(index, f"{name} is {text[:40]!r}, which is not a number")
            values.append(float(typed) if is_number else math.nan)
        return values

    def dates(self, name: str) -> list[datetime.date]:
        """Day first or month first, whichever alone fits the whole column."""
        texts = self.texts(name)
        readings = [[_date(text, day_first) for text in texts] for day_first in (True, False)]
        whole = [[date for date in dates if date] for dates in readings if all(dates)]
        if not whole:
            index = min(readings, key=lambda dates: dates.count(None)).index(None)
            raise self.error(index, f"{texts[index][:40]!r} is not a whole date like the others")
        if whole[0] != whole[-1]:
            index = next(at for at, pair in enumerate(zip(*whole)) if pair[0] != pair[1])
            advice = "could be day first or month first. Write dates as 2026-06-30"
            raise self.error(index, f"{texts[index]!r} {advice}")
        return whole[0]

    def error(self, index: int, problem: str) -> VinescanError:
        return VinescanError(f"{self.path}, row {self.row_numbers[index]}: {problem}.")


def _find_header(
    path: Path, required: Columns, given: list[list[Any]] | None, advice: str
) -> tuple[list[str], list[list[str]], list[int]]:
    """Of the readings that have the columns, the one with the most; a title has few."""
    found = [
        (sum(map(bool, headings)), -number, rows)
        for rows in ([given] if given else _readings(path))
        for number, headings in enumerate(([plain(c) for c in r] for r in rows[:MAX_TITLE_ROWS]), 1)
        if all(any(re.fullmatch(p, h) for h in headings) for p in required.values())
    ]
    if not found:
        wanted = " and ".join(required)
        raise VinescanError(f"{path} needs a header row with {wanted}. {advice.format(wanted)}.")
    _, negated_number, rows = max(found, key=lambda candidate: candidate[:2])
    texts = [[_text(cell) for cell in row] for row in rows[-negated_number - 1 :]]
    width = max(at for at, heading in enumerate(texts[0], 1) if heading)
    body = {n: row for n, row in enumerate(texts[1:], 1 - negated_number) if any(row)}
    for number, row in body.items():
        if any(row[width:]) and path.suffix.lower() != ".xlsx":
            problem = "it has more cells than the header. Is a comma unquoted?"
            raise VinescanError(f"{path}, row {number}: {problem}")
    return texts[0][:width], [(row + [""] * width)[:width] for row in body.values()], list(body)


def _readings(path: Path) -> list[list[list[Any]]]:
    """The rows of each sheet, or under each separator."""
    if path.stat().st_size > MAX_BYTES:
        raise VinescanError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for a table.")
    try:
        if path.suffix.lower() == ".xlsx":
            return _sheets(path)
        text = path.read_text("utf-8-sig")
        return [
            list(csv.reader(io.StringIO(text), delimiter=d, skipinitialspace=True)) for d in ",;\t"
        ]
    except (UnicodeDecodeError, csv.Error, zipfile.BadZipFile, KeyError) as error:
        raise VinescanError(f"Cannot read {path}. Save it as 'CSV UTF-8' or as .xlsx.") from error


def _sheets(path: Path) -> list[list[list[Any]]]:
    with needing_extra("office"):
        from openpyxl import load_workbook
    checked_members(path)

    def shown(cell: Any) -> Any:
        is_percentage = isinstance(cell.value, (int, float)) and "%" in cell.number_format
        return 100 * cell.value if is_percentage else cell.value

    sheets = load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True).worksheets
    return [[list(map(shown, row)) for row in sheet.iter_rows()] for sheet in sheets]


def _text(cell: Any) -> str:
    return "" if cell is None else str(cell).strip()


def plain(heading: Any) -> str:
    return "_".join(re.findall(r"[^\W_]+", _text(heading).casefold().replace("%", " pct ")))


def _date(text: str, day_first: bool) -> datetime.date | None:
    """None unless the text gives a day, a month and a year, in this order if that matters."""
    from dateutil import parser as date_parser

    is_year_first = bool(re.match(r"\d{4}", text))
    try:
        one, other = (
            date_parser.parse(
                text, default=fill, dayfirst=day_first and not is_year_first, ignoretz=True
            )
            for fill in (datetime.datetime(1904, 1, 1), datetime.datetime(1908, 3, 3))
        )
    except (ValueError, OverflowError):
        return None
    lead = re.match(r"(\d{1,2})[-/.]\d{1,2}[-/.]", text)
    if one.date() != other.date():
        return None
    return None if lead and int(lead[1]) != (one.day if day_first else one.month) else one.date()
