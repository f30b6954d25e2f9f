"""Every yield estimator on three rendered blocks, through the shipped models.

python -m benchmarks.estimators WORK_FOLDER    # run it again to resume
"""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import typer

from benchmarks.tonnes import OCCLUSIONS, cleaned_harvest, held_out_errors
from vinescan.evaluation.evaluate import open_estimators
from vinescan.simulation.scenario import Scenario
from vinescan.simulation.simulate import simulate
from vinescan.simulation.vineyard import Vineyard
from vinescan.survey.options import Options
from vinescan.survey.replay import replay
from vinescan.survey.stored import Survey
from vinescan.training.run import choose_recipe, run_recipe

# Small frames and short runs, so that a CPU can do it.
TRANSFORMER = {"image_px": 64, "frames_per_face": 4, "batch_size": 6, "steps": 160}
SCHEDULES: dict[str, dict[str, Any]] = {
    "box_area": {"steps": 300},
    "bunch_count": {"steps": 300},
    "light": {"steps": 600},
    "pair": {"image_px": 64, "steps": 250},
    "transformer": TRANSFORMER,
    "transformer_plain": TRANSFORMER,
}


def main(work: Path, first_seed: int = 6000) -> None:
    vineyards = {
        work / kind: Vineyard(
            Scenario(seed=seed, rows=4, row_length_m=72, occlusion=kind, gnss="rtk", weave_m=0.2)
        )
        for seed, kind in enumerate(OCCLUSIONS, first_seed)
    }
    for folder, vineyard in vineyards.items():
        if not (folder / "drive").exists():
            simulate(vineyard.scenario, folder / "drive")
            cleaned_harvest(vineyard, folder)
    for folder in vineyards:
        if not (folder / "survey").exists():
            replay(
                folder / "drive/bag",
                folder / "survey",
                Options(blocks=folder / "drive/blocks.geojson"),
            )
    surveys, truths, bags = (
        [folder / name for folder in vineyards] for name in ("survey", "clean.csv", "drive/bag")
    )
    models = [
        run_recipe(
            *choose_recipe("yield", surveys, None, truths, bags, arch=arch, **schedule), work / arch
        )
        for arch, schedule in SCHEDULES.items()
    ]
    results = defaultdict(list)
    for vineyard, folder, truth, bag in zip(vineyards.values(), surveys, truths, bags):
        survey = Survey.read(folder)
        estimators = open_estimators(survey, models)
        for title, value in held_out_errors(vineyard, survey, truth, estimators, bag):
            results[title].append(value)
    print("Simulated:", *OCCLUSIONS, "and their mean")
    for title, values in results.items():
        print(title, *(f"{value:.1f}" for value in (*values, np.mean(values))))


if __name__ == "__main__":
    typer.run(main)
