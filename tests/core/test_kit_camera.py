import time
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import simplejpeg
from hypothesis import given
from hypothesis import strategies as st

from tests.support.devices import SoftwareCamera
from vinescan.bags import topics
from vinescan.bags.cdr import typestore
from vinescan.bags.decode import decode
from vinescan.errors import DeviceError
from vinescan.health import ERROR, OK, WARN
from vinescan.kit import camera as camera_module
from vinescan.kit.camera import CameraRunner, upright
from vinescan.kit.clock import COUNTER_WRAP_NS, DeviceClock, KitClock
from vinescan.optics import Intrinsics
from vinescan.settings import Kit

SERIAL = "012345678901"


@pytest.fixture
def rig(rs, monkeypatch):
    """Returns a runner over the real driver code, its source and what it has published."""
    from vinescan.kit import realsense

    monkeypatch.setattr(realsense, "RESET_WAIT_S", 0)
    monkeypatch.setattr(camera_module, "RETRY_S", 0)
    runners = []

    def make(devices, **capture):
        kit, messages = Kit(row_spacing_m=3, capture=capture), []
        source = realsense.RealSense(
            SERIAL, kit.capture, KitClock.from_wall_clock(), lambda: devices
        )
        runners.append(CameraRunner("left", source, kit, messages.append))
        return runners[-1], source, messages

    assert rs
    yield make
    for runner in runners:
        runner.close()


def run(runner, steps):
    for _ in range(steps):
        runner.step()
    return runner.statuses()


def test_the_chosen_camera_gives_upright_jpegs_with_matching_info(rs, rig):
    other, camera = SoftwareCamera(rs, serial="999"), SoftwareCamera(rs)
    runner, _, messages = rig([other.device, camera.device], exposure_us=500)
    with camera.streaming():
        run(runner, 3)
    assert [message.topic for message in messages[:2]] == [
        topics.CAMERA_INFO["left"],
        topics.IMAGE["left"],
    ]
    info, frame = (decode(message.topic, message.data) for message in messages[:2])
    assert info.intrinsics == (720, 1280, 920, 910, 369, 650)
    assert simplejpeg.decode_jpeg(frame.jpeg)[10, 700].tolist() == pytest.approx([255, 0, 0], abs=6)
    assert info.stamp_ns == frame.stamp_ns == pytest.approx(time.time_ns(), abs=5e9)
    locked = {"exposure": 5, "gain": 64, "white_balance": 5000, "auto_exposure_priority": 0}
    locked.update(enable_auto_exposure=0, enable_auto_white_balance=0)
    assert {name: camera.option(name) for name in locked} == locked
    assert other.option("exposure") == 156


def test_holding_100_frames_does_not_stall_capture(rs, rig):
    camera = SoftwareCamera(rs)
    _, source, _ = rig([camera.device])
    source.open()
    held = []
    for number in range(106):
        camera.send(np.full((720, 1280, 3), number, np.uint8), number * 66.7)
        held.append(source.read(0 if number < 6 else 2))
    source.close()
    assert [exposure.rgb[0, 0, 0] for exposure in held[6:]] == list(range(6, 106))


def test_1080p_and_depth(rs, rig):
    camera = SoftwareCamera(rs, size_px=(1920, 1080))
    runner, _, messages = rig([camera.device], resolution="1080p", depth=True, preset="day")
    with camera.streaming():
        run(runner, 4)
    assert decode(messages[0].topic, messages[0].data).intrinsics[:2] == (1080, 1920)
    depth = typestore().deserialize_cdr(messages[-1].data, messages[-1].topic.type)
    depth_mm = cv2.imdecode(depth.data, cv2.IMREAD_UNCHANGED)
    assert (depth_mm.shape, depth_mm[0, 0], camera.option("exposure")) == ((848, 480), 1500, 3)


def test_a_setting_that_drifts_is_put_back(rs, rig, monkeypatch, caplog):
    monkeypatch.setattr(camera_module, "VERIFY_PERIOD_S", 0)
    monkeypatch.setattr(camera_module, "MIN_RATE_SHARE", 0)
    camera = SoftwareCamera(rs)
    runner, _, _ = rig([camera.device])
    with camera.streaming():
        assert run(runner, 2)[0].level == OK
        camera.colour.set_option(rs.option.white_balance, 2800)
        assert "white_balance" in run(runner, 1)[0].message
    assert camera.option("white_balance") == 5000
    assert "white_balance" in caplog.text


