"""What to simulate."""

import datetime
from typing import Literal, Optional, Tuple

import numpy as np
from pydantic import Field, model_validator

from vinescan.geodesy import LocalPlane
from vinescan.optics import Intrinsics
from vinescan.settings import Camera, Cameras, Kit, Mount, Strict

CAMERA_HEIGHT_M = 0.98
# Offsets in every direction, so that a mapper that ignores one gets the wrong answer.
SIMULATED_KIT = Kit(
    row_spacing_m=3.0,
    antenna=Mount(forward_m=0.6, left_m=0.1),
    cameras=Cameras(
        left=Camera(forward_m=-0.5, left_m=0.25, height_m=CAMERA_HEIGHT_M),
        right=Camera(forward_m=-0.5, left_m=-0.25, height_m=CAMERA_HEIGHT_M),
    ),
)


class Event(Strict):
    """Something that happens part-way along one pass."""

    pass_index: int = Field(ge=0)
    along_m: float
    stop_s: float = Field(0.0, ge=0, le=3600)
    reverse_m: float = Field(0.0, ge=0)
    fix_loss_s: float = Field(0.0, ge=0)


class Scenario(Strict):
    seed: int = Field(0, ge=0)
    rows: int = Field(4, ge=1, le=500)
    row_length_m: float = Field(30.0, ge=10, le=1000)
    row_spacing_m: float = Field(3.0, ge=1.8, le=5)
    row_bearing_deg: float = 70.0
    curve_radius_m: Optional[float] = Field(None, ge=30)
    longitude: float = Field(-120.5, ge=-180, le=180)
    latitude: float = Field(37.5, ge=-80, le=80)
    yield_t_ha: float = Field(12.0, gt=0, le=50)  # the block's mean at harvest, roughly
    missing_vine_share: float = Field(0.0, ge=0, le=0.9)
    occlusion: Literal["light", "leaves", "vigour", "depth"] = "light"
    date: datetime.date = datetime.date(2026, 9, 5)
    gnss: Literal["rtk", "sbas"] = "sbas"
    alleys: Optional[Tuple[int, ...]] = None  # alley n lies between rows n and n + 1
    events: Tuple[Event, ...] = ()
    speed_m_s: float = Field(3.3, ge=0.5, le=8)
    weave_m: float = Field(0.1, ge=0, le=0.4)
    image_width_px: Literal[720, 1080] = 720
    exposure_s: float = Field(0.0006, gt=0, le=0.05)

    @model_validator(mode="after")
    def _stays_in_the_block(self) -> "Scenario":
        if not all(0 <= alley <= self.rows for alley in self.driven_alleys):
            raise ValueError(f"an alley lies outside 0 to {self.rows}")
        for event in self.events:
            is_in_row = event.reverse_m <= event.along_m <= self.row_length_m
            if not (is_in_row and event.pass_index < len(self.driven_alleys)):
                raise ValueError("an event lies outside the passes or the rows")
        return self

    @property
    def driven_alleys(self) -> Tuple[int, ...]:
        return self.alleys or tuple(range(self.rows + 1))

    @property
    def kit(self) -> Kit:
        return SIMULATED_KIT.model_copy(update={"row_spacing_m": self.row_spacing_m})

    @property
    def intrinsics(self) -> Intrinsics:
        width_px = self.image_width_px
        field_of_view_deg = SIMULATED_KIT.cameras.left.field_of_view_deg
        return Intrinsics.from_field_of_view(width_px, width_px * 16 // 9, field_of_view_deg)

    @property
    def plane(self) -> LocalPlane:
        return LocalPlane(self.longitude, self.latitude)

    @property
    def start_ns(self) -> int:
        """Local midnight at the end of the date."""
        utc = datetime.datetime.combine(self.date, datetime.time(), datetime.timezone.utc)
        return int(utc.timestamp() + (24 - round(self.longitude / 15)) * 3600) * 10**9

    @property
    def days_since_fruit_set(self) -> int:
        """Fruit sets on 1 June north of the equator, and on 1 December south of it."""
        fruit_set = datetime.date(self.date.year, 6 if self.latitude >= 0 else 12, 1)
        return (self.date - fruit_set).days % 365

    def random(self, purpose: str, *indices: int) -> np.random.Generator:
        """A stream of its own for each part, so that changing one part leaves the others."""
        return np.random.default_rng([self.seed, *purpose.encode(), *indices])
