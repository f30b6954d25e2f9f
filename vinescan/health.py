"""How the parts of the kit say what state they are in."""

from __future__ import annotations

import time
from collections import deque
from typing import Mapping, NamedTuple

OK, WARN, ERROR = 0, 1, 2  # as diagnostic_msgs numbers them
SILENCE_S = 2.0  # a device that sends nothing for this long has failed


class Status(NamedTuple):
    name: str
    level: int
    message: str  # a few words when all is well; else the cause and the remedy
    values: Mapping[str, object] = {}


class Alert(NamedTuple):
    kind: str
    side: str
    text: str
    start_ns: int
    stamp_ns: int
    is_active: bool
    needs_redrive: bool


class RateMeter:
    def __init__(self, window_s: float = 3.0) -> None:
        self._window_s = window_s
        self._times_s: deque[float] = deque(maxlen=1000)

    def tick(self) -> None:
        self._times_s.append(time.monotonic())

    @property
    def silent_s(self) -> float:
        return time.monotonic() - self._times_s[-1] if self._times_s else float("inf")

    @property
    def hz(self) -> float:
        now_s = time.monotonic()
        recent_s = [time_s for time_s in self._times_s.copy() if time_s > now_s - self._window_s]
        return (len(recent_s) - 1) / (recent_s[-1] - recent_s[0]) if len(set(recent_s)) > 1 else 0.0
