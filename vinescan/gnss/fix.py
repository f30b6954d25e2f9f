"""The one type that every GNSS protocol decodes to."""

from __future__ import annotations

import datetime
import math
from enum import Enum
from typing import NamedTuple

SECOND_NS = 10**9
DAY_NS = 86_400 * SECOND_NS
EPOCH = datetime.datetime(1970, 1, 1)


class Mode(str, Enum):
    SINGLE = "single"
    DGNSS = "dgnss"
    SBAS = "sbas"
    RTK_FLOAT = "rtk_float"
    RTK_FIXED = "rtk_fixed"
    DEAD_RECKONING = "dead_reckoning"


class Fix(NamedTuple):
    """One epoch with a position. NaN marks what the receiver did not send."""

    time_of_day_ns: int  # UTC
    day: int | None  # since 1970; None until the receiver has sent a date
    latitude: float
    longitude: float
    height_m: float  # above the WGS 84 ellipsoid
    mode: Mode
    sigma_m: float = math.nan  # horizontal
    velocity_m_s: complex | None = None  # east + north * 1j
    covariance_m2: tuple[float, ...] | None = None  # 3 x 3, east-north-up
    arrival_ns: int = 0  # of the epoch's first message, on the caller's clock

    @property
    def utc_ns(self) -> int | None:
        return None if self.day is None else self.day * DAY_NS + self.time_of_day_ns

    def dated_near(self, utc_ns: int) -> Fix:
        """Take the date that puts this fix within twelve hours of the given time."""
        return self._replace(day=(utc_ns - self.time_of_day_ns + DAY_NS // 2) // DAY_NS)

    def iso_time(self) -> str:
        """ISO 8601, or only the time of day where there is no date."""
        text = iso_utc((self.day or 0) * DAY_NS + self.time_of_day_ns)
        return text if self.day is not None else text.partition("T")[2]


def diagonal_covariance_m2(east_m: float, north_m: float, up_m: float) -> tuple[float, ...] | None:
    """From standard deviations, unless one is missing."""
    if not all(sigma_m > 0 for sigma_m in (east_m, north_m, up_m)):
        return None
    return (east_m**2, 0, 0, 0, north_m**2, 0, 0, 0, up_m**2)


def utc_date(utc_ns: int) -> datetime.date:
    return EPOCH.date() + datetime.timedelta(utc_ns // DAY_NS)


def iso_utc(utc_ns: int) -> str:
    moment = EPOCH + datetime.timedelta(milliseconds=(utc_ns + 500_000) // 10**6)
    return moment.isoformat(timespec="milliseconds") + "Z"


def days_since_1970(date: datetime.date) -> int:
    return (date - EPOCH.date()).days


def is_on_earth(latitude: float, longitude: float) -> bool:
    """Receivers without a fix often send 0, 0."""
    return abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude, longitude) != (0, 0)
