"""`vinescan import` and `vinescan replay`."""

from pathlib import Path
from typing import List, Optional

import typer

from vinescan.cli import console
from vinescan.engines import Backend
from vinescan.errors import VinescanError


def import_(
    left: Optional[Path] = typer.Option(None, help="The left camera's images."),
    right: Optional[Path] = typer.Option(None, help="The right camera's images."),
    gnss: Path = typer.Option(..., help="An NMEA or SBP log."),
    out: Path = typer.Option(..., help="The bag folder to create."),
    kit: Optional[Path] = console.KIT,
    blocks: Optional[Path] = console.BLOCKS,
    row_spacing: Optional[float] = console.ROW_SPACING,
    overwrite: bool = console.OVERWRITE,
) -> None:
    """Make a bag from folders of images, named by epoch time, and a GNSS log."""
    from vinescan.bags.importer import import_bag
    from vinescan.settings import Settings
    from vinescan.survey.options import Options

    folders = {side: folder for side, folder in (("left", left), ("right", right)) if folder}
    if not folders:
        raise VinescanError("Give --left, --right or both.")
    settings = Options(kit, blocks, row_spacing_m=row_spacing).applied_to(Settings())
    with console.progress_bar("Importing") as on_progress:
        frames, fixes = import_bag(folders, gnss, out, settings, overwrite, on_progress)
    print(f"Wrote {frames} frames and {fixes} fixes to {out}")


def replay(
    bags: List[Path] = typer.Argument(
        ..., metavar="BAG...", help="Folders or files of ROS 2 or 1."
    ),
    out: Path = typer.Option(..., help="The survey folder to create."),
    row_spacing: Optional[float] = console.ROW_SPACING,
    blocks: Optional[Path] = console.BLOCKS,
    kit: Optional[Path] = console.KIT,
    calibration: Optional[Path] = console.CALIBRATION,
    use_group: Optional[str] = typer.Option(
        None, help="Use this group of the calibration on blocks that it was not fitted on."
    ),
    any_date: bool = typer.Option(
        False, "--any-date", help="Use the calibration at another growth stage."
    ),
    first_row: Optional[List[str]] = typer.Option(None, help="Its number: N, or BLOCK=N."),
    rows_from: Optional[List[str]] = typer.Option(None, help="Its side: west, or BLOCK=west."),
    left_topic: str = typer.Option(
        "", help="In another recorder's bag: the images that face left."
    ),
    right_topic: str = typer.Option("", help="And those that face right."),
    fix_topic: str = typer.Option("", help="And its NavSatFix, if it has several."),
    rotate: Optional[List[str]] = typer.Option(
        None, help="Degrees clockwise that make its images upright: 90, or left=90."
    ),
    units: console.Units = console.UNITS,
    models: Optional[List[Path]] = console.MODELS,
    backend: Backend = console.BACKEND,
    scheduler: Optional[str] = typer.Option(None, metavar="ADDRESS", help="Of a Dask cluster."),
    overwrite: bool = console.OVERWRITE,
) -> None:
    """Survey bags as one drive: windows, a summary and a report. Run it again to resume."""
    from vinescan.bags.foreign import TopicChoice
    from vinescan.survey import replay as core
    from vinescan.survey.options import Options

    options = Options(
        *(kit, blocks, calibration, row_spacing, models or (), use_group, any_date),
        console.texts_by_name("--first-row", first_row),
        console.texts_by_name("--rows-from", rows_from),
    )
    turns = console.texts_by_name("--rotate", rotate)
    if set(turns) - {"", "left", "right"} or set(turns.values()) - {"0", "90", "180", "270"}:
        raise VinescanError("--rotate is 0, 90, 180 or 270, alone or after left= or right=.")
    left_deg, right_deg = (int(turns.get(side, turns.get("", "0"))) for side in ("left", "right"))
    choice = TopicChoice(left_topic, right_topic, fix_topic, left_deg, right_deg)
    with console.progress_bar("Replaying") as on_progress:
        summary = core.replay(
            bags, out, options, backend, overwrite, on_progress, choice, scheduler, units.value
        )
    console.print_summary(summary, out)
