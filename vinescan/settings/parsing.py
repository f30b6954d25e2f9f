"""Settings files to validated models, with errors that name the key."""

from pathlib import Path
from typing import Any, Literal, Type, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from vinescan.errors import VinescanError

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
        return f"{key}: " * bool(key) + str(problem["ctx"]["error"])
    if key == "format":
        return f"format {problem['input']} is not one that this Vinescan reads; upgrade Vinescan"
    return f"{key} is {str(problem['input'])[:40]!r}, but {problem['msg'].lower()}"
