"""A calibration file: what turns an estimator's index into weight, and where that holds."""

import datetime
from typing import Dict, Literal, Optional, Tuple

from pydantic import Field, field_validator, model_validator

from vinescan.errors import VinescanError
from vinescan.settings.kit import SIDES, Kit
from vinescan.settings.parsing import Strict

CAMERA_KEYS = ("left_m", "height_m", "tilt_deg", "field_of_view_deg")
TOLERANCE_M, TOLERANCE_DEG = 0.03, 1.0
Cue = Literal["log_fruit", "leaf_cover_pct", "log_cluster_area", "refound_share", "face_imbalance"]


class Correction(Strict):
    usual: float
    spread: float = Field(gt=0)
    effect: float = Field(ge=-2, le=2)  # on the logarithm of weight, for each spread


class Errors(Strict):
    """Standard deviations. The defaults are assumptions, in line with the yield paper's errors."""

    are_measured: bool = False
    scale_pct: float = Field(10.0, ge=0)  # of the whole group's weight
    block_pct: float = Field(0.0, ge=0)  # of one block against its group
    patch_pct: float = Field(20.0, ge=0)  # shared by neighbouring windows
    metre_pct: float = Field(25.0, ge=0)  # of one metre of row, on its own
    one_side_pct: float = Field(20.0, ge=0)  # from seeing only one face


class Group(Strict):
    name: str
    blocks: Tuple[str, ...] = Field(min_length=1)
    variety: str = ""
    trellis: str = ""
    date: Optional[datetime.date] = None  # of the survey
    weight_at: Literal["survey", "harvest"]
    source: str = ""
    factor: float = Field(gt=0)  # kg a metre of row, for each unit of the estimator's index
    growth_factor: Optional[float] = Field(None, gt=0)  # already in the factor
    mean_kg_per_m: Optional[float] = Field(None, gt=0)
    corrections: Dict[Cue, Correction] = Field(default_factory=dict)
    errors: Errors = Errors()
    outlines: Tuple[Tuple[Tuple[float, float], ...], ...] = ()  # longitude, latitude

    @field_validator("name", "variety", "trellis", "source", mode="before")
    @classmethod
    def _as_text(cls, value: object) -> object:
        return str(value) if isinstance(value, (int, float)) else value

    @field_validator("blocks", mode="before")
    @classmethod
    def _as_texts(cls, names: object) -> object:
        return tuple(map(str, names if isinstance(names, (list, tuple)) else [names]))


class Calibration(Strict):
    format: Literal[1] = 1
    simulated: bool = False
    estimator: str = "corrected"  # or an ONNX file, from this file's folder
    estimator_identity: Optional[str] = None  # of that ONNX file
    scout: Optional[str] = None
    geometry: Dict[str, Optional[float]] = Field(default_factory=dict)
    has_row_lines: bool = True  # without them, blocks have no lasting names
    other_blocks_use: Optional[str] = None  # a group's name
    any_date: bool = False
    groups: Tuple[Group, ...] = Field(min_length=1)

    @field_validator("other_blocks_use", mode="before")
    @classmethod
    def _as_text(cls, name: object) -> object:
        return str(name) if isinstance(name, int) else name

    @model_validator(mode="after")
    def _names_agree(self) -> "Calibration":
        names = [group.name for group in self.groups]
        blocks = [block for group in self.groups for block in group.blocks]
        if len(set(names)) < len(names) or len(set(blocks)) < len(blocks):
            raise ValueError("a group or a block is listed twice")
        if self.other_blocks_use not in (None, *names):
            raise ValueError(f"the groups are {', '.join(names)}, not {self.other_blocks_use}")
        if strays := self.geometry.keys() - geometry_of(Kit()).keys():
            raise ValueError(f"unknown key 'geometry.{min(strays)}'")
        return self

    def check_scout(self, scout: str) -> None:
        if self.scout not in (None, scout):
            raise VinescanError(
                f"The calibration was fitted with {self.scout}, but frames are analysed with "
                f"{scout}. Calibrate again."
            )

    def check_kit(self, kit: Kit, is_simulated: bool) -> None:
        if self.simulated and not is_simulated:
            raise VinescanError("The calibration is from a simulated block, and this drive is not.")
        geometry = geometry_of(kit)
        for key, fitted in self.geometry.items():
            now, tolerance = geometry[key], TOLERANCE_DEG if key.endswith("deg") else TOLERANCE_M
            if now != fitted and (now is None or fitted is None or abs(now - fitted) > tolerance):
                raise VinescanError(
                    f"The calibration was fitted with {key} {fitted}, but the kit has {now}. "
                    "Calibrate again."
                )


def geometry_of(kit: Kit) -> Dict[str, Optional[float]]:
    """The settings that change how much fruit a camera sees."""
    return {
        "fruit_zone_half_width_m": kit.fruit_zone_half_width_m,
        **{
            f"{side}.{key}": getattr(kit.camera(side), key) for side in SIDES for key in CAMERA_KEYS
        },
    }
