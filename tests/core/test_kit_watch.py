import cmath

import numpy as np
import pytest

from tests.support.devices import SoftwareCamera
from vinescan.health import ERROR, OK, WARN, Status
from vinescan.kit import doctor
from vinescan.kit.watch import Watch, temperature_status
from vinescan.mapping.inputs import Velocity
from vinescan.perception.observation import CLUSTER, Observation
from vinescan.settings import Kit
from vinescan.survey.options import Options

KIT = Kit(cameras={"left": {"serial": "1"}, "right": {"serial": "2"}})
NODES = ("left camera", "right camera", "gnss", "perception", "mapper", "recorder")
FAULT_S = (20, 40)


def watch_a_minute(reason="", status=None, silent="", velocity=lambda _: 3 + 0j):
    """The fault holds from 20 s to 40 s. Returns every alert sent."""
    watch, alerts = Watch(KIT, 0), []
    for step in range(600):
        now_ns, holds = step * 10**8, FAULT_S[0] <= step / 10 < FAULT_S[1]
        statuses = {
            name: Status(name, OK, "fine") for name in NODES if not (holds and name == silent)
        }
        statuses.update({status.name: status} if holds and status else {})
        view = Observation("left", now_ns, 1, 1, np.empty(0, CLUSTER), "", "", reason * holds)
        for item in (*statuses.values(), view, Velocity(now_ns, velocity(step / 10))):
            watch.add(item, now_ns)
        alerts += watch.alerts(now_ns)
    return alerts


@pytest.mark.parametrize(
    ("fault", "words", "needs_redrive"),
    [
        ({"reason": "blur"}, "left camera sees haze", True),
        ({"reason": "too_dark"}, "left camera sees only darkness", True),
        ({"status": Status("gnss", ERROR, "No GNSS fix.")}, "No GNSS fix", True),
        ({"silent": "recorder"}, "recorder node is not running", True),
        ({"silent": "perception"}, "perception node is not running", False),
    ],
)
def test_a_lasting_fault_is_one_alert_within_ten_seconds(fault, words, needs_redrive):
    first, *_, last = alerts = watch_a_minute(**fault)
    assert words in first.text
    assert first.start_ns <= 20e9 < first.stamp_ns < 30e9
    assert {alert.start_ns for alert in alerts} == {first.start_ns}
    assert (last.is_active, last.needs_redrive) == (False, needs_redrive)
    assert 40e9 <= last.stamp_ns < 43e9


@pytest.mark.parametrize(
    "harmless",
    [
        {},
        {"reason": "too_dark", "velocity": lambda _: 0j},
        {"reason": "too_dark", "velocity": lambda time_s: 2 * cmath.exp(0.4j * time_s)},
        {"reason": "too_dark", "status": Status("mapper", OK, "", {"sides_without_row": "left"})},
        {"status": Status("gnss", WARN, "No corrections.")},
    ],
    ids=["all well", "parked", "turning", "outermost alley", "warning"],
)
def test_what_costs_no_row_raises_no_alert(harmless):
    assert watch_a_minute(**harmless) == []


def test_the_hottest_real_sensor_counts(tmp_path):
    for number, (kind, reading) in enumerate(
        [("CPU-therm", 88000), ("PMIC-Die", 100000), ("GPU", "")]
    ):
        (tmp_path / f"thermal_zone{number}").mkdir()
        (tmp_path / f"thermal_zone{number}/type").write_text(kind)
        (tmp_path / f"thermal_zone{number}/temp").write_text(str(reading))
    status = temperature_status(tmp_path)
    assert (status.level, status.values) == (WARN, {"temperature_c": 88})


def test_doctor_passes_what_works_and_says_how_to_mend_the_rest(
    rs, terminal, tmp_path, monkeypatch
):
    from vinescan.kit.realsense import RealSense

    monkeypatch.setattr(doctor, "LISTEN_S", 1.5)
    (tmp_path / "kit.yaml").write_text(
        f"""
        row_spacing_m: 3
        cameras: {{left: {{serial: 012345678901}}, right: {{serial: 5}}}}
        capture: {{exposure_us: 5000}}
        gnss: {{port: {tmp_path}/absent}}
        lights: {{driver: relay, port: {terminal.path}, left: 1}}
        recording: {{folder: {tmp_path}, reserve_gb: 100000}}
        """
    )
    camera = SoftwareCamera(rs)

    def open_source(side, kit, clock):
        return RealSense(kit.camera(side).serial, kit.capture, clock, lambda: [camera.device])

    with camera.streaming():
        found = {
            s.name: s
            for s in doctor.examine(Options(tmp_path / "kit.yaml"), open_source=open_source)
        }
    failures = {name: status.message for name, status in found.items() if status.level == ERROR}
    assert failures.keys() == {"left blur", "right camera", "gnss", "disk"}
    assert "(found: 012345678901)" in failures["right camera"]
    assert "Stay under" in failures["left blur"]
    assert "Check its cable" in failures["gnss"]
    assert "Free some space" in failures["disk"]
    assert found["lights"].level == found["settings"].level == OK
    assert "frames/s" in found["perception"].message


def test_doctor_names_an_unknown_key(vinescan, tmp_path):
    (tmp_path / "kit.yaml").write_text("gnss: {ip: x}")
    assert (
        "unknown key 'gnss.ip'"
        in vinescan("doctor", "--kit", tmp_path / "kit.yaml", succeeds=False).stdout
    )
