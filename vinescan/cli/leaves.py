"""`vinescan leaf`."""

import sys
import textwrap
from pathlib import Path
from typing import Any, Dict, List, Optional, Set

import typer

from vinescan.cli import console
from vinescan.engines import Backend


def leaf(
    images: List[Path] = typer.Argument(..., metavar="IMAGE...", help="Close-ups, or folders."),
    as_json: bool = typer.Option(False, "--json", help="One line of JSON for each image."),
    out: Optional[Path] = typer.Option(
        None, help="A folder for the table, map layer and overlays."
    ),
    advice: Optional[Path] = typer.Option(None, help="Your own advice file."),
    blend: bool = typer.Option(False, "--blend", help="Mix in the paper's colour heuristic."),
    models: Optional[List[Path]] = console.MODELS,
    backend: Backend = console.BACKEND,
    overwrite: bool = console.OVERWRITE,
) -> None:
    """Diagnose photos of single leaves: black rot, esca or leaf blight, but no mildew."""
    from vinescan.leaf import LAYER_FILE, TABLE_FILE
    from vinescan.leaf.photos import diagnose_photos
    from vinescan.leaf.results import caption_of

    failed, placed, count = False, 0, 0
    advised: Set[str] = set()

    def describe(result: Dict[str, Any]) -> str:
        """A folder of like leaves gets each piece of advice once."""
        news = [line for line in result["advice"] if line not in advised]
        advised.update(news)
        items = (textwrap.fill(f"  - {line}", 100, subsequent_indent="    ") for line in news)
        return "\n".join([f"{result['image']}: {caption_of(result)}", *items])

    for result in diagnose_photos(images, out, backend, overwrite, models or (), advice, blend):
        count, placed = count + 1, placed + (result.get("longitude") is not None)
        failed |= console.print_result(result, as_json, describe)
    if out:
        layer = f", which {out / LAYER_FILE} maps" if placed else ""
        positions = f"{placed} of {count} photos have a position{layer}"
        print(f"Wrote {out / TABLE_FILE}. {positions}.", file=sys.stderr)
    raise typer.Exit(int(failed))
