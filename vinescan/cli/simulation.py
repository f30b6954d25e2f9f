"""`vinescan simulate` and `vinescan demo`."""

import itertools
from pathlib import Path
from typing import Optional

import typer

from vinescan.cli import console

DEMO_FOLDER = "demo-output"


def simulate(
    out: Path = typer.Option(..., help="The folder to create."),
    scenario: Optional[Path] = typer.Option(None, help="A YAML file with any scenario keys."),
    seed: Optional[int] = None,
    rows: Optional[int] = None,
    row_length: Optional[float] = typer.Option(None, metavar="M"),
    row_spacing: Optional[float] = console.ROW_SPACING,
    bearing: Optional[float] = typer.Option(None, help="Of the rows, in degrees from north."),
    date: Optional[str] = typer.Option(None, help="YYYY-MM-DD; sets berry size and closure."),
    occlusion: Optional[str] = typer.Option(None, help="light, leaves, vigour or depth."),
    gnss: Optional[str] = typer.Option(None, help="rtk or sbas."),
    render: bool = typer.Option(True, help="Without it, the bag holds observations, not images."),
    overwrite: bool = console.OVERWRITE,
) -> None:
    """Simulate a vineyard: a bag, row lines, hand samples, a yield monitor, the truth."""
    from vinescan.settings import read_yaml, validate
    from vinescan.simulation import simulate as core
    from vinescan.simulation.scenario import Scenario

    values = read_yaml(Scenario, scenario).model_dump() if scenario else {}
    options = {
        "seed": seed,
        "rows": rows,
        "row_length_m": row_length,
        "row_spacing_m": row_spacing,
        "row_bearing_deg": bearing,
        "date": date,
        "occlusion": occlusion,
        "gnss": gnss,
    }
    values.update({key: value for key, value in options.items() if value is not None})
    chosen = validate(Scenario, values, "The scenario")
    with console.progress_bar("Simulating") as on_progress:
        truth = core.simulate(chosen, out, render, overwrite, on_progress)
    print(f"Wrote a simulated block of {truth['harvest_tonnes']:.2f} t at harvest to {out}")


def demo(
    out: Optional[Path] = typer.Option(None, help=f"By default, a new folder in {DEMO_FOLDER}."),
    seed: int = typer.Option(0, min=0),
    overwrite: bool = console.OVERWRITE,
) -> None:
    """Simulate a block, survey it and write the report."""
    from vinescan.demo import run_demo
    from vinescan.simulation.scenario import Scenario

    if out is None:
        numbered = (Path(DEMO_FOLDER, str(number)) for number in itertools.count(1))
        out = next(folder for folder in numbered if not folder.exists())
    with console.progress_bar("Simulating and surveying") as on_progress:
        summary, truth = run_demo(Scenario(seed=seed), out, overwrite, on_progress)
    print(
        f"The simulator's truth: {truth['tonnes']:.2f} t, closure "
        f"{truth['closure_pct']:.0f}%. Tonnes are calibrated on 20 simulated hand samples."
    )
    console.print_summary(summary, out / "survey")
