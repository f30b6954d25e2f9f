"""Everything besides frames and fixes that decides a survey's numbers."""

from typing import List, Literal, Optional, Tuple

from pydantic import Field

from vinescan.settings.calibration import Calibration
from vinescan.settings.devices import Camera, Cameras, Mount
from vinescan.settings.kit import SIDES, Canopy, Kit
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
