"""Everything besides frames and fixes that decides a survey's numbers."""

from typing import Any, List, Literal, Optional, Tuple

from pydantic import Field, field_validator

from vinescan.errors import VinescanError
from vinescan.settings.devices import Camera, Cameras, Capture, Gnss, Lights, Mount, Recording
from vinescan.settings.parsing import Strict, read_yaml, validate

__all__ = [
    "SIDES",
    "Calibration",
    "Camera",
    "Cameras",
    "Canopy",
    "Kit",
    "Mount",
    "RowLine",
    "Settings",
    "Strict",
    "read_yaml",
    "validate",
]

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


class Calibration(Strict):
    format: Literal[1] = 1
    kg_per_m2: float = Field(gt=0)
    weight_at: Literal["survey", "harvest"]
    range_pct: Optional[float] = Field(None, gt=0, le=100)
    scout: Optional[str] = None
    source: str = ""

    def check_fits(self, scout: str) -> None:
        if self.scout not in (None, scout):
            raise VinescanError(
                f"The calibration was fitted with {self.scout}, but frames are analysed with "
                f"{scout}. Calibrate again."
            )

    def yield_t_ha(self, fruit_area_m2_per_m: float, row_spacing_m: float) -> float:
        return self.kg_per_m2 * fruit_area_m2_per_m / row_spacing_m * 10  # kg/m² to t/ha


class RowLine(Strict):
    block: str
    row: str
    longitude_latitude: List[Tuple[float, float]]
    row_spacing_m: Optional[float] = Field(None, ge=0.8, le=8)


class Settings(Strict):
    """What a bag carries so that it replays alone. `format` versions the whole bag."""

    format: Literal[1] = 1
    simulated: bool = False
    kit: Kit = Kit()
    rows: List[RowLine] = Field(default_factory=list)
    calibration: Optional[Calibration] = None
