"""`vinescan analyze`."""

import functools
from enum import Enum
from pathlib import Path
from typing import Any, Dict, List, Optional

import typer

from vinescan.cli import console
from vinescan.engines import Backend
from vinescan.errors import needing_extra


class Method(str, Enum):
    VINESCAN = "vinescan"
    GRAPESAM = "grapesam"


def analyze(
    images: List[Path] = typer.Argument(..., metavar="IMAGE...", help="Frames or photos."),
    as_json: bool = typer.Option(False, "--json", help="One line of JSON for each image."),
    min_score: Optional[float] = typer.Option(None, min=0, max=1, help="0.3 by default."),
    out: Optional[Path] = typer.Option(None, help="A folder for overlays and masks."),
    method: Method = typer.Option(Method.VINESCAN, help="grapesam is the paper's, and is slow."),
    sam: str = typer.Option("facebook/sam-vit-base", help="For grapesam: a SAM's name or folder."),
    models: Optional[List[Path]] = console.MODELS,
    backend: Backend = console.BACKEND,
    overwrite: bool = typer.Option(False, "--overwrite", help="Replace earlier overlays."),
) -> None:
    """Find the clusters and the canopy in images, and measure berries and closure."""
    from vinescan.perception.photos import analyze_photos
    from vinescan.perception.scout import MIN_SCORE

    failed = False
    score = MIN_SCORE if min_score is None else min_score
    other = None
    if method is Method.GRAPESAM:
        other = functools.partial(_grapesam, sam_name=sam)
    for result in analyze_photos(images, score, out, backend, overwrite, models or (), other):
        failed |= console.print_result(result, as_json, _describe)
    raise typer.Exit(int(failed))


def _grapesam(perceiver: Any, sam_name: str) -> Any:
    with needing_extra("train"):
        from vinescan.grapesam import GrapeSam

        return GrapeSam(perceiver, sam_name).analyze


def _describe(result: Dict[str, Any]) -> str:
    closures = [c["closure_pct"] for c in result["clusters"] if c["closure_pct"] is not None]
    closure = "closure not measured"
    if closures:
        closure = f"closure {sum(closures) / len(closures):.0f}% on {len(closures)} of them"
    unusable = "" if result["usable"] else f" (unusable: {result['unusable_reason']})"
    found = f"{len(result['clusters'])} clusters, {closure}, canopy {result['canopy_pct']:.0f}%"
    return f"{result['image']}: {found}{unusable}"
