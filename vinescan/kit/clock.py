"""Stamps that neither a stepped wall clock nor a device's own clock can disturb."""

from __future__ import annotations

import time
from collections import deque
from typing import NamedTuple

ENVELOPE_NS = 20 * 10**9  # crystals drift 2 ms apart in this time, at worst
COUNTER_WRAP_NS = 2**32 * 1000  # a RealSense counts microseconds in 32 bits
WRAP_TOLERANCE_NS = 10**9


class KitClock(NamedTuple):
    """The monotonic clock, plus an offset that is fixed when the night starts."""

    offset_ns: int

    @classmethod
    def from_wall_clock(cls) -> KitClock:
        return cls(time.time_ns() - time.monotonic_ns())

    def now_ns(self) -> int:
        return time.monotonic_ns() + self.offset_ns


class DeviceClock:
    """Turns a device's own times into kit stamps.

    Transport only ever adds delay, so the quickest recent arrival shows how the clocks relate.
    `latency_s` is the part of the delay that every message has.
    """

    def __init__(self, latency_s: float) -> None:
        self._latency_ns = round(latency_s * 1e9)
        self._quickest: deque[tuple[int, int]] = deque()  # arrivals, and offsets in rising order
        self._wraps_ns = 0
        self._last_device_ns: int | None = None
        self._last_stamp_ns = 0

    def stamp_ns(self, device_ns: int, arrival_ns: int) -> int:
        if self._last_device_ns is not None and device_ns < self._last_device_ns:
            if device_ns + COUNTER_WRAP_NS - self._last_device_ns in range(WRAP_TOLERANCE_NS):
                self._wraps_ns += COUNTER_WRAP_NS
            else:  # the device restarted, or its clock was set back
                self._quickest.clear()
        self._last_device_ns = device_ns
        device_ns += self._wraps_ns
        offset_ns, quickest = arrival_ns - device_ns, self._quickest
        while quickest and quickest[-1][1] >= offset_ns:
            quickest.pop()
        quickest.append((arrival_ns, offset_ns))
        while quickest[0][0] < arrival_ns - ENVELOPE_NS:
            quickest.popleft()
        stamp_ns = device_ns + quickest[0][1] - self._latency_ns
        self._last_stamp_ns = max(stamp_ns, self._last_stamp_ns + 1)
        return self._last_stamp_ns
