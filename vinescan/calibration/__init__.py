"""Calibrating a survey on weighed fruit: hand samples, block totals or a yield monitor."""

from __future__ import annotations

import io
import math
import os
from pathlib import Path
from typing import Any, Literal, Mapping, NamedTuple, Sequence

from ruamel.yaml import YAML

from vinescan.calibration.fit import fit_to_stretches, fit_to_totals
from vinescan.calibration.samples import read_samples
from vinescan.calibration.stretches import ByRow, Weighed, blocks_of
from vinescan.errors import VinescanError
from vinescan.mapping.weight.estimators import CORRECTED, Estimator, open_estimator
from vinescan.mapping.weight.networks import NetworkEstimator
from vinescan.mapping.weight.weigher import Weigher
from vinescan.outputs import check_new_file, write_atomically
from vinescan.settings.calibration import Calibration, Group, geometry_of
from vinescan.survey.results import tonnes_of_blocks
from vinescan.survey.stored import Survey
from vinescan.tables import Table

GROWTH_ERROR_SHARE, MIN_GROWTH_ERROR_PCT = 0.25, 5.0  # assumed, of the growth still to come
HEADER = "# From `vinescan calibrate`. docs/yield.md explains each key.\n"


class Weights(NamedTuple):
    """What was weighed: give one of the first four."""

    samples: Path | None = None
    monitor: Path | None = None
    totals: Path | None = None
    tonnes: Mapping[str, float] = {}  # by block; the name "" stands for the only block
    areas_ha: Mapping[str, float] = {}
    vine_spacing_m: float | None = None
    weight_at: Literal["survey", "harvest"] | None = None  # survey for samples, else harvest
    growth_factor: float | None = None


class Description(NamedTuple):
    """Varieties and trellises are by group; the name "" stands for every group."""

    groups: Mapping[str, Sequence[str]] = {}  # any other block is a group of its own
    varieties: Mapping[str, str] = {}
    trellises: Mapping[str, str] = {}


def calibrate(
    folder: Path,
    out: Path,
    weights: Weights,
    description: Description = Description(),  # noqa: B008
    estimator: str = CORRECTED,
    bag: Path | None = None,
    overwrite: bool = False,
) -> tuple[dict[str, dict[str, Any]], bool]:
    """Write a survey's calibration. Returns each block's tonnes, and whether they are simulated."""
    check_new_file(out, overwrite, weights[:3])
    survey = Survey.read(folder)
    calibration = fit_calibration(survey, weights, description, estimator, bag)
    values = calibration.model_dump(exclude_none=True)
    values["geometry"] = calibration.geometry
    if calibration.estimator_identity:
        values["estimator"] = os.path.relpath(calibration.estimator, out.resolve().parent)
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.width, yaml.default_flow_style = 100, False
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.representer.ignore_aliases = lambda _: True
    yaml.representer.add_representer(tuple, _on_one_line)
    yaml.dump(values, text)
    write_atomically(out, (HEADER + text.getvalue()).encode())
    return tonnes_by(survey, calibration), calibration.simulated


def _on_one_line(representer: Any, items: tuple[Any, ...]) -> Any:
    is_flat = not any(isinstance(item, (dict, tuple)) for item in items)
    return representer.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=is_flat)


def fit_calibration(
    survey: Survey,
    weights: Weights,
    description: Description = Description(),  # noqa: B008
    estimator_name: str = CORRECTED,
    bag: Path | None = None,
) -> Calibration:
    if sum(map(bool, weights[:4])) != 1:
        raise VinescanError("Give one of --samples, --monitor, --totals, --tonnes or --sheet.")
    weight_at = weights.weight_at or ("survey" if weights.samples else "harvest")
    if weights.growth_factor and weight_at != "survey":
        raise VinescanError("--growth-factor is for fruit that was weighed at the survey.")
    if len(survey.scouts) > 1:
        raise VinescanError(f"{survey.folder} was made with several scouts. Replay it with one.")
    weighed, tonnes, areas_ha = _read(survey, weights)
    blocks = set(blocks_of(survey, weighed.stretches)) if weighed else set(tonnes)
    estimator = open_estimator(estimator_name, survey.store)
    indices, groups = indices_of(survey, estimator, bag), []
    for name, members in _groups(survey, description, blocks).items():
        variety, trellis = (texts.get(name, texts.get("", "")) for texts in description[1:])
        varieties = {survey.settings.block(block).variety for block in members} - {""}
        about = {
            "variety": variety or ", ".join(sorted(varieties)),
            "trellis": trellis,
            "date": survey.date,
        }
        group = Group(name=name, blocks=members, weight_at=weight_at, factor=1, **about)
        if weighed:
            group = fit_to_stretches(survey, group, estimator.name, indices, weighed)
        else:
            group = fit_to_totals(survey, group, indices, tonnes, areas_ha)
        groups.append(_grown(group, weights.growth_factor) if weights.growth_factor else group)
    network = estimator if isinstance(estimator, NetworkEstimator) else None
    return Calibration(
        simulated=survey.settings.simulated,
        estimator=str(network.path.resolve()) if network else estimator.name,
        estimator_identity=network.identity if network else None,
        scout=survey.scouts[0],
        geometry=geometry_of(survey.settings.kit),
        has_row_lines=bool(survey.settings.rows),
        groups=groups,
    )


