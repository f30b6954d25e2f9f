"""`vinescan gnss`."""

import math
import sys
from pathlib import Path

import typer


def gnss(log: Path = typer.Argument(..., help="An SBP or NMEA log.")) -> None:
    """Print a GNSS log as CSV, one row for each epoch with a position."""
    from vinescan.gnss.decoder import read_log

    lines = ["time,latitude,longitude,height_m,mode\n"]
    for fix in read_log(log):
        height = "" if math.isnan(fix.height_m) else f"{fix.height_m:.3f}"
        lines.append(
            f"{fix.iso_time()},{fix.latitude:.9f},{fix.longitude:.9f},{height},{fix.mode.value}\n"
        )
    sys.stdout.writelines(lines)
