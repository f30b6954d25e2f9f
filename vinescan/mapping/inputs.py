"""What the mapper takes besides observations and settings."""

from __future__ import annotations

from typing import NamedTuple

from vinescan.optics import Intrinsics


class Position(NamedTuple):
    stamp_ns: int
    longitude: float
    latitude: float
    sigma_m: float  # horizontal


class Velocity(NamedTuple):
    stamp_ns: int
    east_north_m_s: complex


class ClockReading(NamedTuple):
    """Ties the kit's stamps to UTC."""

    stamp_ns: int
    utc_ns: int


class CameraInfo(NamedTuple):
    side: str
    stamp_ns: int
    intrinsics: Intrinsics


class Snapshot(NamedTuple):
    """A small picture of a frame, with its overlay."""

    side: str
    stamp_ns: int
    jpeg: bytes


class PublishedWindow(NamedTuple):
    """A window that an earlier run of the mapper sent out."""

    window_id: str
    block: str
    row: str
    stamp_ns: int
