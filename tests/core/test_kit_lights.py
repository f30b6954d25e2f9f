import sys
from types import SimpleNamespace

import pytest

from vinescan.health import ERROR, OK, Alert
from vinescan.kit.lights import LightsController
from vinescan.settings.devices import Lights


class Gpio:
    """The calls of Jetson.GPIO, with its rules about their order."""

    BOARD, OUT, LOW, HIGH = "board", "out", 0, 1

    def __init__(self):
        self.mode, self.levels = None, {}

    def setwarnings(self, _):
        pass

    def setmode(self, mode):
        self.mode = mode

    def setup(self, pin, direction, initial):
        assert (self.mode, direction) == (self.BOARD, self.OUT)
        self.levels[pin] = [initial]

    def output(self, pin, level):
        self.levels[pin].append(level)


class Rig:
    def __init__(self, lights):
        self.now_s = 0.0
        self.controller = LightsController(lights, lambda: self.now_s)

    def run(self, seconds, speed_m_s=None, cameras=("left", "right")):
        for _ in range(round(10 * seconds)):
            self.now_s += 0.1
            for side in cameras:
                self.controller.on_heartbeat(side)
            if speed_m_s is not None:
                self.controller.on_speed(speed_m_s)
            self.controller.tick()


@pytest.fixture
def pins(monkeypatch):
    gpio = Gpio()
    monkeypatch.setitem(sys.modules, "Jetson", SimpleNamespace(GPIO=gpio))
    return gpio.levels


@pytest.fixture
def rig(pins):
    assert not pins
    return Rig(Lights(driver="gpio", left=11, right=13, buzzer=15, keep_alive_pin=16))


def lit(pins):
    return pins[11][-1], pins[13][-1]


def test_lights_are_on_while_surveying(rig, pins):
    timeline = [(5, 0, (0, 0)), (1, 3, (1, 1)), (20, 0, (1, 1)), (15, 0, (0, 0))]
    timeline += [(1, 3, (1, 1)), (100, None, (1, 1)), (30, None, (0, 0))]  # the fix is lost
    for seconds, speed_m_s, expected in timeline:
        rig.run(seconds, speed_m_s)
        assert lit(pins) == expected


def test_no_mode_keeps_a_light_on_without_its_camera(rig, pins):
    rig.controller.set_mode("both", "on")
    rig.run(1)
    assert lit(pins) == (1, 1)
    rig.run(2.2, cameras=["right"])
    assert lit(pins) == (0, 1)


def test_the_keep_alive_pin_pulses_only_while_a_light_is_on(rig, pins):
    rig.run(1, 0)
    assert set(pins[16]) == {0}
    rig.run(0.5, 3)
    assert pins[16][-5:] == [1, 0, 1, 0, 1]
    rig.controller.close()
    assert {levels[-1] for levels in pins.values()} == {0}


def test_the_buzzer_sounds_once_for_each_alert(rig, pins):
    alert = Alert("gnss", "", "No fix", 5, 9, True, True)
    for seconds, expected in ((1, 1), (3, 0), (1, 0)):
        rig.controller.on_alert(alert)
        rig.run(seconds)
        assert pins[15][-1] == expected


def test_a_relay_gets_its_commands_and_its_state_back_after_unplugging(terminal):
    rig = Rig(Lights(driver="relay", port=str(terminal.path), left=1, right=2))
    rig.run(0.1, 3, cameras=["left"])
    assert terminal.read() == bytes.fromhex("A00101A2 A00200A2")
    terminal.unplug()
    rig.run(1.5, 3)
    assert rig.controller.statuses()[0].level == ERROR
    terminal.plug()
    rig.run(0.1, 3)
    assert terminal.read() == bytes.fromhex("A00101A2 A00201A3")
    assert rig.controller.statuses()[0].level == OK


def test_the_command_that_systemd_runs_after_a_kill(vinescan, terminal, tmp_path):
    (tmp_path / "kit.yaml").write_text(
        f"lights: {{driver: relay, port: {terminal.path}, left: 1, mode: on}}"
    )
    vinescan("lights-off", "--kit", tmp_path / "kit.yaml")
    assert terminal.read() == bytes.fromhex("A00100A1")
