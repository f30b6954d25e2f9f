"""The simulated receiver and relay board, for `sim:=true`."""

from __future__ import annotations

import time

from vinescan.simulation.devices import SerialDevices
from vinescan_nodes.shell import Shell, run

LAST_COMMAND_WAIT_S = 0.7


class SimulatorNode(Shell):
    def __init__(self) -> None:
        super().__init__("simulator")
        self._devices = SerialDevices(self.kit_night())
        self.drive(self._devices.step, self._outlast_the_lights)

    def _outlast_the_lights(self) -> None:
        time.sleep(LAST_COMMAND_WAIT_S)
        self._devices.read_relay()


def main() -> None:
    run(SimulatorNode)
