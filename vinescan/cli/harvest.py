"""`vinescan monitor`."""

from pathlib import Path
from typing import List, Optional

import typer

from vinescan.cli import console
from vinescan.errors import needing_extra


def monitor(
    file: Path = typer.Argument(..., help="CSV, Excel, a shapefile or a GeoPackage."),
    out: Path = typer.Option(..., help="The CSV file to write."),
    unit: Optional[str] = typer.Option(None, help="t/ha, kg/m or ton/acre (US tons)."),
    yield_column: Optional[str] = typer.Option(None),
    x_column: Optional[str] = typer.Option(None, help="Easting or longitude."),
    y_column: Optional[str] = typer.Option(None, help="Northing or latitude."),
    time_column: Optional[str] = typer.Option(None),
    crs: Optional[str] = typer.Option(None, help="Of the x and y columns, such as EPSG:28354."),
    row_spacing: Optional[float] = typer.Option(None, min=0.8, max=8, help="Metres, for kg/m."),
    blocks: Optional[Path] = typer.Option(None, help="Block outlines or row lines."),
    lag: Optional[float] = typer.Option(None, min=0, max=120, help="Seconds; else estimated."),
    tonnes: Optional[List[str]] = typer.Option(None, help="The winery's weight: T, or BLOCK=T."),
    area_ha: Optional[float] = typer.Option(
        None, min=0.001, help="For --tonnes, without outlines."
    ),
    overwrite: bool = console.OVERWRITE,
) -> None:
    """Clean a yield monitor's file. Every record stays, with the reason if it is removed."""
    with needing_extra("office"):
        from vinescan.monitor import clean_monitor_file
        from vinescan.monitor.records import Layout

    layout = Layout(
        yield_column, x_column, y_column, time_column, unit and unit.lower(), crs, row_spacing
    )
    done = clean_monitor_file(
        file,
        out,
        layout,
        blocks,
        lag,
        console.numbers_by_name("--tonnes", tonnes),
        area_ha,
        overwrite,
    )
    removed = ", ".join(f"{count} {reason}" for reason, count in done["removed"].items())
    print(f"Kept {done['kept']} records in {out}; removed {removed or 'none'}.")
    if done["earlier_lag_s"]:
        print(f"A lag of {done['earlier_lag_s']:g} s had been applied already.")
    else:
        print(f"Applied a lag of {done['lag_s']:g} s" + ", estimated" * (lag is None) + ".")
    for block, mean_t_ha in done["mean_t_ha"].items():
        print(f"Block {block}: {mean_t_ha:.1f} t/ha at harvest.")
