"""Everything besides frames and fixes that decides a survey's numbers."""

from pathlib import Path
from typing import Any, List, Literal, Optional, Tuple, Type, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from vinescan.errors import VinescanError

SIDES = ("left", "right")
MAX_YAML_BYTES = 1_000_000


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, values: Any) -> Any:
        """A key without a value is a key left out, and a choice may be quoted or capitalised."""
        if not isinstance(values, dict):
            return values
        typed = {key: value for key, value in values.items() if value is not None}
        for key in typed.keys() & cls.model_fields.keys():
            annotation = cls.model_fields[key].annotation
            if get_origin(annotation) is Literal:
                choices = {str(choice): choice for choice in get_args(annotation)}
                typed[key] = choices.get(str(typed[key]).lower(), typed[key])
        return typed


class Mount(Strict):
    """A position from any fixed point on the vehicle's centre line."""

    forward_m: float = Field(0.0, ge=-20, le=20)
    left_m: float = Field(0.0, ge=-5, le=5)


class Camera(Mount):
    field_of_view_deg: float = Field(69.4, gt=10, lt=150)  # the D435i's, along its longer side


class Cameras(Strict):
    left: Camera = Camera()
    right: Camera = Camera()


class Kit(Strict):
    format: Literal[1] = 1
    row_spacing_m: Optional[float] = Field(None, ge=0.8, le=8)
    window_length_m: float = Field(5.0, ge=1, le=100)
    fruit_zone_half_width_m: float = Field(0.15, ge=0, le=2)
    antenna: Mount = Mount()
    cameras: Cameras = Cameras()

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
    rows: List[RowLine] = []
    calibration: Optional[Calibration] = None


Model = TypeVar("Model", bound=BaseModel)


def validate(model: Type[Model], values: Any, source: object) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems = "; ".join(_describe(problem) for problem in error.errors()[:5])
        raise VinescanError(f"{source}: {problems}.") from error


def read_yaml(model: Type[Model], path: Path) -> Model:
    try:
        if path.stat().st_size > MAX_YAML_BYTES:
            raise VinescanError(f"{path} is over the limit of 1 MB for a settings file.")
        values = YAML(typ="safe", pure=True).load(path.read_bytes())
    except OSError as error:
        raise VinescanError(f"Cannot read {path}: {error.strerror}.") from error
    except (YAMLError, ValueError) as error:
        raise VinescanError(f"{path} is not valid YAML: {error}") from error
    return validate(model, values or {}, path)


def _describe(problem: Any) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return f"unknown key '{key}'"
    if problem["type"] == "missing":
        return f"'{key}' is missing"
    if problem["type"] == "model_type":
        return f"{key or 'the file'} should hold 'key: value' lines"
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    if key == "format":
        return f"format {problem['input']} is not one that this Vinescan reads; upgrade Vinescan"
    return f"{key} is {str(problem['input'])[:40]!r}, but {problem['msg'].lower()}"
