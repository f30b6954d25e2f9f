"""The hardware part of kit.yaml."""

from typing import Any, Dict, Literal, Optional, Tuple

from pydantic import Field, field_validator, model_validator

from vinescan.settings.parsing import Strict

FRAME_RATE_HZ = 15
SERIAL_DIGITS = 12
HEADER_PINS = (
    7,
    11,
    12,
    13,
    15,
    16,
    18,
    19,
    21,
    22,
    23,
    24,
    26,
    29,
    31,
    32,
    33,
    35,
    36,
    37,
    38,
    40,
)
RELAY_CHANNELS = tuple(range(1, 9))
# Exposure in microseconds, gain, and white balance in kelvin.
PRESETS = {"night": (1000, 64, 5000), "day": (300, 16, 5500), "closure": (500, 96, 5000)}
CLOSURE_DEFAULTS = {"resolution": "1080p", "max_blur_px": 2.0}


class Mount(Strict):
    """A position from any fixed point on the vehicle's centre line."""

    forward_m: float = Field(0.0, ge=-20, le=20)
    left_m: float = Field(0.0, ge=-5, le=5)


class Camera(Mount):
    height_m: Optional[float] = Field(None, gt=0, le=5)  # above the ground
    tilt_deg: float = Field(0.0, ge=-30, le=30)  # upwards; only canopy takes it into account
    field_of_view_deg: float = Field(69.4, gt=10, lt=150)  # the D435i's, along its longer side
    serial: Optional[str] = None
    topic: Optional[str] = None  # another driver's raw images, instead of a serial
    rotation_deg: Literal[0, 90, 180, 270] = 90  # clockwise, to make the image upright

    @field_validator("serial", mode="before")
    @classmethod
    def _keep_leading_zeros(cls, serial: Any) -> Any:
        """YAML reads an unquoted serial as a number."""
        return str(serial).zfill(SERIAL_DIGITS) if isinstance(serial, int) else serial

    @model_validator(mode="after")
    def _has_one_source(self) -> "Camera":
        if self.serial and self.topic:
            raise ValueError("give serial or topic, not both")
        return self


class Cameras(Strict):
    left: Camera = Camera()
    right: Camera = Camera()

    @model_validator(mode="after")
    def _are_two_cameras(self) -> "Cameras":
        if self.left.serial and self.left.serial == self.right.serial:
            raise ValueError("left and right have the same serial")
        return self


class Capture(Strict):
    resolution: Literal["720p", "1080p"] = "720p"
    preset: Literal["night", "day", "closure"] = "night"
    exposure_us: Optional[int] = Field(None, ge=100, le=10**6 // FRAME_RATE_HZ, multiple_of=100)
    gain: Optional[int] = Field(None, ge=0, le=128)
    white_balance_k: Optional[int] = Field(None, ge=2800, le=6500, multiple_of=10)
    max_blur_px: float = Field(6.0, gt=0)
    latency_s: float = Field(0.03, ge=0, le=0.5)
    depth: bool = False

    @model_validator(mode="before")
    @classmethod
    def _with_closure_defaults(cls, values: Any) -> Any:
        if not isinstance(values, dict) or str(values.get("preset")).lower() != "closure":
            return values
        return {**values, **{k: v for k, v in CLOSURE_DEFAULTS.items() if values.get(k) is None}}

    @property
    def size_px(self) -> Tuple[int, int]:
        """Width and height as the sensor delivers them."""
        return (1280, 720) if self.resolution == "720p" else (1920, 1080)

    @property
    def locked(self) -> Tuple[int, int, int]:
        """Exposure, gain and white balance: the preset's, unless they are given."""
        given = self.exposure_us, self.gain, self.white_balance_k
        exposure_us, gain, white_balance_k = (
            usual if value is None else value for value, usual in zip(given, PRESETS[self.preset])
        )
        return exposure_us, gain, white_balance_k


class Gnss(Strict):
    port: Optional[str] = None
    baud: int = Field(115_200, gt=0)
    host: Optional[str] = None
    tcp_port: int = Field(55_555, gt=0, lt=2**16)
    latency_s: float = Field(0.03, ge=0, le=0.5)

    @model_validator(mode="after")
    def _has_one_link(self) -> "Gnss":
        if self.port and self.host:
            raise ValueError("give port (serial) or host (TCP), not both")
        if self.port and self.port.isdigit():
            raise ValueError("port is a serial device such as /dev/ttyUSB0; for TCP, use tcp_port")
        return self


class Lights(Strict):
    """Outputs are header pins for the gpio driver, and channels for the relay driver."""

    driver: Literal["none", "gpio", "relay"] = "none"
    mode: Literal["auto", "on", "off"] = "auto"
    port: Optional[str] = None
    left: Optional[int] = None
    right: Optional[int] = None
    buzzer: Optional[int] = None
    keep_alive_pin: Optional[int] = None

    @property
    def outputs(self) -> Dict[str, int]:
        named = {"left": self.left, "right": self.right, "buzzer": self.buzzer}
        return {name: number for name, number in named.items() if number is not None}

    @model_validator(mode="after")
    def _can_be_wired(self) -> "Lights":
        if (self.driver == "none") == bool(self.outputs):
            raise ValueError("give a driver together with left, right or buzzer")
        if self.driver == "relay" and not self.port:
            raise ValueError("the relay driver needs its port")
        numbers = list(self.outputs.values())
        pins = numbers * (self.driver == "gpio") + [self.keep_alive_pin] * bool(self.keep_alive_pin)
        if not set(pins) <= set(HEADER_PINS):
            raise ValueError(f"pins must be among {HEADER_PINS}")
        if self.driver == "relay" and not set(numbers) <= set(RELAY_CHANNELS):
            raise ValueError("relay channels run from 1 to 8")
        if len(set(numbers)) < len(numbers) or len(set(pins)) < len(pins):
            raise ValueError("one pin or channel is used twice")
        return self


class Recording(Strict):
    folder: str = "~/vinescan"
    mode: Literal["all", "kept", "results"] = "all"
    reserve_gb: float = Field(5.0, ge=0)
    split_mb: int = Field(1000, ge=1, le=4000)
