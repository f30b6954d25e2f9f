"""Everything besides frames and fixes that decides a survey's numbers."""

from typing import List, Literal, Optional, Tuple

from pydantic import Field, field_validator

from vinescan import compass
from vinescan.errors import VinescanError
from vinescan.settings.calibration import Calibration
from vinescan.settings.devices import Camera, Cameras, Mount
from vinescan.settings.kit import SIDES, Canopy, Kit
from vinescan.settings.parsing import Strict, read_yaml, validate

__all__ = [
    "SIDES",
    "Block",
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
    is_fitted: bool = False  # to an outline and a track, so too rough to take range from


class Block(Strict):
    name: str
    outline: str = ""  # as WKT, in longitude and latitude
    variety: str = ""
    row_spacing_m: Optional[float] = Field(None, ge=0.8, le=8)
    vine_spacing_m: Optional[float] = Field(None, ge=0.3, le=6)
    first_row: Optional[int] = None
    rows_from: str = ""  # the side of the first row

    @field_validator("rows_from")
    @classmethod
    def _is_a_compass_point(cls, typed: str) -> str:
        if typed and not compass.direction_of(typed):
            raise ValueError(f"{typed[:40]!r} is not a side such as west or north-east")
        return typed and compass.point_of(compass.direction_of(typed))


class Settings(Strict):
    """What a bag carries so that it replays alone. `format` versions the whole bag."""

    format: Literal[1] = 1
    simulated: bool = False
    kit: Kit = Kit()
    rows: List[RowLine] = Field(default_factory=list)
    blocks: List[Block] = Field(default_factory=list)
    calibration: Optional[Calibration] = None

    def block(self, name: str) -> Block:
        return next((block for block in self.blocks if block.name == name), Block(name=name))

    def spacing_m(self, block: Block) -> float:
        """Of a block that has no row lines to measure it between."""
        if spacing_m := block.row_spacing_m or self.kit.row_spacing_m:
            return spacing_m
        raise VinescanError(
            f"The row spacing of block {block.name} is unknown. Give --row-spacing in metres, or "
            "add row_spacing_m to its outline."
        )
