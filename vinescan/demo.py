"""The main job on a simulated block: drive it, survey it, calibrate and report."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any, Callable

from vinescan.calibration import Weights, calibrate
from vinescan.outputs import new_folder
from vinescan.simulation.scenario import Scenario
from vinescan.simulation.simulate import simulate
from vinescan.survey.options import Options
from vinescan.survey.replay import replay

DEMO_FILES = ("simulation", "survey", "calibration.yaml")


def run_demo(
    scenario: Scenario,
    out: Path,
    overwrite: bool = False,
    on_progress: Callable[[float], None] = lambda _: None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns the survey's summary and the simulator's truth."""
    with new_folder(out, overwrite, DEMO_FILES) as folder, tempfile.TemporaryDirectory() as scratch:
        simulation, uncalibrated = folder / "simulation", Path(scratch) / "survey"
        truth = simulate(scenario, simulation, on_progress=lambda done: on_progress(0.35 * done))
        replay(
            simulation / "bag",
            uncalibrated,
            Options(blocks=simulation / "blocks.geojson"),
            on_progress=lambda done: on_progress(0.35 + 0.65 * done),
        )
        samples = Weights(simulation / "hand_samples.csv")
        calibrate(uncalibrated, folder / "calibration.yaml", samples)
        options = Options(calibration=folder / "calibration.yaml")
        return replay(uncalibrated / "bag", folder / "survey", options), truth
