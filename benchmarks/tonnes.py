"""Yield estimators and calibration on simulated blocks, from the simulator's own observations.

python -m benchmarks.tonnes
"""

from __future__ import annotations

import statistics
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Iterator, List, Optional

import numpy as np
import typer

from vinescan.calibration import Weights, fit_calibration, tonnes_by
from vinescan.calibration.sheet import walking_sheet
from vinescan.evaluation import splits
from vinescan.evaluation.evaluate import compare
from vinescan.evaluation.metrics import figures
from vinescan.mapping.weight.estimators import BUILT_IN, Estimator
from vinescan.mapping.weight.weigher import Weigher
from vinescan.monitor import clean_monitor_file
from vinescan.outputs import write_csv
from vinescan.simulation import fruit, harvester, picker
from vinescan.simulation.drive import Drive
from vinescan.simulation.scenario import Scenario
from vinescan.simulation.scoring import map_drive
from vinescan.simulation.truth import true_windows
from vinescan.simulation.vineyard import VINE_SPACING_M, Vineyard
from vinescan.survey.stored import Survey

OCCLUSIONS = ["leaves", "vigour", "depth"]
Results = Iterator[tuple[str, float]]


def main(first_seed: int = 5200, blocks: int = 200, occlusion: Optional[List[str]] = None) -> None:
    kinds = occlusion or OCCLUSIONS
    results: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for seed in range(first_seed, first_seed + blocks):
        rng, kind = np.random.default_rng(seed), kinds[seed % len(kinds)]
        scenario = Scenario(
            seed=seed,
            rows=7,
            row_length_m=72,
            row_bearing_deg=rng.uniform(0, 360),
            yield_t_ha=rng.uniform(8, 20),
            occlusion=kind,
            gnss="rtk" if seed % 2 else "sbas",
            weave_m=0.2,
        )
        vineyard = Vineyard(scenario)
        survey = Survey.of(map_drive(Drive(vineyard), with_row_lines=True)[0])
        with tempfile.TemporaryDirectory() as name:
            monitor = cleaned_harvest(vineyard, Path(name))
            found = [*held_out_errors(vineyard, survey, monitor, BUILT_IN)]
            for title, value in (*found, *_from_samples(vineyard, survey, Path(name))):
                results[title][kind].append(value)
    print(f"{'Simulated':<60}" + "".join(f"{kind:>8}" for kind in (*kinds, "all")))
    for title, by_kind in results.items():
        average = statistics.median if "median" in title else statistics.fmean
        columns = [*(by_kind[kind] for kind in kinds), [v for own in by_kind.values() for v in own]]
        print(f"{title:<60}" + "".join(f"{average(values):8.1f}" for values in columns))


def cleaned_harvest(vineyard: Vineyard, folder: Path) -> Path:
    write_csv(folder / "harvest.csv", harvester.COLUMNS, harvester.harvest(vineyard))
    clean_monitor_file(folder / "harvest.csv", folder / "clean.csv", lag_s=harvester.LAG_S)
    return folder / "clean.csv"


def held_out_errors(
    vineyard: Vineyard,
    survey: Survey,
    monitor: Path,
    estimators: dict[str, Estimator],
    bag: Path | None = None,
) -> Results:
    """Each is fitted on the monitor, and scored against it and against what really grew."""
    everywhere, weighed, parts = compare(survey, monitor, estimators, bag)
    rows = {at: vineyard.berries(int(row.name)) for at, row in enumerate(survey.rows)}
    berries = [
        rows[at][1][(rows[at][0] >= start_m) & (rows[at][0] < end_m)].sum()
        for at, start_m, end_m, _ in weighed.stretches.tolist()
    ]
    kg_per_m = berries / weighed.lengths_m * fruit.berry_mass_kg(fruit.HARVEST_DAYS)
    true = everywhere._replace(measured=kg_per_m * 10 / vineyard.scenario.row_spacing_m)
    for against, comparison in (("the monitor", everywhere), ("true yield", true)):
        for level, measured, predicted in comparison.where(parts == splits.TEST).levels():
            for name, values in predicted.items():
                title = f"MAPE % against {against}, {level}: {name}"
                yield title, figures(measured, values).mape_pct


def _from_samples(vineyard: Vineyard, survey: Survey, folder: Path) -> Results:
    truth = {(str(w.row), round(w.start_m)): w for w in true_windows(vineyard)}
    hectares_per_m = vineyard.scenario.row_spacing_m / 1e4
    true_t = sum(w.yield_t_ha * w.length_m for w in truth.values()) * hectares_per_m
    sheet = walking_sheet(survey, picker.SAMPLES, VINE_SPACING_M)
    choices = {
        "the sheet": [(int(at.row), ((at.vine or 0) - 0.5) * VINE_SPACING_M) for at in sheet],
        "random": picker.random_places(vineyard),
    }
    for title, places in choices.items():
        write_csv(folder / "samples.csv", picker.COLUMNS, picker.pick(vineyard, places))
        calibration = fit_calibration(survey, Weights(folder / "samples.csv"))
        (block,) = tonnes_by(survey, calibration).values()
        covered = [
            (w.yield_low_t_ha or 0)
            <= truth[w.row, round(w.start_m)].yield_t_ha
            <= (w.yield_high_t_ha or 0)
            for w in survey.windows(Weigher(calibration, survey.store))
        ]
        low_t, tonnes, high_t = block["tonnes_low"], block["tonnes"], block["tonnes_high"]
        yield f"Samples at {title}: median block's error %", 100 * abs(tonnes / true_t - 1)
        yield f"Samples at {title}: bias %", 100 * (tonnes / true_t - 1)
        yield f"Samples at {title}: median half range %", 100 * (high_t / tonnes - 1)
        yield f"Samples at {title}: blocks in range %", 100 * (low_t <= true_t <= high_t)
        yield f"Samples at {title}: windows in range %", 100 * float(np.mean(covered))


if __name__ == "__main__":
    typer.run(main)
