"""Where and when a photo was taken."""

from __future__ import annotations

import contextlib
import datetime
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image

from vinescan.gnss.fix import is_on_earth

GPS = ExifTags.GPS


def place_and_time(path: Path) -> dict[str, Any]:
    """None for whatever the photo lacks, or holds in a form that makes no sense."""
    found: dict[str, Any] = dict.fromkeys(("longitude", "latitude", "taken"))
    gps: dict[int, Any] = {}
    details: dict[int, Any] = {}
    with contextlib.suppress(OSError), Image.open(path) as image:
        exif = image.getexif()
        gps, details = exif.get_ifd(ExifTags.IFD.GPSInfo), exif.get_ifd(ExifTags.IFD.Exif)
    with contextlib.suppress(KeyError, ValueError, TypeError):
        typed = details[ExifTags.Base.DateTimeOriginal]
        found["taken"] = datetime.datetime.strptime(typed, "%Y:%m:%d %H:%M:%S").isoformat()
    with contextlib.suppress(KeyError, ValueError, TypeError):
        longitude = _degrees(gps[GPS.GPSLongitude]) * {"E": 1, "W": -1}[gps[GPS.GPSLongitudeRef]]
        latitude = _degrees(gps[GPS.GPSLatitude]) * {"N": 1, "S": -1}[gps[GPS.GPSLatitudeRef]]
        if is_on_earth(latitude, longitude):
            found.update(longitude=round(longitude, 7), latitude=round(latitude, 7))
    return found


def _degrees(parts: tuple[float, ...]) -> float:
    return sum(float(part) / 60**index for index, part in enumerate(parts))
