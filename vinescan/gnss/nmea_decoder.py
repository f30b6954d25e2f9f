"""NMEA 0183: GGA and RMC for position, VTG for velocity, GST for accuracy, ZDA for the date."""

from __future__ import annotations

import cmath
import contextlib
import datetime
import math
import re
from typing import Any

import pynmea2

from vinescan.gnss.fix import Fix, Mode, days_since_1970, diagonal_covariance_m2, is_on_earth

MAX_SENTENCE_BYTES = 200
SENTENCE = re.compile(rb"\$[A-OQ-Z][A-Z](?:GGA|RMC|VTG|GST|ZDA),[ -#%-)+-~]{0,180}\*[0-9A-Fa-f]{2}")
ANY_SENTENCE = re.compile(rb"\$[ -#%-)+-~]{0,190}\*\w\w\r?\n?")
KNOT_M_S = 1852 / 3600
SBAS_STATIONS = range(120, 159)  # receivers give the satellite's number as the station
GGA_MODES = {
    1: Mode.SINGLE,
    2: Mode.DGNSS,
    3: Mode.SINGLE,
    4: Mode.RTK_FIXED,
    5: Mode.RTK_FLOAT,
    6: Mode.DEAD_RECKONING,
    9: Mode.SBAS,
}
RMC_MODES = {
    "": Mode.SINGLE,
    "A": Mode.SINGLE,
    "P": Mode.SINGLE,
    "D": Mode.DGNSS,
    "R": Mode.RTK_FIXED,
    "F": Mode.RTK_FLOAT,
    "E": Mode.DEAD_RECKONING,
}


class NmeaDecoder:
    """Joins sentences by time of day. A fix comes out when its epoch has ended."""

    def __init__(self) -> None:
        self.heard: set[str] = set()  # kinds of message, valid or not
        self.good_bytes = 0
        self._buffer, self._arrival_ns = b"", 0
        self._time: datetime.time | None = None
        self._sentences: dict[str, Any] = {}
        self._last_utc_ns: int | None = None

    def feed(self, data: bytes, arrival_ns: int = 0) -> list[Fix]:
        buffer, end, fixes = self._buffer + data, 0, []
        for match in SENTENCE.finditer(buffer):
            end = match.end()
            try:
                sentence = pynmea2.parse(match[0].decode(), check=True)
            except pynmea2.ParseError:
                continue
            time = self._time if sentence.sentence_type == "VTG" else sentence.timestamp
            if time != self._time:
                fixes += self.flush()
                self._arrival_ns = arrival_ns
            self.heard.add("position" if sentence.sentence_type in ("GGA", "RMC") else "other")
            self._time = time
            self._sentences[sentence.sentence_type] = sentence
        self.good_bytes += sum(map(len, ANY_SENTENCE.findall(buffer))) - sum(
            map(len, ANY_SENTENCE.findall(self._buffer))
        )
        self._buffer = buffer[end:][-MAX_SENTENCE_BYTES:]
        return fixes

    def flush(self) -> list[Fix]:
        sentences, self._sentences = self._sentences, {}
        if not isinstance(self._time, datetime.time):
            return []
        try:
            fix = _fix(self._time, sentences)
        except (ValueError, TypeError):  # fields that make no sense under a valid checksum
            return []
        if fix is None:
            return []
        if fix.day is None and self._last_utc_ns is not None:
            fix = fix.dated_near(self._last_utc_ns)
        self._last_utc_ns = fix.utc_ns
        return [fix._replace(arrival_ns=self._arrival_ns)]


def _fix(time: datetime.time, sentences: dict[str, Any]) -> Fix | None:
    gga, rmc, gst = (sentences.get(name) for name in ("GGA", "RMC", "GST"))
    if rmc and rmc.status != "A":
        rmc = None
    mode, height_m = None, math.nan
    if gga:
        mode = GGA_MODES.get(gga.gps_qual)
        if mode is Mode.DGNSS and _number(gga.ref_station_id) in SBAS_STATIONS:
            mode = Mode.SBAS
        height_m = _number(gga.altitude) + float(gga.geo_sep or 0)
    elif rmc:
        mode = RMC_MODES.get(rmc.mode_indicator)
    position = gga or rmc
    if mode is None or position is None or not (position.lat and position.lon):
        return None
    if position.lat_dir not in ("N", "S") or position.lon_dir not in ("E", "W"):
        return None
    if not is_on_earth(position.latitude, position.longitude):
        return None
    seconds = (time.hour * 60 + time.minute) * 60 + time.second
    deviations = (
        (gst.std_dev_longitude, gst.std_dev_latitude, gst.std_dev_altitude) if gst else (None,) * 3
    )
    east_m, north_m, up_m = map(_number, deviations)
    return Fix(
        (seconds * 1000 + round(time.microsecond / 1000)) * 10**6,
        _day(rmc, sentences.get("ZDA")),
        position.latitude,
        position.longitude,
        height_m,
        mode,
        math.hypot(east_m, north_m),
        _velocity(rmc, sentences.get("VTG")),
        diagonal_covariance_m2(east_m, north_m, up_m),
    )


def _day(rmc: Any, zda: Any) -> int | None:
    """Dates count only in an epoch with a fix: before one, receivers send nonsense."""
    if rmc and isinstance(rmc.datestamp, datetime.date):
        return days_since_1970(rmc.datestamp)
    if zda:
        with contextlib.suppress(ValueError, TypeError):
            return days_since_1970(zda.datestamp)
    return None


def _velocity(rmc: Any, vtg: Any) -> complex | None:
    readings = [(rmc.spd_over_grnd, rmc.true_course)] if rmc else []
    readings += [(vtg.spd_over_grnd_kts, vtg.true_track)] if vtg and vtg.faa_mode != "N" else []
    for knots, course_deg in readings:
        velocity = (
            _number(knots) * KNOT_M_S * cmath.exp(1j * math.radians(90 - _number(course_deg)))
        )
        if cmath.isfinite(velocity):
            return velocity
    return None


def _number(field: Any) -> float:
    try:
        number = float(field)
    except (ValueError, TypeError):
        return math.nan
    return number if math.isfinite(number) else math.nan
