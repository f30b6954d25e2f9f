"""A simulated season with the closure preset, from rendered frames to the forecast.

python -m benchmarks.season
"""

from __future__ import annotations

import datetime
import tempfile
from pathlib import Path
from typing import List, Optional

import numpy as np
import typer

from vinescan.season import season
from vinescan.season.curve import fit_curves
from vinescan.settings.devices import PRESETS
from vinescan.simulation.scenario import Scenario
from vinescan.simulation.simulate import simulate
from vinescan.survey.options import Options
from vinescan.survey.replay import replay

FRUIT_SET = datetime.date(2026, 6, 1)
DAYS = (0, 7, 14, 21, 28, 42, 56)
TARGET_PCT = 80


def main(seed: int = 600, model: Optional[List[Path]] = None) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, truths_pct = Path(name), []
        for day in DAYS:
            scenario = Scenario(
                seed=seed,
                rows=1,
                row_length_m=15,
                row_spacing_m=2.4,
                gnss="rtk",
                date=FRUIT_SET + datetime.timedelta(day),
                speed_m_s=2.2,
                weave_m=0.05,
                image_width_px=1080,
                exposure_s=PRESETS["closure"][0] / 1e6,
            )
            truth = simulate(scenario, folder / "drive", overwrite=True)
            options = Options(blocks=folder / "drive/blocks.geojson", models=model or ())
            (block,) = replay(folder / "drive/bag", folder / f"day{day}", options)["blocks"]
            truths_pct.append(truth["closure_pct"])
            found = (block[key] or np.nan for key in ("closure_pct", "berry_diameter_mm"))
            print(
                "day {}: closure {:.1f}%, berries {:.1f} mm".format(day, *found),
                f"on {block['closure_clusters']} clusters;",
                f"truth {truth['closure_pct']:.1f}%, {truth['berry_diameter_mm']:.1f} mm",
            )
        (found_series,) = season(
            [folder / f"day{day}" for day in DAYS], None, TARGET_PCT, FRUIT_SET
        )
    true = fit_curves(np.array(DAYS) / 7, np.array(truths_pct), np.zeros(len(DAYS)))
    true_date = FRUIT_SET + datetime.timedelta(round(7 * true.weeks_to(TARGET_PCT)[0]))
    print(f"truth: asymptote {true.asymptote_pct[0]:.1f}%, {TARGET_PCT}% on {true_date}")
    print(
        "found:",
        found_series["problem"] or [found_series[k] for k in ("asymptote_pct", "target_date")],
    )


if __name__ == "__main__":
    typer.run(main)
