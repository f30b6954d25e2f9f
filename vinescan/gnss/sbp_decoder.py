"""Swift Binary Protocol, as a Piksi sends it."""

from __future__ import annotations

import contextlib
import datetime
import math
from typing import Any

from construct import ConstructError
from sbp import navigation, system
from sbp.msg import SBP, SBP_PREAMBLE, crc16

from vinescan.gnss.fix import (
    DAY_NS,
    SECOND_NS,
    Fix,
    Mode,
    days_since_1970,
    diagonal_covariance_m2,
    is_on_earth,
)

HEADER_BYTES, CRC_BYTES = 6, 2
RELAYED_SENDER = 0  # a base station's messages, passed on by the rover
GPS_EPOCH_DAY = days_since_1970(datetime.date(1980, 1, 6))
GPS_MINUS_UTC_NS = 18 * SECOND_NS  # since 2017; used until the receiver sends UTC
MODES = {
    1: Mode.SINGLE,
    2: Mode.DGNSS,
    3: Mode.RTK_FLOAT,
    4: Mode.RTK_FIXED,
    5: Mode.DEAD_RECKONING,
    6: Mode.SBAS,
}
MESSAGES = {
    navigation.SBP_MSG_GPS_TIME: ("gps_time", navigation.MsgGPSTime),
    navigation.SBP_MSG_UTC_TIME: ("utc_time", navigation.MsgUtcTime),
    navigation.SBP_MSG_POS_LLH: ("position", navigation.MsgPosLLH),
    navigation.SBP_MSG_POS_LLH_COV: ("position_with_covariance", navigation.MsgPosLLHCov),
    navigation.SBP_MSG_VEL_NED: ("velocity", navigation.MsgVelNED),
    system.SBP_MSG_HEARTBEAT: ("heartbeat", system.MsgHeartbeat),
}


class SbpDecoder:
    """Joins one receiver's messages by time of week. A fix comes out when its epoch has ended."""

    def __init__(self) -> None:
        self.heard: set[str] = set()  # kinds of message, valid or not
        self.heartbeat_flags: int | None = None
        self.good_bytes = 0
        self._buffer, self._arrival_ns = b"", 0
        self._epochs: dict[int, tuple[int, int, dict[str, Any]]] = {}  # by sender
        self._receiver: int | None = None
        self._gps_minus_utc_ns = GPS_MINUS_UTC_NS
        self._last_utc_ns: int | None = None

    def feed(self, data: bytes, arrival_ns: int = 0) -> list[Fix]:
        self._buffer += data
        self._arrival_ns = arrival_ns
        return self._scan(more_to_come=True)

    def flush(self) -> list[Fix]:
        fixes = self._scan(more_to_come=False)
        for sender in list(self._epochs):
            fixes += self._end_epoch(sender)
        return fixes

    def _scan(self, more_to_come: bool) -> list[Fix]:
        # sbp's own framer blocks on reads, and skips good frames behind a false preamble.
        buffer, start, fixes = self._buffer, 0, []
        while (start := buffer.find(SBP_PREAMBLE, start)) >= 0:
            payload_bytes = sum(buffer[start + HEADER_BYTES - 1 : start + HEADER_BYTES])
            end = start + HEADER_BYTES + payload_bytes + CRC_BYTES
            if end > len(buffer) and more_to_come:
                break
            frame = buffer[start:end]
            if end <= len(buffer) and crc16(frame[1:-2]) == int.from_bytes(frame[-2:], "little"):
                fixes += self._take(frame)
                self.good_bytes += len(frame)
                start = end
            else:
                start += 1
        self._buffer = buffer[start:] if start >= 0 else b""
        return fixes

    def _take(self, frame: bytes) -> list[Fix]:
        message_type = int.from_bytes(frame[1:3], "little")
        if message_type not in MESSAGES:
            return []
        kind, message_class = MESSAGES[message_type]
        try:
            message = message_class(SBP.unpack(frame))
        except ConstructError:
            return []
        sender = message.sender
        if sender == RELAYED_SENDER or self._receiver not in (None, sender):
            return []
        self.heard.add(kind)
        if kind == "heartbeat":
            self.heartbeat_flags = message.flags
            return []
        if not message.flags & 7:
            return []
        is_new = sender in self._epochs and self._epochs[sender][0] != message.tow
        fixes = self._end_epoch(sender) if is_new else []
        self._epochs.setdefault(sender, (message.tow, self._arrival_ns, {}))[2][kind] = message
        return fixes

    def _end_epoch(self, sender: int) -> list[Fix]:
        week_ms, arrival_ns, messages = self._epochs.pop(sender)
        position = messages.get("position_with_covariance") or messages.get("position")
        if position is None or self._receiver not in (None, sender):
            return []
        if position.flags & 7 not in MODES or not is_on_earth(position.lat, position.lon):
            return []
        self._receiver = sender
        if "position_with_covariance" in messages:
            sigma_m = math.sqrt(abs(position.cov_n_n + position.cov_e_e))
            covariance_m2 = _east_north_up(position)
        else:
            sigma_m = position.h_accuracy / 1000
            each_axis_m = sigma_m / math.sqrt(2)
            covariance_m2 = diagonal_covariance_m2(
                each_axis_m, each_axis_m, position.v_accuracy / 1000
            )
        velocity = messages.get("velocity")
        day, time_of_day_ns = self._utc(week_ms * 10**6, messages)
        fix = Fix(
            time_of_day_ns,
            day,
            position.lat,
            position.lon,
            position.height,
            MODES[position.flags & 7],
            sigma_m,
            complex(velocity.e, velocity.n) / 1000 if velocity else None,
            covariance_m2,
            arrival_ns,
        )
        if day is None and self._last_utc_ns is not None:
            fix = fix.dated_near(self._last_utc_ns)
        self._last_utc_ns = fix.utc_ns
        return [fix]

    def _utc(self, week_ns: int, messages: dict[str, Any]) -> tuple[int | None, int]:
        day = None
        if utc := messages.get("utc_time"):
            clock_ns = ((utc.hours * 60 + utc.minutes) * 60 + utc.seconds) * SECOND_NS + utc.ns
            leap_seconds = round((week_ns - clock_ns) % DAY_NS / SECOND_NS)
            if leap_seconds < 100:
                self._gps_minus_utc_ns = leap_seconds * SECOND_NS
        days, time_of_day_ns = divmod(week_ns - self._gps_minus_utc_ns, DAY_NS)
        if gps_time := messages.get("gps_time"):
            day = GPS_EPOCH_DAY + 7 * gps_time.wn + days
        elif utc:
            with contextlib.suppress(ValueError):
                date_ns = days_since_1970(datetime.date(utc.year, utc.month, utc.day)) * DAY_NS
                day = round((date_ns + clock_ns - time_of_day_ns) / DAY_NS)
        return day, time_of_day_ns


def _east_north_up(position: Any) -> tuple[float, ...] | None:
    east_north, east_up, north_up = position.cov_n_e, -position.cov_e_d, -position.cov_n_d
    return (
        *(position.cov_e_e, east_north, east_up),
        *(east_north, position.cov_n_n, north_up),
        *(east_up, north_up, position.cov_d_d),
    )