def indices_of(survey: Survey, estimator: Estimator, bag: Path | None) -> ByRow:
    if isinstance(estimator, NetworkEstimator):
        survey.load_frames(estimator.design, bag)
    return {at: estimator.index(profile) for at, profile in survey.profiles.items()}


def tonnes_by(survey: Survey, calibration: Calibration) -> dict[str, dict[str, Any]]:
    weigher = Weigher(calibration, survey.store)
    return tonnes_of_blocks(survey, survey.windows(weigher), weigher)


def _read(
    survey: Survey, weights: Weights
) -> tuple[Weighed | None, Mapping[str, float], Mapping[str, float]]:
    if weights.samples:
        return read_samples(survey, weights.samples, weights.vine_spacing_m), {}, {}
    if weights.monitor:
        from vinescan.calibration.yield_points import read_yield_points

        return read_yield_points(survey, weights.monitor), {}, {}
    tonnes, areas_ha = dict(weights.tonnes), dict(weights.areas_ha)
    if weights.totals:
        required = {"block": "block(_name|_id)?", "tonnes": "((weight|total|harvest)_)?(tonnes|t)"}
        table = Table(weights.totals, required, {"area_ha": "(area_)?(ha|hectares)"})
        columns = table.texts("block"), table.numbers("tonnes"), table.numbers("area_ha")
        for index, (block, weight_t, area_ha) in enumerate(zip(*columns)):
            if block in tonnes or weight_t <= 0 or area_ha <= 0:
                raise table.error(index, "give each block once, with numbers above 0")
            tonnes.update({block: weight_t} if weight_t > 0 else {})
            areas_ha.update({block: area_ha} if area_ha > 0 else {})
    tonnes, areas_ha = ({_block(survey, b): v for b, v in d.items()} for d in (tonnes, areas_ha))
    return None, tonnes, areas_ha


def _block(survey: Survey, typed: str) -> str:
    names = [typed] if typed in survey.blocks else survey.blocks
    names = [name for name in names if typed.casefold() in ("", name.casefold())]
    if len(names) != 1:
        fault = (
            f", not {typed!r}." if typed else ". Say which one each figure is for, as in BLOCK=T."
        )
        raise VinescanError(f"The survey's blocks are {', '.join(survey.blocks)}{fault}")
    return names[0]


def _groups(survey: Survey, description: Description, weighed: set[str]) -> dict[str, list[str]]:
    groups = {name: [_block(survey, b) for b in each] for name, each in description.groups.items()}
    grouped = [block for members in groups.values() for block in members]
    alone = [block for block in survey.blocks if block in weighed and block not in grouped]
    if len(set(grouped)) < len(grouped) or groups.keys() & set(alone):
        raise VinescanError("A block is in two groups, or a group has another block's name.")
    groups.update({block: [block] for block in alone})
    empty = [name for name, members in groups.items() if not weighed.intersection(members)]
    if empty or not groups:
        raise VinescanError(f"Nothing was weighed in {', '.join(empty) or 'any block'}.")
    if strays := {*description.varieties, *description.trellises} - {"", *groups}:
        raise VinescanError(f"The groups are {', '.join(groups)}, not {min(strays)!r}.")
    return groups


def _grown(group: Group, growth: float) -> Group:
    assert group.mean_kg_per_m
    error_pct = max(MIN_GROWTH_ERROR_PCT, 100 * GROWTH_ERROR_SHARE * abs(growth - 1) / growth)
    scale_pct = round(math.hypot(group.errors.scale_pct, error_pct), 1)
    return group.model_copy(
        update={
            "weight_at": "harvest",
            "growth_factor": growth,
            "factor": round(group.factor * growth, 6),
            "mean_kg_per_m": round(group.mean_kg_per_m * growth, 4),
            "errors": group.errors.model_copy(update={"scale_pct": scale_pct}),
        }
    )
