"""The GNSS receiver over a serial port or TCP, through unplugging and back."""

from __future__ import annotations

import contextlib
import select
import time
from collections import deque
from typing import Any, Callable

import serial

from vinescan.bags import encode
from vinescan.bags.cdr import Message
from vinescan.geodesy import LocalPlane
from vinescan.gnss.decoder import Decoder
from vinescan.gnss.fix import Fix, Mode
from vinescan.health import ERROR, OK, SILENCE_S, WARN, RateMeter, Status
from vinescan.kit.clock import DeviceClock, KitClock
from vinescan.settings.devices import Gnss

POLL_S, RETRY_S = 0.2, 0.5
DEAD_LINK_S = 3.0  # a pulled network cable raises no error
NO_FIX_PERIOD_S = 1.0
ANTENNA_SHORTED, ANTENNA_PRESENT, RECEIVER_ERRORS = 1 << 30, 1 << 31, 0b111  # heartbeat flags


class Receiver:
    def __init__(self, gnss: Gnss, clock: KitClock, publish: Callable[[Message], None]) -> None:
        self._gnss, self._clock, self._publish = gnss, clock, publish
        self._address = gnss.port or f"socket://{gnss.host}:{gnss.tcp_port}"
        self._link: Any = None
        self._decoder, self._device_clock = Decoder(), DeviceClock(gnss.latency_s)
        self._rate, self._bytes = RateMeter(), 0
        self._fault, self._data_s, self._no_fix_s = "Starting.", 0.0, 0.0
        self._recent: deque[Fix] = deque(maxlen=6)

    def step(self) -> None:
        """Publish whatever has arrived, or try once to get the receiver back."""
        try:
            if self._link is None:
                self._link = serial.serial_for_url(
                    self._address, self._gnss.baud, timeout=0, exclusive=True
                )
                self._decoder, self._bytes = Decoder(), 0
                self._fault, self._data_s = "", time.monotonic()
            self._take_bytes()
        except (OSError, ValueError) as error:
            self._fault = (
                f"{self._address}: {error.__context__ or error}. Check its cable and power."
            )
            self.close()
            time.sleep(RETRY_S)
        if min(self._rate.silent_s, time.monotonic() - self._no_fix_s) > NO_FIX_PERIOD_S:
            self._no_fix_s = time.monotonic()
            self._publish(encode.no_fix_message(self._clock.now_ns()))

    def close(self) -> None:
        link, self._link = self._link, None
        if link is not None:
            with contextlib.suppress(OSError):
                link.close()

    def statuses(self) -> list[Status]:
        decoder = self._decoder
        junk_bytes = self._bytes - decoder.sbp.good_bytes - decoder.nmea.good_bytes
        values: dict[str, object] = {"rate_hz": round(self._rate.hz, 1), "junk_bytes": junk_bytes}
        if self._rate.silent_s > SILENCE_S:
            return [Status("gnss", ERROR, f"No GNSS fix. {self._why_no_fix()}", values)]
        fix = self._recent[-1]
        values.update(mode=fix.mode.value, sigma_m=round(fix.sigma_m, 3), utc=fix.iso_time())
        level, message = OK, f"{fix.mode.value}, {abs(fix.velocity_m_s or 0):.1f} m/s"
        if fix.mode is Mode.DEAD_RECKONING:
            level, message = ERROR, "No GNSS fix: the receiver is dead reckoning. Move to open sky."
        elif fix.mode is Mode.SINGLE:
            level, message = WARN, "GNSS has no corrections, so rows may be confused. Enable SBAS."
        elif (decoder.sbp.heartbeat_flags or 0) & RECEIVER_ERRORS:
            level, message = WARN, "The GNSS receiver reports an internal error. Restart it."
        return [Status("gnss", level, message, values)]

    def _take_bytes(self) -> None:
        if not select.select([self._link], [], [], POLL_S)[0]:
            if time.monotonic() - self._data_s > DEAD_LINK_S:
                raise TimeoutError("nothing arrives")
            return
        arrival_ns, data = self._clock.now_ns(), self._link.read(2**16)
        self._data_s, self._bytes = time.monotonic(), self._bytes + len(data)
        for fix in self._decoder.feed(data, arrival_ns):
            stamp_ns = self._device_clock.stamp_ns(fix.utc_ns or fix.time_of_day_ns, fix.arrival_ns)
            self._recent.append(self._with_velocity(fix))
            self._rate.tick()
            for message in encode.fix_messages(self._recent[-1], stamp_ns):
                self._publish(message)

    def _with_velocity(self, fix: Fix) -> Fix:
        """The lights and the blur warning need a speed, even from a receiver that sends none."""
        if fix.velocity_m_s is not None or not self._recent:
            return fix
        before = self._recent[0] if self._rate.hz > 4 else self._recent[-1]
        elapsed_s = (fix.time_of_day_ns - before.time_of_day_ns) / 1e9
        if not 0 < elapsed_s <= SILENCE_S:
            return fix
        plane = LocalPlane(before.longitude, before.latitude)
        moved_m = plane.point_m(fix.longitude, fix.latitude)
        return fix._replace(velocity_m_s=moved_m / elapsed_s)

    def _why_no_fix(self) -> str:
        sbp, nmea = self._decoder.sbp, self._decoder.nmea
        if self._fault or not self._bytes:
            return self._fault or f"Nothing arrives from {self._address}."
        if not sbp.good_bytes and not nmea.good_bytes:
            return "The data is neither SBP nor NMEA. Check gnss.baud."
        flags = ANTENNA_PRESENT if sbp.heartbeat_flags is None else sbp.heartbeat_flags
        if not any(kind.startswith("position") for kind in sbp.heard | nmea.heard):
            return "It sends no POS_LLH (522) or GGA. On a Piksi, UART0 has none: use UART1 or TCP."
        if flags & ANTENNA_SHORTED or not flags & ANTENNA_PRESENT:
            return "Its antenna is shorted or missing. Check the antenna cable."
        return "It sees too little sky. Move into the open, or wait."
