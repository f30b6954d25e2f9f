"""`vinescan report` and `vinescan export`."""

from pathlib import Path
from typing import List, Optional

import typer

from vinescan.cli import console
from vinescan.errors import needing_extra


def report(
    survey: Path = console.SURVEY,
    out: Optional[Path] = typer.Option(None, help="An .html file; the survey's own by default."),
    calibration: Optional[Path] = console.CALIBRATION,
    units: console.Units = console.UNITS,
    leaves: Optional[List[Path]] = typer.Option(None, help="A layer from `vinescan leaf --out`."),
    overwrite: bool = console.OVERWRITE,
) -> None:
    """Write a survey's report again, with a calibration, other units or leaf photos."""
    from vinescan.report.survey import report as write

    print(f"Report: {write(survey, out, units.value, leaves or (), overwrite, calibration)}")


def export(
    survey: Path = console.SURVEY,
    out: Path = typer.Option(..., help="The folder to create."),
    calibration: Optional[Path] = console.CALIBRATION,
    formats: Optional[List[str]] = typer.Option(
        None, "--format", help="csv, geojson, gpkg, shp, kml or tif; all by default."
    ),
    crs: Optional[str] = typer.Option(None, help="For gpkg, shp and tif; UTM by default."),
    zones: int = typer.Option(3, min=2, max=5, help="Management zones in each block."),
    zones_by: Optional[str] = typer.Option(None, help="A column such as canopy_pct; else yield."),
    overwrite: bool = console.OVERWRITE,
) -> None:
    """Write windows, blocks, zones and 2 m rasters for QGIS or farm software."""
    with needing_extra("office"):
        from vinescan.export import FORMATS
        from vinescan.export import export as write

    other_names = {"geopackage": "gpkg", "shapefile": "shp", "geotiff": "tif", "tiff": "tif"}
    typed = [name.strip(" .").lower() for each in formats or FORMATS for name in each.split(",")]
    chosen = [other_names.get(name, name) for name in typed]
    files = write(survey, out, chosen, crs, zones, zones_by, overwrite, calibration)
    print(f"Wrote {len(files)} files to {out}. columns.txt gives their units.")
    if "tif" in chosen and "yield_t_ha.tif" not in files:
        print("The survey has no calibration, so there is no raster of yield.")
