"""Messages to core types."""

from __future__ import annotations

import cmath
import json
import math
import struct
from typing import Any, Callable

import numpy as np
from rosbags.serde import SerdeError

from vinescan.bags import topics
from vinescan.bags.cdr import nanoseconds_of, typestore
from vinescan.bags.encode import GROUND_AUGMENTED, NO_FIX, STATUS_AND_USUAL_SIGMA_M, STATUS_PREFIX
from vinescan.bags.topics import Topic
from vinescan.errors import VinescanError
from vinescan.gnss.fix import Mode, is_on_earth
from vinescan.health import Alert, Status
from vinescan.mapping.inputs import (
    CameraInfo,
    ClockReading,
    Position,
    PublishedWindow,
    Snapshot,
    Velocity,
)
from vinescan.optics import Intrinsics
from vinescan.perception.observation import CLUSTER, Observation
from vinescan.perception.perceiver import Frame
from vinescan.settings import Settings, validate


class DamagedMessageError(VinescanError):
    """The bytes are not a message of the topic's type."""


def decode(topic: Topic, data: bytes) -> object:
    """The message as a core type, or None if it carries no measurement."""
    try:
        decoder = _snapshot if topic == topics.SNAPSHOT.get(topic.side) else _DECODERS[topic.type]
        return decoder(typestore().deserialize_cdr(data, topic.type), topic.side)
    except (SerdeError, struct.error, AssertionError, IndexError, ValueError) as error:
        raise DamagedMessageError(f"A message on {topic.name} is damaged.") from error


def _stamp_ns(message: Any) -> int:
    return nanoseconds_of(message.header.stamp)


def _settings(message: Any, _side: str) -> Settings:
    return validate(Settings, json.loads(message.data), "The recorded settings")


def _frame(message: Any, side: str) -> Frame:
    return Frame(side, _stamp_ns(message), message.data.tobytes())


def _snapshot(message: Any, side: str) -> Snapshot:
    return Snapshot(*_frame(message, side))


def _camera_info(message: Any, side: str) -> CameraInfo | None:
    lens = message.k[[0, 4, 2, 5]].tolist()
    if not (all(map(math.isfinite, lens)) and min(lens[:2]) > 0):  # an uncalibrated camera sends 0
        return None
    return CameraInfo(side, _stamp_ns(message), Intrinsics(message.width, message.height, *lens))


def _position(message: Any, _side: str) -> Position | None:
    if message.status.status <= NO_FIX or not is_on_earth(message.latitude, message.longitude):
        return None
    sigma_m = math.sqrt(abs(message.position_covariance[[0, 4]].sum()))
    if not 0 < sigma_m < math.inf or message.status.status != GROUND_AUGMENTED:
        # Without RTK, receivers report their noise and leave out their slow drift.
        sigma_m = max(STATUS_AND_USUAL_SIGMA_M[Mode.SBAS][1], sigma_m if sigma_m < math.inf else 0)
    return Position(_stamp_ns(message), message.longitude, message.latitude, sigma_m)


def _velocity(message: Any, _side: str) -> Velocity | None:
    east_north_m_s = complex(message.twist.linear.x, message.twist.linear.y)
    return Velocity(_stamp_ns(message), east_north_m_s) if cmath.isfinite(east_north_m_s) else None


def _clock_reading(message: Any, _side: str) -> ClockReading | None:
    utc_ns = nanoseconds_of(message.utc)
    return ClockReading(_stamp_ns(message), utc_ns) if utc_ns else None


def _observation(message: Any, side: str) -> Observation:
    clusters = np.empty(len(message.scores), CLUSTER)
    clusters["box_px"], clusters["score"] = message.boxes_px.reshape(-1, 4), message.scores
    clusters["closure_pct"], clusters["berry_count"] = message.closures_pct, message.berry_counts
    clusters["berry_diameter_px"] = message.berry_diameters_px
    return Observation(
        side,
        _stamp_ns(message),
        message.width_px,
        message.height_px,
        clusters,
        message.scout,
        message.berry_network,
        message.unusable_reason,
        message.keep_chance,
        message.canopy_profile_pct,
        message.features,
    )


def _alert(message: Any, _side: str) -> Alert:
    texts = message.kind, message.side, message.text
    span_ns = nanoseconds_of(message.start), _stamp_ns(message)
    return Alert(*texts, *span_ns, message.is_active, message.needs_redrive)


def _statuses(message: Any, _side: str) -> list[Status]:
    return [
        Status(s.name[len(STATUS_PREFIX) :], s.level, s.message, {v.key: v.value for v in s.values})
        for s in message.status
        if s.name.startswith(STATUS_PREFIX)
    ]


def _published_window(message: Any, _side: str) -> PublishedWindow:
    return PublishedWindow(message.window_id, message.block, message.row, _stamp_ns(message))


_DECODERS: dict[str, Callable[[Any, str], object]] = {
    topics.SETTINGS.type: _settings,
    topics.IMAGES[0].type: _frame,
    topics.CAMERA_INFO["left"].type: _camera_info,
    topics.FIX.type: _position,
    topics.VELOCITY.type: _velocity,
    topics.GNSS_STATUS.type: _clock_reading,
    topics.OBSERVATIONS[0].type: _observation,
    topics.ALERTS.type: _alert,
    topics.DIAGNOSTICS.type: _statuses,
    topics.YIELD.type: _published_window,
}
