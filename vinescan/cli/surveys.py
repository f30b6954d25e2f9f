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
    bag: Path = typer.Argument(..., help="A bag folder or an .mcap file."),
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
    models: Optional[List[Path]] = console.MODELS,
    backend: Backend = console.BACKEND,
    overwrite: bool = console.OVERWRITE,
) -> None:
    """Survey a bag: windows, a summary and a report with the map."""
    from vinescan.survey import replay as core
    from vinescan.survey.options import Options

    options = Options(kit, blocks, calibration, row_spacing, models or (), use_group, any_date)
    with console.progress_bar("Replaying") as on_progress:
        summary = core.replay(bag, out, options, backend, overwrite, on_progress)
    console.print_summary(summary, out)
