"""The outputs that switch lights and buzzer: Jetson header pins, or a USB relay board."""

from __future__ import annotations

import contextlib
from typing import Any, Mapping, Protocol

import serial

from vinescan.errors import DeviceError
from vinescan.settings.devices import Lights

RELAY_BAUD, RELAY_HEADER = 9600, 0xA0


class Switches(Protocol):
    def set(self, states: Mapping[int, bool]) -> None:
        """By pin or channel. Raises DeviceError, and tries afresh on the next call."""


class HeaderPins:
    """Never cleaned up: that would leave the pins floating instead of low."""

    def __init__(self) -> None:
        self._ready: set[int] = set()

    def set(self, states: Mapping[int, bool]) -> None:
        try:
            from Jetson import GPIO

            GPIO.setwarnings(False)
            GPIO.setmode(GPIO.BOARD)
            for pin, is_on in states.items():
                if pin not in self._ready:
                    GPIO.setup(pin, GPIO.OUT, initial=GPIO.LOW)
                    self._ready.add(pin)
                GPIO.output(pin, GPIO.HIGH if is_on else GPIO.LOW)
        except Exception as error:  # off a Jetson, the import raises a bare Exception
            raise DeviceError(
                f"Jetson.GPIO failed ({error}). Install it, and join the gpio group."
            ) from error


class RelayBoard:
    """An LCUS-type board. It holds its state when the computer dies."""

    def __init__(self, port: str) -> None:
        self._port = port
        self._link: Any = None

    def set(self, states: Mapping[int, bool]) -> None:
        try:
            if self._link is None:
                self._link = serial.Serial(self._port, RELAY_BAUD, write_timeout=0.5)
            for channel, is_on in states.items():
                command = [RELAY_HEADER, channel, int(is_on)]
                self._link.write(bytes([*command, sum(command)]))
        except OSError as error:
            link, self._link = self._link, None
            if link is not None:
                with contextlib.suppress(OSError):
                    link.close()
            raise DeviceError(
                f"The relay at {self._port} does not answer. Check its cable."
            ) from error


def open_switches(lights: Lights) -> Switches:
    return RelayBoard(lights.port or "") if lights.driver == "relay" else HeaderPins()


def switch_all_off(lights: Lights) -> None:
    if lights.outputs:
        open_switches(lights).set(dict.fromkeys(lights.outputs.values(), False))
