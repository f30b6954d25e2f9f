"""Any camera source to upright, stamped JPEG messages, through unplugging and back."""

from __future__ import annotations

import time
from typing import Callable, NamedTuple, Protocol

import cv2

from vinescan.arrays import Pixels
from vinescan.bags import encode
from vinescan.bags.cdr import Message
from vinescan.errors import DeviceError
from vinescan.health import ERROR, OK, SILENCE_S, WARN, RateMeter, Status
from vinescan.kit.clock import DeviceClock
from vinescan.optics import Intrinsics
from vinescan.perception.images import encode_jpeg
from vinescan.perception.perceiver import Frame
from vinescan.settings import Kit
from vinescan.settings.devices import FRAME_RATE_HZ

JPEG_QUALITY = 85
RETRY_S = 0.5
VERIFY_PERIOD_S = 5.0
MIN_RATE_SHARE = 0.8
USUAL_ROW_SPACING_M = 2.5  # only for the blur warning, when row lines set the spacing
ROTATIONS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class Exposure(NamedTuple):
    """One frame as the sensor delivers it. The arrays are the caller's to keep."""

    rgb: Pixels
    optics: Intrinsics
    device_ns: int
    arrival_ns: int
    depth_mm: Pixels | None = None


class Source(Protocol):
    """Methods raise DeviceError when the camera fails."""

    def open(self) -> None: ...

    def read(self, timeout_s: float) -> Exposure | None: ...

    def correct_settings(self) -> list[str]:
        """Read the locked settings back, mend those that have changed, and name them."""

    def close(self) -> None: ...


def upright(pixels: Pixels, rotation_deg: int) -> Pixels:
    return cv2.rotate(pixels, ROTATIONS[rotation_deg]) if rotation_deg else pixels


def blur_px(kit: Kit, side: str, focal_px: float, speed_m_s: float) -> float:
    range_m = kit.range_m(side, kit.row_spacing_m or USUAL_ROW_SPACING_M)
    return speed_m_s * kit.capture.locked[0] / 1e6 * focal_px / max(range_m, 0.2)


class CameraRunner:
    def __init__(
        self, side: str, source: Source, kit: Kit, publish: Callable[[Message], None]
    ) -> None:
        self._side, self._source, self._kit = side, source, kit
        self._publish = publish
        self._device_clock = DeviceClock(kit.capture.latency_s)
        self._rate, self._is_open = RateMeter(), False
        self._fault, self._verified_s, self._focal_px = "Starting.", 0.0, 0.0
        self._corrections: list[str] = []
        self.speed_m_s = 0.0

    def step(self) -> None:
        """Wait for one frame and publish it, or try once to get the camera back."""
        try:
            if not self._is_open:
                self._is_open = True  # even a failed open may leave something to close
                self._source.open()
                self._device_clock = DeviceClock(self._kit.capture.latency_s)  # it has restarted
                self._verified_s = time.monotonic()
            exposure = self._source.read(SILENCE_S)
            if exposure is None:
                raise DeviceError("It sends no frames. Check its cable and power.")
            self._send(exposure)
            if time.monotonic() - self._verified_s > VERIFY_PERIOD_S:
                self._corrections = self._source.correct_settings()
                self._verified_s = time.monotonic()
        except DeviceError as error:
            self._fault = str(error)
            self.close()
            time.sleep(RETRY_S)

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._source.close()

    def statuses(self) -> list[Status]:
        capture, hz = self._kit.capture, self._rate.hz
        level, message = OK, f"{self._side} {hz:.0f} Hz"
        if self._rate.silent_s > SILENCE_S:
            level, message = ERROR, f"The {self._side} camera is down. {self._fault}"
        elif hz < MIN_RATE_SHARE * FRAME_RATE_HZ:
            level, message = (
                WARN,
                f"The {self._side} camera gives {hz:.0f} Hz, not {FRAME_RATE_HZ}.",
            )
        elif self._corrections:
            level, message = (
                WARN,
                f"Reset the {self._side} camera's {', '.join(self._corrections)}.",
            )
        values = dict(zip(("exposure_us", "gain", "white_balance_k"), capture.locked))
        smear_px = blur_px(self._kit, self._side, self._focal_px, self.speed_m_s)
        blur = Status(f"{self._side} blur", OK, "", {"blur_px": round(smear_px, 1)})
        if smear_px > capture.max_blur_px:
            limit_m_s = self.speed_m_s * capture.max_blur_px / smear_px
            advice = f"Too fast for the exposure. Stay under {limit_m_s:.1f} m/s."
            blur = blur._replace(level=ERROR, message=advice)
        return [
            Status(f"{self._side} camera", level, message, {"rate_hz": round(hz, 1), **values}),
            blur,
        ]

    def _send(self, exposure: Exposure) -> None:
        side, rotation_deg = self._side, self._kit.camera(self._side).rotation_deg
        stamp_ns = self._device_clock.stamp_ns(exposure.device_ns, exposure.arrival_ns)
        optics = exposure.optics.rotated(rotation_deg)
        jpeg = encode_jpeg(upright(exposure.rgb, rotation_deg), JPEG_QUALITY)
        self._publish(encode.camera_info_message(side, stamp_ns, optics))
        self._publish(encode.frame_message(Frame(side, stamp_ns, jpeg)))
        if exposure.depth_mm is not None:
            png = cv2.imencode(".png", upright(exposure.depth_mm, rotation_deg))[1]
            self._publish(encode.depth_message(side, stamp_ns, png.tobytes()))
        self._focal_px = optics.focal_x_px
        self._rate.tick()
