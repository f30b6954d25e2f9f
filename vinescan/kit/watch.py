"""Statuses and observations to alerts: the faults that last long enough to cost row."""

from __future__ import annotations

import cmath
import contextlib
from collections import Counter, deque
from pathlib import Path
from typing import NamedTuple

from vinescan.gnss.fix import SECOND_NS
from vinescan.health import ERROR, OK, SILENCE_S, WARN, Alert, Status
from vinescan.mapping.inputs import Velocity
from vinescan.perception import observation
from vinescan.perception.observation import Observation
from vinescan.settings import SIDES, Kit

START_GRACE_NS = 8 * SECOND_NS
STALE_NS = 3 * SECOND_NS
SUSTAINED_NS = 2 * SECOND_NS
BLIND_NS = 6 * SECOND_NS
BLIND_SHARE = 0.8
MOVING_M_S, STRAIGHT_RAD = 0.3, 0.5
WARM_C, HOT_C = 85, 95
THERMAL_FOLDER = Path("/sys/class/thermal")
KEPT_IN_THE_BAG = ("perception", "mapper", "temperature")  # an office replay makes up for these
BLIND_ADVICE = {
    observation.TOO_DARK: "sees only darkness. If a row is there, check the lights.",
    observation.NO_VINE: "sees no vines. If a row is there, check the lights and the mount.",
    observation.BLUR: "sees haze or blur. Wipe the lens.",
    observation.SHOOT: "is covered. Clear the lens.",
    observation.GLARE: "is dazzled. Shorten the exposure.",
}


class Fault(NamedTuple):
    text: str
    since_ns: int


class Watch:
    def __init__(self, kit: Kit, now_ns: int) -> None:
        self._kit = kit
        names = [f"{side} camera" for side in kit.fitted_sides] + ["gnss", "perception", "mapper"]
        names += ["recorder"] + ["lights"] * bool(kit.lights.outputs)
        self._started_ns = now_ns
        self._statuses = {name: Status(name, OK, "") for name in names}
        self._heard_ns = dict.fromkeys(names, now_ns)
        self._well_ns = dict.fromkeys(names, now_ns)
        self._views: dict[str, deque[tuple[int, str]]] = {side: deque(maxlen=400) for side in SIDES}
        self._velocities: deque[Velocity] = deque(maxlen=200)
        self._active: dict[str, Alert] = {}

    def add(self, item: object, now_ns: int) -> None:
        if isinstance(item, Status):
            self._statuses[item.name], self._heard_ns[item.name] = item, now_ns
            if item.level < ERROR or item.name not in self._well_ns:
                self._well_ns[item.name] = now_ns
        elif isinstance(item, Observation):
            self._views[item.side].append((item.stamp_ns, item.unusable_reason))
            if item.side in str(self._statuses["mapper"].values.get("sides_without_row")):
                self._views[item.side].clear()
        elif isinstance(item, Velocity):
            self._velocities.append(item)

    def alerts(self, now_ns: int) -> list[Alert]:
        """Those that hold now, and those that have ended since the last call."""
        faults = self._faults(now_ns) if now_ns - self._started_ns >= START_GRACE_NS else {}
        ended = [self._active.pop(kind) for kind in list(self._active) if kind not in faults]
        for kind, fault in faults.items():
            start_ns = self._active[kind].start_ns if kind in self._active else fault.since_ns
            side = next((side for side in SIDES if kind.startswith(side)), "")
            has_images = self._kit.recording.mode != "results" or kind != "perception"
            needs_redrive = not (kind in KEPT_IN_THE_BAG and has_images)
            self._active[kind] = Alert(
                kind, side, fault.text, start_ns, now_ns, True, needs_redrive
            )
        return [
            *self._active.values(),
            *(a._replace(stamp_ns=now_ns, is_active=False) for a in ended),
        ]

    def status_line(self, now_ns: int) -> str:
        words = [
            status.message
            if status.level < ERROR and not self._is_stale(name, now_ns)
            else f"{name.upper()} FAULT"
            for name, status in self._statuses.items()
            if status.message or self._is_stale(name, now_ns)
        ]
        return " | ".join(words)

    def _is_stale(self, name: str, now_ns: int) -> bool:
        return now_ns - self._heard_ns[name] > STALE_NS

    def _faults(self, now_ns: int) -> dict[str, Fault]:
        faults = {}
        for name, status in self._statuses.items():
            since_ns = max(self._well_ns[name] - round(SILENCE_S * SECOND_NS), 0)
            if self._is_stale(name, now_ns):
                if not name.endswith("blur"):  # its camera's own alert covers it
                    faults[name] = Fault(f"The {name} node is not running.", since_ns)
            elif status.level >= ERROR and now_ns - self._well_ns[name] >= SUSTAINED_NS:
                faults[name] = Fault(status.message, since_ns)
        since_ns = now_ns - BLIND_NS
        for side in SIDES if self._drives_straight(since_ns) else ():
            if advice := self._blindness(side, since_ns):
                faults[f"{side} view"] = Fault(f"The {side} camera {advice}", since_ns)
        return faults

    def _blindness(self, side: str, since_ns: int) -> str:
        views = self._views[side]
        if not views or views[0][0] > since_ns:
            return ""
        recent = [reason for stamp_ns, reason in views if stamp_ns > since_ns]
        blind = Counter(reason for reason in recent if reason in BLIND_ADVICE)
        if sum(blind.values()) <= BLIND_SHARE * len(recent):
            return ""
        return BLIND_ADVICE[blind.most_common(1)[0][0]]

    def _drives_straight(self, since_ns: int) -> bool:
        """Parked or turning on the headland, a camera may rightly see nothing."""
        recent = [v.east_north_m_s for v in self._velocities if v.stamp_ns > since_ns]
        return bool(recent) and all(
            abs(velocity) >= MOVING_M_S and abs(cmath.phase(velocity / recent[0])) < STRAIGHT_RAD
            for velocity in recent
        )


def temperature_status(folder: Path = THERMAL_FOLDER) -> Status:
    readings_c = []
    for zone in folder.glob("thermal_zone*"):
        # Zones that are powered down refuse to be read; a Jetson's PMIC zone is a constant.
        with contextlib.suppress(OSError, ValueError, TypeError):
            if "PMIC" not in (zone / "type").read_text():
                readings_c.append(int((zone / "temp").read_text()) / 1000)
    if not readings_c:
        return Status("temperature", OK, "")
    hottest_c = max(readings_c)
    level = OK if hottest_c < WARM_C else WARN if hottest_c < HOT_C else ERROR
    advice = ": the computer is overheating. Check its fan." * (level > OK)
    return Status("temperature", level, f"{hottest_c:.0f} C{advice}", {"temperature_c": hottest_c})