def test_a_slow_camera_and_a_fast_vehicle_are_reported(rs, rig):
    camera = SoftwareCamera(rs)
    runner, _, _ = rig([camera.device], exposure_us=5000)
    runner.speed_m_s = 3.3
    with camera.streaming(rate_hz=8):
        rate, blur = run(runner, 6)
    assert (rate.level, blur.level) == (WARN, ERROR)
    assert blur.values["blur_px"] == pytest.approx(3.3 * 0.005 * 920 / 1.35, abs=0.1)
    assert "under 1.8 m/s" in blur.message


def test_an_unplugged_camera_comes_back_with_its_settings(rs, rig):
    first, second = SoftwareCamera(rs), SoftwareCamera(rs)
    devices = [first.device]
    runner, _, messages = rig(devices)
    with first.streaming():
        run(runner, 2)
    devices.clear()
    status, _ = run(runner, 7)
    assert status.level == ERROR
    assert f"left camera is down. Serial {SERIAL} is not connected" in status.message
    devices.append(second.device)
    with second.streaming():
        assert run(runner, 3)[0].level < ERROR
    assert second.option("auto_exposure_priority") == 0
    stamps_ns = [message.stamp_ns for message in messages if message.topic in topics.IMAGES]
    assert stamps_ns == sorted(set(stamps_ns))


def test_usb_2_gets_three_resets_and_then_only_an_error(rs, rig):
    device, resets = SoftwareCamera(rs, usb="2.1").device, []
    watched = SimpleNamespace(
        supports=device.supports, get_info=device.get_info, hardware_reset=lambda: resets.append(1)
    )
    runner, _, messages = rig([watched])
    status, _ = run(runner, 8)
    assert (len(resets), messages) == (3, [])
    assert f"left camera is down. Serial {SERIAL}: It came up as USB 2" in status.message


def test_a_real_d435_recording_without_our_mode_is_refused_not_shrunk(rs, data, rig):
    from vinescan.kit.realsense import RealSense, serial_of

    device = rs.context().load_device(
        str(data / "bags/realsense_bag/single_depth_color_640x480.bag")
    )
    source = RealSense(serial_of(device), Kit().capture, KitClock(0), lambda: [device])
    assert rig
    with pytest.raises(DeviceError, match=r"Serial \d{12}: It has no 1280x720 color mode at 15 Hz"):
        source.open()


@given(st.sampled_from([0, 90, 180, 270]), st.integers(0, 15), st.integers(0, 8))
def test_the_principal_point_turns_with_the_image(rotation_deg, x, y):
    image = np.zeros((9, 16), np.uint8)
    image[y, x] = 1
    optics, turned = (
        Intrinsics(16, 9, 1, 2, x, y).rotated(rotation_deg),
        upright(image, rotation_deg),
    )
    assert turned.shape == (optics.height_px, optics.width_px)
    assert turned[optics.centre_y_px, optics.centre_x_px] == 1


@given(st.integers(0, 2**32), st.floats(-1e-4, 1e-4), st.sampled_from(["wrap", "restart", "step"]))
def test_stamps_follow_capture_through_jitter_drift_and_jumps(seed, drift, jump):
    clock, rng = DeviceClock(latency_s=0.03), np.random.default_rng(seed)
    true_ns = 10**12 + np.arange(900) * 66_666_667
    device_ns = ((true_ns - true_ns[450]) * (1 + drift)).astype(np.int64) + COUNTER_WRAP_NS
    device_ns[450:] += {"wrap": -COUNTER_WRAP_NS, "restart": -(10**12), "step": 10**18}[jump]
    arrivals_ns = true_ns + 30 * 10**6 + rng.exponential(8e6, 900).astype(np.int64)
    stamps_ns = np.array(list(map(clock.stamp_ns, device_ns.tolist(), arrivals_ns.tolist())))
    errors_ms = np.abs(stamps_ns - true_ns) / 1e6
    assert np.all(np.diff(stamps_ns) > 0)
    assert np.delete(errors_ms, np.r_[:15, 450 : 450 if jump == "wrap" else 465]).max() < 10


def test_the_kit_clock_ignores_a_step_of_the_wall_clock(monkeypatch):
    monkeypatch.setattr(time, "time_ns", lambda: 5 * 10**9)  # booted in 1970
    clock = KitClock.from_wall_clock()
    monkeypatch.setattr(time, "time_ns", lambda: 1_800_000_000 * 10**9)
    assert 5 * 10**9 <= clock.now_ns() < 10 * 10**9
