"""A survey's report.html."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Sequence

from vinescan.errors import VinescanError
from vinescan.mapping.inputs import Snapshot
from vinescan.mapping.windows import Window
from vinescan.outputs import check_new_file, write_atomically
from vinescan.report.attention import attention
from vinescan.report.leaves import read_leaves
from vinescan.report.map_data import map_data
from vinescan.report.pages import render
from vinescan.survey.results import read_results
from vinescan.survey.stored import Survey, read_snapshots

REPORT_FILE = "report.html"
REASON_WORDS = {
    "corrupt": "corrupt image",
    "shoot": "a shoot across the lens",
    "blur": "blur, haze or a fogged lens",
    "too_dark": "too dark",
    "glare": "glare",
    "no_vine": "no vine in view",
    "unusable": "unusable image",
    "no_fix": "no GNSS fix",
    "stopped": "vehicle stopped",
    "turning": "headland turn",
    "no_camera_info": "no camera info",
    "off_row": "not facing a row",
    "outside_blocks": "outside every block",
}


def render_report(
    survey: Survey,
    summary: dict[str, Any],
    windows: list[Window],
    snapshots: Sequence[Snapshot] = (),
    units: str = "metric",
    leaves: Sequence[dict[str, Any]] = (),
) -> bytes:
    has_calibration = bool(summary["settings"]["calibration"])
    return render(
        "survey.html",
        units,
        summary=summary,
        attention=[list(attention(block, has_calibration)) for block in summary["blocks"]],
        reason_words=REASON_WORDS,
        map=map_data(survey, windows, snapshots, leaves) if windows else None,
    ).encode()


def report(
    folder: Path,
    out: Path | None = None,
    units: str = "metric",
    leaves: Sequence[Path] = (),
    overwrite: bool = False,
    calibration: Path | None = None,
) -> Path:
    """Without `out`, it replaces the survey's own report."""
    found = [leaf for path in leaves for leaf in read_leaves(path)]
    if out and out.suffix.lower() != ".html":
        raise VinescanError(f"--out {out} should end in .html. For a PDF, print it from a browser.")
    if out:
        check_new_file(out, overwrite)
    elif calibration:
        raise VinescanError("--calibration needs --out, so that the survey's own files agree.")
    parts = *read_results(folder, calibration), read_snapshots(folder)
    write_atomically(out or folder / REPORT_FILE, render_report(*parts, units, found))
    return out or folder / REPORT_FILE
