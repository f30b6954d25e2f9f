"""`vinescan evaluate`: the comparison, written to a folder."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

import numpy as np

from vinescan.calibration import indices_of
from vinescan.calibration.stretches import Weighed, blocks_of, middles, t_ha_per_kg_m
from vinescan.calibration.yield_points import read_two_sided_points
from vinescan.errors import VinescanError
from vinescan.evaluation import heat_maps, plots, splits
from vinescan.evaluation.comparison import Comparison, predict
from vinescan.evaluation.metrics import Figures, figures
from vinescan.mapping.weight.estimators import BUILT_IN, Estimator, open_estimator
from vinescan.mapping.weight.networks import PAIR, NetworkEstimator
from vinescan.outputs import new_folder, write_csv
from vinescan.survey.stored import Survey

FILES = ("metrics.csv", "points.csv", "scatter.png", "maps.png", "heat_maps.png")
MIN_TRAINING_M = 40.0  # of row, in a block that takes part
Table2 = dict[tuple[str, str], Figures]  # by estimator and level


def evaluate(
    folder: Path,
    truth: Path,
    out: Path | None = None,
    models: Sequence[Path] = (),
    bag: Path | None = None,
    overwrite: bool = False,
) -> tuple[Table2, bool]:
    """The figures, and whether they are simulated."""
    survey = Survey.read(folder)
    estimators = open_estimators(survey, models)
    everywhere, weighed, parts = compare(survey, truth, estimators, bag)
    held_out, is_simulated = everywhere.where(parts == splits.TEST), survey.settings.simulated
    table = {
        (name, level): figures(measured, predicted[name])
        for name in held_out.predicted
        for level, measured, predicted in held_out.levels()
    }
    if out is None:
        return table, is_simulated
    with new_folder(out, overwrite, FILES, [folder, truth, bag, *models]) as scratch:
        rows = ([*key, *values, is_simulated] for key, values in table.items())
        write_csv(scratch / FILES[0], ("estimator", "level", *Figures._fields, "simulated"), rows)
        points = middles(survey, weighed.stretches)
        header = ("block", "part", "longitude", "latitude", "measured_t_ha")
        columns = everywhere.blocks, parts, *survey.plane.to_degrees(points).T, everywhere.measured
        write_csv(
            scratch / FILES[1],
            (*header, *(f"{name}_t_ha" for name in everywhere.predicted)),
            zip(*columns, *everywhere.predicted.values()),
        )
        title = "Simulated: not a field result" if is_simulated else folder.resolve().name
        plots.plot_scatter(held_out, f"{title}. Held-out ground", scratch / FILES[2])
        test_points = points[parts == splits.TEST]
        plots.plot_maps(held_out, test_points, f"{title}. Held-out ground", scratch / FILES[3])
        both = {part: weighed.where(parts == part) for part in (splits.TRAIN, splits.TEST)}
        maps = {"Detections": heat_maps.detection_maps(survey, both)}
        for name, each in estimators.items():
            if isinstance(each, NetworkEstimator) and each.design.arch == PAIR:
                maps[f"Grad-CAM of {name}"] = {
                    part: heat_maps.saliency_map(survey, each, own) for part, own in both.items()
                }
        plots.plot_heat_maps(maps, title, scratch / FILES[4])
    return table, is_simulated


def compare(
    survey: Survey, truth: Path, estimators: dict[str, Estimator], bag: Path | None = None
) -> tuple[Comparison, Weighed, np.ndarray]:
    """At every point that was seen from both sides, with its stretch of row and its part."""
    weighed, parts = _split(survey, read_two_sided_points(survey, truth), estimators, truth)
    indices = {name: indices_of(survey, each, bag) for name, each in estimators.items()}
    stretches = weighed.stretches
    everywhere = Comparison(
        blocks_of(survey, stretches),
        splits.block_coordinates(survey, weighed),
        stretches["kg_per_m"] * t_ha_per_kg_m(survey, stretches["row"]),
        predict(survey, indices, weighed.where(parts == splits.TRAIN), weighed),
    )
    return everywhere, weighed, parts


def open_estimators(survey: Survey, models: Sequence[Path]) -> dict[str, Estimator]:
    estimators = dict(BUILT_IN)
    for model in models:
        estimator = open_estimator(str(model.absolute()), survey.store)
        name = estimator.name
        estimators[f"{name} ({model})" if name in estimators else name] = estimator
    return estimators


def _split(
    survey: Survey, weighed: Weighed, estimators: dict[str, Estimator], truth: Path
) -> tuple[Weighed, np.ndarray]:
    """Test points near where any network learnt are set aside, as are blocks with little to fit."""
    parts, blocks = splits.split(survey, weighed), blocks_of(survey, weighed.stretches)
    for each in estimators.values():
        if isinstance(each, NetworkEstimator):
            is_known = splits.is_near(survey, weighed, each.design.trained_on)
            parts[(parts == splits.TEST) & is_known] = splits.UNASSIGNED
    training_m = weighed.lengths_m * (parts == splits.TRAIN)
    large = [b for b in set(blocks) if training_m[blocks == b].sum() >= MIN_TRAINING_M]
    is_kept = np.isin(blocks, large)
    if not (parts[is_kept] == splits.TEST).any():
        raise VinescanError(
            f"{truth} leaves no ground to test on. A block needs {MIN_TRAINING_M:g} m of row to "
            "fit on and more beyond it, seen from both sides, where no network was trained."
        )
    return weighed.where(is_kept), parts[is_kept]
