"""`vinescan calibrate` and `vinescan evaluate`."""

import math
import shlex
from enum import Enum
from pathlib import Path
from typing import List, Optional

import typer

from vinescan.cli import console
from vinescan.errors import VinescanError, needing_extra

BAG = typer.Option(None, help="The bag with the images, for an estimator that reads them.")


class Moment(str, Enum):
    SURVEY = "survey"
    HARVEST = "harvest"


def calibrate(
    survey: Path = console.SURVEY,
    out: Optional[Path] = typer.Option(None, help="The calibration file, or the sheet as CSV."),
    sheet: Optional[int] = typer.Option(
        None, min=5, metavar="N", help="Only list N vines to pick in each block."
    ),
    samples: Optional[Path] = typer.Option(None, help="A table of hand samples."),
    monitor: Optional[Path] = typer.Option(None, help="A file from `vinescan monitor`."),
    totals: Optional[Path] = typer.Option(None, help="A table of block and tonnes."),
    tonnes: Optional[List[str]] = typer.Option(None, help="A block's weight: T, or BLOCK=T."),
    area_ha: Optional[List[str]] = typer.Option(None, help="Its area: HA, or BLOCK=HA."),
    vine_spacing: Optional[float] = typer.Option(None, min=0.3, max=6, metavar="M"),
    weight_at: Optional[Moment] = typer.Option(
        None, help="When the fruit was weighed. Samples: at the survey. The rest: at harvest."
    ),
    growth_factor: Optional[float] = typer.Option(
        None, min=0.5, max=20, help="Harvest weight over today's, to forecast the harvest."
    ),
    group: Optional[List[str]] = typer.Option(None, help="NAME=BLOCK,BLOCK: blocks fitted as one."),
    variety: Optional[List[str]] = typer.Option(None, help="TEXT, or GROUP=TEXT."),
    trellis: Optional[List[str]] = typer.Option(None, help="TEXT, or GROUP=TEXT."),
    estimator: str = typer.Option("corrected", help="Or box_area, bunch_count or your model."),
    bag: Optional[Path] = BAG,
    overwrite: bool = console.OVERWRITE,
) -> None:
    """Fit a survey to weighed fruit, or say which vines to weigh."""
    from vinescan import calibration

    if sheet and not (samples or monitor or totals or tonnes):
        _print_sheet(survey, sheet, vine_spacing, out, overwrite)
        return
    if sheet or not out:
        raise VinescanError("Give --sheet alone, or else what was weighed and an --out file.")
    groups = console.texts_by_name("--group", group)
    description = calibration.Description(
        {name or text: [b.strip() for b in text.split(",")] for name, text in groups.items()},
        console.texts_by_name("--variety", variety),
        console.texts_by_name("--trellis", trellis),
    )
    weights = calibration.Weights(
        samples,
        monitor,
        totals,
        console.numbers_by_name("--tonnes", tonnes),
        console.numbers_by_name("--area-ha", area_ha),
        vine_spacing,
        weight_at.value if weight_at else None,
        growth_factor,
    )
    with needing_extra("office"):
        blocks, is_simulated = calibration.calibrate(
            survey, out, weights, description, estimator, bag, overwrite
        )
    for name, block in blocks.items():
        print(f"{'Simulated. ' * is_simulated}Block {name}: {console.describe_tonnes(block)}.")
    command = ["vinescan", "replay", bag or survey / "bag", "--calibration", out, "--out", "NEW"]
    print(f"Wrote {out}. For the maps: {shlex.join(map(str, command))}")


def evaluate(
    survey: Path = console.SURVEY,
    truth: Path = typer.Option(..., help="A file from `vinescan monitor`, or other yield points."),
    out: Optional[Path] = typer.Option(None, help="A folder for the table, plots and maps."),
    estimators: Optional[List[Path]] = typer.Option(
        None, "--estimator", help="A model from `vinescan train yield`. May be given again."
    ),
    bag: Optional[Path] = BAG,
    overwrite: bool = console.OVERWRITE,
) -> None:
    """Score every yield estimator on ground that it was not fitted on."""
    with needing_extra("office"):
        from vinescan.evaluation.evaluate import evaluate as score

        table, is_simulated = score(survey, truth, out, estimators or (), bag, overwrite)
    print("Simulated, on held-out ground:" if is_simulated else "On held-out ground:")
    width = max(len(name) for name, _ in table) + 2
    titles = ("samples", "RMSE t/ha", "MAPE %", "R2", "range %", "slope", "intercept")
    print(f"{'':<{width + 6}}" + "".join(f"{title:>10}" for title in titles))
    for (name, level), figures in table.items():
        cells = [f"{v:.{d}f}" if math.isfinite(v) else "-" for v, d in zip(figures, "0212022")]
        print(f"{name:<{width}}{level:<6}" + "".join(f"{cell:>10}" for cell in cells))
    print(f"Plots and maps: {out}" if out else "Add --out for plots and maps.")


def _print_sheet(
    folder: Path, count: int, vine_spacing_m: Optional[float], out: Optional[Path], overwrite: bool
) -> None:
    from vinescan.calibration.sheet import Place, walking_sheet
    from vinescan.outputs import check_new_file, write_csv
    from vinescan.survey.stored import Survey

    places = walking_sheet(Survey.read(folder), count, vine_spacing_m)
    if out:
        check_new_file(out, overwrite)
        write_csv(out, Place._fields, places)
    for place in places:
        named = f", row {place.row}, vine {place.vine} from the {place.from_end} end"
        print(
            f"Block {place.block}{named * bool(place.row)}: {place.latitude:.6f}, "
            f"{place.longitude:.6f}; {place.fruit_against_mean_pct}% of the mean; ______ kg"
        )
    if out:
        print(f"Fill in the kg column of {out}, and give it as --samples.")
