"""Fitting one group's factor, corrections and errors."""

from __future__ import annotations

from typing import Mapping

import numpy as np
import shapely

from vinescan.arrays import Floats
from vinescan.calibration import errors
from vinescan.calibration.samples import MAX_KG_PER_M
from vinescan.calibration.stretches import (
    ByRow,
    Weighed,
    blocks_of,
    means,
    merged,
    middles,
    spreads,
)
from vinescan.errors import VinescanError
from vinescan.mapping.profile import Profile
from vinescan.mapping.weight.estimators import CORRECTED, cues, in_spreads, kg_per_m
from vinescan.mapping.weight.ranges import error_base
from vinescan.settings.calibration import Correction, Cue, Errors, Group
from vinescan.survey.stored import Survey

MIN_STRETCHES = 5
MIXED_M = 5.0  # a harvester's points say little on their own
BLUR_THAT_MIXES_M = 2.0
RIDGE = 9.0  # a stretch errs by about 30%, and one spread of a cue is worth about 10%
MIN_KNOWN_SHARE, MIN_SPREAD = 0.5, 0.02  # of a cue that is worth a correction
COVERED_SHARES = (0.3, 1.2)
MIN_BLOCK_KG_PER_M = 0.05


def fit_to_stretches(
    survey: Survey, group: Group, estimator_name: str, indices: ByRow, weighed: Weighed
) -> Group:
    """`group` gives the blocks and the description."""
    profiles = _profiles(survey, group)
    weighed = weighed.where(np.isin(weighed.stretches["row"], list(profiles)))
    source = f"{len(weighed.stretches)} {weighed.source}"
    if weighed.blur_m > BLUR_THAT_MIXES_M:
        weighed = merged(weighed, MIXED_M)
    if len(weighed.stretches) < MIN_STRETCHES:
        raise VinescanError(
            f"{group.name} has only {source}, and needs {MIN_STRETCHES} or more in different "
            "places. Weigh more, or join it to other blocks with --group."
        )
    lengths_m, weights = weighed.lengths_m, weighed.stretches["kg_per_m"]
    index, leverages = means(survey, indices, weighed), np.zeros(len(weights))
    _check_some_fruit(group, index @ weights)
    if estimator_name == CORRECTED:
        corrections, leverages = _fit_corrections(survey, profiles, weighed, index)
        group = group.model_copy(update={"corrections": corrections})
    unit = group.model_copy(update={"factor": 1})
    cells = {at: kg_per_m(unit, indices[at], profile) for at, profile in profiles.items()}
    index = means(survey, cells, weighed)
    # The paper fits least squares through the origin. A ratio of sums keeps the tonnes unbiased.
    emphasis = lengths_m * (index if estimator_name.startswith(("box_area", "bunch_count")) else 1)
    factor = (emphasis @ weights) / (emphasis @ index)
    mean_kg_per_m = factor * _mean(cells, profiles)
    base = error_base(factor * index, mean_kg_per_m)
    residuals = (weights - factor * index) / base
    misplaced = factor * spreads(survey, cells, weighed) / base
    where = middles(survey, weighed.stretches), lengths_m, list(profiles.values())
    measured = errors.measure_errors(residuals / np.sqrt(1 - leverages), *where, misplaced)
    blocks = blocks_of(survey, weighed.stretches)
    ratios = [1 + residuals[blocks == block].mean() for block in set(blocks)]
    return _finished(survey, group, source, factor, mean_kg_per_m, measured, ratios)


def fit_to_totals(
    survey: Survey,
    group: Group,
    indices: ByRow,
    tonnes: Mapping[str, float],
    areas_ha: Mapping[str, float],
) -> Group:
    """A total says nothing of single windows, so their errors stay assumptions."""
    profiles, weighed_blocks = _profiles(survey, group), [b for b in group.blocks if b in tonnes]
    totals = []
    for block in weighed_blocks:
        own = {at: profile for at, profile in profiles.items() if profile.row.block == block}
        length_m = _length_m(survey, block, own, areas_ha.get(block))
        if not MIN_BLOCK_KG_PER_M <= 1000 * tonnes[block] / length_m <= MAX_KG_PER_M:
            raise VinescanError(
                f"{tonnes[block]:g} t cannot have grown on the {length_m:.0f} m of row in block "
                f"{block}. Give tonnes, without a separator for thousands."
            )
        totals.append(_mean(indices, own) * length_m)
        _check_some_fruit(group, totals[-1])
    weights_kg = np.array([1000 * tonnes[block] for block in weighed_blocks])
    factor = weights_kg.sum() / sum(totals)
    one_side_pct = errors.one_side_pct(list(profiles.values()))
    assumed = Errors(scale_pct=errors.WEIGHING_PCT, one_side_pct=one_side_pct)
    source, ratios = f"{weights_kg.sum() / 1000:g} t weighed", weights_kg / totals / factor
    mean_kg_per_m = factor * _mean(indices, profiles)
    return _finished(survey, group, source, factor, mean_kg_per_m, assumed, ratios.tolist())


