"""When the lights and the buzzer are on."""

from __future__ import annotations

import math
import time
from typing import Callable

from vinescan.errors import DeviceError, VinescanError
from vinescan.health import ERROR, OK, SILENCE_S, Alert, Status
from vinescan.kit.switches import HeaderPins, open_switches
from vinescan.settings import SIDES
from vinescan.settings.devices import Lights

MODES = ("auto", "on", "off")
SURVEYING_M_S = 0.3
STOPPED_FOR_S = 30.0
WITHOUT_FIX_FOR_S = 120.0  # a lost fix does not show that the vehicle has stopped
BUZZ_S = 3.0
REPEAT_S = 1.0  # a relay that lost power gets its state back


class LightsController:
    """Call `tick` about ten times a second, and `close` however the program ends."""

    def __init__(self, lights: Lights, now_s: Callable[[], float] = time.monotonic) -> None:
        self._lights, self._now_s = lights, now_s
        self._switches, self._pins = open_switches(lights), HeaderPins()
        self._modes: dict[str, str] = dict.fromkeys(SIDES, lights.mode)
        self._heartbeat_s = dict.fromkeys(SIDES, -math.inf)
        self._moved_s = self._sent_s = self._buzzed_s = -math.inf
        self._was_moving = self._pulse = False
        self._buzzed_for: set[tuple[str, int]] = set()
        self._states: dict[str, bool] = {}
        self._fault = ""

    def set_mode(self, side: str, mode: str) -> None:
        if side not in (*SIDES, "both", "") or mode not in MODES:
            raise VinescanError("side is left, right or both, and mode is auto, on or off.")
        self._modes.update(dict.fromkeys([side] if side in SIDES else SIDES, mode))

    def on_heartbeat(self, side: str) -> None:
        self._heartbeat_s[side] = self._now_s()

    def on_speed(self, speed_m_s: float) -> None:
        self._was_moving = speed_m_s >= SURVEYING_M_S
        if self._was_moving:
            self._moved_s = self._now_s()

    def on_alert(self, alert: Alert) -> None:
        if alert.is_active and (alert.kind, alert.start_ns) not in self._buzzed_for:
            self._buzzed_for.add((alert.kind, alert.start_ns))
            self._buzzed_s = self._now_s()

    def tick(self) -> None:
        now_s = self._now_s()
        grace_s = WITHOUT_FIX_FOR_S if self._was_moving else STOPPED_FOR_S
        is_surveying = now_s - self._moved_s < grace_s
        states = {
            side: now_s - self._heartbeat_s[side] < SILENCE_S
            and (mode == "on" or (mode == "auto" and is_surveying))
            for side, mode in self._modes.items()
        }
        # From software, so that the pulses stop if this process dies or hangs.
        self._pulse = any(states.values()) and not self._pulse
        self._send({**states, "buzzer": now_s - self._buzzed_s < BUZZ_S})

    def close(self) -> None:
        self._pulse, self._sent_s = False, -math.inf
        self._send(dict.fromkeys([*SIDES, "buzzer"], False))

    def statuses(self) -> list[Status]:
        values = {f"{side}_mode": mode for side, mode in self._modes.items()}
        if self._fault:
            return [
                Status("lights", ERROR, f"The lights cannot be switched. {self._fault}", values)
            ]
        lit = [side for side in SIDES if self._states.get(side) and side in self._lights.outputs]
        words = "on" if len(lit) == 2 else "".join(lit) or "off"
        return [Status("lights", OK, f"lights {words}", values)]

    def _send(self, states: dict[str, bool]) -> None:
        try:
            if states != self._states or self._now_s() - self._sent_s >= REPEAT_S:
                outputs = self._lights.outputs
                self._switches.set({number: states[name] for name, number in outputs.items()})
                self._states, self._sent_s = states, self._now_s()
            if self._lights.keep_alive_pin:
                self._pins.set({self._lights.keep_alive_pin: self._pulse})
            self._fault = ""
        except DeviceError as error:
            self._fault = str(error)
