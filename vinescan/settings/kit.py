"""kit.yaml."""

from typing import Any, List, Literal, Optional, Tuple

from pydantic import Field, field_validator

from vinescan.settings.devices import Camera, Cameras, Capture, Gnss, Lights, Mount, Recording
from vinescan.settings.parsing import Strict

SIDES = ("left", "right")


class Canopy(Strict):
    band_m: Tuple[float, float] = (1.1, 1.6)  # above the ground
    min_gap_m: float = Field(0.75, ge=0.2, le=20)

    @field_validator("band_m")
    @classmethod
    def _runs_upwards(cls, band_m: Tuple[float, float]) -> Tuple[float, float]:
        if not (0 <= band_m[0] <= band_m[1] - 0.1 <= 5):
            raise ValueError("give the bottom and then the top in metres, at least 0.1 apart")
        return band_m


class Kit(Strict):
    format: Literal[1] = 1
    row_spacing_m: Optional[float] = Field(None, ge=0.8, le=8)
    window_length_m: float = Field(5.0, ge=1, le=100)
    fruit_zone_half_width_m: float = Field(0.15, ge=0, le=2)
    canopy: Canopy = Canopy()
    models: Tuple[str, ...] = ()
    antenna: Mount = Mount()
    cameras: Cameras = Cameras()
    capture: Capture = Capture()
    gnss: Gnss = Gnss()
    lights: Lights = Lights()
    recording: Recording = Recording()

    @field_validator("models", mode="before")
    @classmethod
    def _one_or_several(cls, models: Any) -> Any:
        return [models] if isinstance(models, str) else models

    @property
    def fitted_sides(self) -> List[str]:
        """The sides that have a camera on the tractor."""
        return [side for side in SIDES if self.camera(side).serial or self.camera(side).topic]

    def camera(self, side: str) -> Camera:
        return self.cameras.left if side == "left" else self.cameras.right

    def range_m(self, side: str, row_spacing_m: float) -> float:
        """From a camera to the face of the fruit zone, with the vehicle in mid-alley."""
        outward_m = self.camera(side).left_m * (1 if side == "left" else -1)
        return row_spacing_m / 2 - outward_m - self.fruit_zone_half_width_m