def _fit_corrections(
    survey: Survey, profiles: Mapping[int, Profile], weighed: Weighed, index: Floats
) -> tuple[dict[Cue, Correction], Floats]:
    """A ridge regression of log weight per unit of fruit, and each stretch's pull on the cues."""
    by_row = {at: cues(profile) for at, profile in profiles.items()}
    is_seen = np.concatenate([profile.either_m > 0 for profile in profiles.values()])
    scales, columns = {}, [np.ones(len(index))]
    for name in next(iter(by_row.values())):
        values = np.concatenate([signs[name] for signs in by_row.values()])[is_seen]
        if np.isfinite(values).mean() >= MIN_KNOWN_SHARE and np.nanstd(values) > MIN_SPREAD:
            scales[name] = _short(np.nanmean(values)), _short(np.nanstd(values))
            cells = {at: in_spreads(signs[name], *scales[name]) for at, signs in by_row.items()}
            columns.append(means(survey, cells, weighed))
    design, lengths_m = np.column_stack(columns), weighed.lengths_m
    weights = weighed.stretches["kg_per_m"] * lengths_m * (index > 0)
    weights, index = weights / weights.mean(), index * lengths_m / np.mean(index * lengths_m)
    ridge, effects = np.diag([0, *[RIDGE] * len(scales)]), np.zeros(len(columns))
    for _ in range(20):  # Newton's method on a Poisson likelihood, which takes zeros
        expected = index * np.exp(design @ effects)
        inverse = np.linalg.inv(design.T * expected @ design + ridge)
        effects += (inverse @ (design.T @ (weights - expected) - ridge @ effects)).clip(-0.5, 0.5)
    corrections = {
        name: Correction(usual=usual, spread=spread, effect=round(effect, 3))
        for (name, (usual, spread)), effect in zip(scales.items(), effects[1:].tolist())
    }
    leverages = expected * (design @ inverse * design).sum(axis=1)
    return corrections, (leverages - expected / expected.sum()).clip(0, 0.9)


def _finished(
    survey: Survey,
    group: Group,
    source: str,
    factor: float,
    mean_kg_per_m: float,
    own_errors: Errors,
    block_ratios: list[float],
) -> Group:
    block_pct = errors.block_pct(block_ratios, len(group.blocks))
    return group.model_copy(
        update={
            "source": source,
            "factor": _short(factor, 6),
            "mean_kg_per_m": _short(mean_kg_per_m),
            "errors": own_errors.model_copy(update={"block_pct": block_pct}),
            "outlines": tuple(_outline(survey, block) for block in group.blocks),
        }
    )


def _outline(survey: Survey, block: str) -> tuple[tuple[float, ...], ...]:
    lines = [row.line.rough_shape.buffer(0.5) for row in survey.rows if row.block == block]
    corners_m = shapely.get_coordinates(
        shapely.oriented_envelope(shapely.GeometryCollection(lines))
    )
    return tuple(map(tuple, survey.plane.to_degrees(corners_m[:4] @ [1, 1j]).round(6).tolist()))


def _length_m(
    survey: Survey, block: str, profiles: Mapping[int, Profile], area_ha: float | None
) -> float:
    """Of all the rows that the block's weight came from."""
    seen_m = sum(np.ptp(profile.edges_m) for profile in profiles.values())
    spacing_m = np.mean([profile.row.spacing_m for profile in profiles.values()])
    if not (area_ha or survey.settings.rows):
        raise VinescanError(
            f"Without row lines, the size of block {block} is unknown. Give its --area-ha; the "
            f"survey covers {seen_m * spacing_m / 1e4:.4g} ha of it."
        )
    drawn_m = sum(row.line.end_m for row in survey.rows if row.block == block)
    length_m = area_ha * 1e4 / spacing_m if area_ha else drawn_m
    share = sum(profile.either_m.sum() for profile in profiles.values()) / length_m
    if not COVERED_SHARES[0] <= share <= COVERED_SHARES[1]:
        raise VinescanError(
            f"The survey covers {share:.0%} of block {block}, so its total cannot calibrate it."
        )
    return float(length_m)


def _profiles(survey: Survey, group: Group) -> dict[int, Profile]:
    return {at: p for at, p in survey.profiles.items() if p.row.block in group.blocks}


def _mean(cells: ByRow, profiles: Mapping[int, Profile]) -> float:
    total = sum(cells[at] @ profile.either_m for at, profile in profiles.items())
    return float(total / sum(profile.either_m.sum() for profile in profiles.values()))


def _check_some_fruit(group: Group, amount: float) -> None:
    if not amount > 0:
        raise VinescanError(f"In {group.name}, no fruit was both seen and weighed.")


def _short(value: float, digits: int = 4) -> float:
    return float(f"{value:.{digits}g}")
