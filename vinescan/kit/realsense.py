"""A RealSense D435i, chosen by serial."""

from __future__ import annotations

import contextlib
import logging
import queue
import time
from typing import Any, Callable, Iterable, Iterator

import numpy as np
import pyrealsense2 as rs

from vinescan.arrays import Pixels
from vinescan.errors import DeviceError
from vinescan.kit.camera import Exposure
from vinescan.kit.clock import KitClock
from vinescan.optics import Intrinsics
from vinescan.settings.devices import FRAME_RATE_HZ, Capture

logger = logging.getLogger(__name__)

EXPOSURE_UNIT_US = 100
DEPTH_SIZE_PX = (848, 480)
MAX_RESETS = 3
RESET_WAIT_S = 4.0
SETTLING_FRAMES = 6  # until a new exposure takes effect
QUEUED_FRAMES = 4


def connected_devices() -> Iterable[Any]:
    return list(rs.context().query_devices())


def serial_of(device: Any) -> str:
    return _info(device, rs.camera_info.serial_number)


class RealSense:
    def __init__(
        self,
        serial: str,
        capture: Capture,
        clock: KitClock,
        find_devices: Callable[[], Iterable[Any]] = connected_devices,
    ) -> None:
        self._serial, self._capture, self._clock = serial, capture, clock
        self._find_devices = find_devices
        self._sensors: list[Any] = []  # colour first
        self._exposures: queue.Queue[Exposure] = queue.Queue(QUEUED_FRAMES)
        self._depth_mm: Pixels | None = None
        self._resets = self._frames_to_skip = 0

    def open(self) -> None:
        with _as_device_errors():
            devices = list(self._find_devices())
            device = next((d for d in devices if serial_of(d) == self._serial), None)
            if device is None:
                self._resets = 0  # unplugged by hand, so the next plug gets fresh tries
                others = ", ".join(map(serial_of, devices)) or "none"
                raise DeviceError(f"Serial {self._serial} is not connected (found: {others}).")
        try:
            with _as_device_errors():
                self._start(device)
        except DeviceError as error:
            if self._resets < MAX_RESETS:  # a reset often cures a bad enumeration
                self._resets += 1
                with contextlib.suppress(RuntimeError):
                    device.hardware_reset()
                time.sleep(RESET_WAIT_S)
            raise DeviceError(f"Serial {self._serial}: {error}") from error
        self._resets = 0

    def read(self, timeout_s: float) -> Exposure | None:
        try:
            return self._exposures.get(timeout=timeout_s)
        except queue.Empty:
            return None

    def correct_settings(self) -> list[str]:
        with _as_device_errors():
            corrected = self._apply_settings()
        if corrected:
            logger.warning("Camera %s had changed its %s.", self._serial, ", ".join(corrected))
        return corrected

    def close(self) -> None:
        while self._sensors:
            sensor = self._sensors.pop()
            for finish in (sensor.stop, sensor.close):
                with contextlib.suppress(RuntimeError):  # it is gone, or never started
                    finish()

    def _start(self, device: Any) -> None:
        if _info(device, rs.camera_info.usb_type_descriptor).startswith("2"):
            raise DeviceError("It came up as USB 2. Use a USB 3 cable and port, without a hub.")
        colour, profile = _find_mode(device, rs.stream.color, rs.format.rgb8, self._capture.size_px)
        lens = profile.as_video_stream_profile().get_intrinsics()
        self._optics = Intrinsics(lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy)
        self._sensors.append(colour)
        colour.open(profile)
        self._apply_settings()
        self._frames_to_skip = SETTLING_FRAMES
        colour.start(self._on_colour)
        if self._capture.depth:
            depth, profile = _find_mode(device, rs.stream.depth, rs.format.z16, DEPTH_SIZE_PX)
            self._mm_per_unit = 1000 * depth.get_option(rs.option.depth_units)
            self._sensors.append(depth)
            depth.open(profile)
            depth.start(self._on_depth)

    def _apply_settings(self) -> list[str]:
        exposure_us, gain, white_balance_k = self._capture.locked
        wanted = {
            "global_time_enabled": 0,  # it follows the wall clock, which may step
            "auto_exposure_priority": 0,  # or the frame rate sags in the dark
            "enable_auto_exposure": 0,
            "enable_auto_white_balance": 0,
            "exposure": exposure_us // EXPOSURE_UNIT_US,
            "gain": gain,
            "white_balance": white_balance_k,
        }
        sensor, changed = self._sensors[0], []
        for name, value in wanted.items():
            option = getattr(rs.option, name)
            if sensor.supports(option) and sensor.get_option(option) != value:
                sensor.set_option(option, value)
                changed.append(name)
        return changed

    def _on_colour(self, frame: Any) -> None:
        arrival_ns = self._clock.now_ns()
        if self._frames_to_skip:
            self._frames_to_skip -= 1
            return
        # A copy, because the driver stalls once 16 of its frames are held.
        rgb = np.array(frame.get_data())
        depth_mm, self._depth_mm = self._depth_mm, None
        exposure = Exposure(
            rgb, self._optics, round(frame.get_timestamp() * 1e6), arrival_ns, depth_mm
        )
        with contextlib.suppress(queue.Full):
            self._exposures.put_nowait(exposure)

    def _on_depth(self, frame: Any) -> None:
        units = np.asarray(frame.get_data())
        self._depth_mm = np.rint(units * self._mm_per_unit).astype(np.uint16)


def _info(device: Any, key: Any) -> str:
    return str(device.get_info(key)) if device.supports(key) else ""


def _find_mode(
    device: Any, stream: Any, pixel_format: Any, size_px: tuple[int, int]
) -> tuple[Any, Any]:
    """Exactly the mode asked for: a smaller one would change every result."""
    for sensor in device.query_sensors():
        for profile in sensor.get_stream_profiles():
            if (profile.stream_type(), profile.format(), profile.fps()) == (
                stream,
                pixel_format,
                FRAME_RATE_HZ,
            ):
                video = profile.as_video_stream_profile()
                if (video.width(), video.height()) == size_px:
                    return sensor, profile
    raise DeviceError(
        f"It has no {size_px[0]}x{size_px[1]} {stream.name} mode at {FRAME_RATE_HZ} Hz."
    )


@contextlib.contextmanager
def _as_device_errors() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise DeviceError(f"The camera's driver says: {error}.") from error
