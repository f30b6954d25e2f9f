"""Options and output that several commands share."""

from __future__ import annotations

import contextlib
import json
import math
import sys
from enum import Enum
from pathlib import Path
from typing import Any, Callable, Iterator

import typer

from vinescan.engines import Backend
from vinescan.errors import VinescanError


class Units(str, Enum):
    METRIC = "metric"
    US = "us"


UNITS = typer.Option(Units.METRIC, case_sensitive=False, help="What the report opens in.")
SURVEY = typer.Argument(..., help="A survey folder.")
OVERWRITE = typer.Option(False, "--overwrite", help="Replace an earlier output of this command.")
BACKEND = typer.Option(Backend.AUTO, help="What runs the networks.")
KIT = typer.Option(None, help="A kit.yaml with the mounts and the row spacing.")
BLOCKS = typer.Option(None, help="Block outlines or row lines, in any map format.")
CALIBRATION = typer.Option(None, help="A calibration file, for t/ha.")
MODELS = typer.Option(
    None, "--model", help="Your own ONNX file, or a folder of them. May be given again."
)
ROW_SPACING = typer.Option(None, metavar="M", help="Metres from row to row.")


def texts_by_name(option: str, typed: list[str] | None) -> dict[str, str]:
    """From values typed as NAME=VALUE. A bare value gets the name ""."""
    pairs = [[part.strip() for part in text.rpartition("=")[::2]] for text in typed or []]
    if len(dict(pairs)) < len(pairs):
        raise VinescanError(f"Give {option} as NAME=VALUE, once for each name.")
    return dict(pairs)


def numbers_by_name(option: str, typed: list[str] | None) -> dict[str, float]:
    numbers = {}
    for name, text in texts_by_name(option, typed).items():
        try:
            numbers[name] = float(text)
        except ValueError:
            numbers[name] = math.nan
        if not 0 < numbers[name] < math.inf:
            raise VinescanError(f"{option} {text} should be a number such as 41.5.")
    return numbers


@contextlib.contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share done."""
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), refresh_per_second=2) as progress:
        task = progress.add_task(description, total=1, visible=False)
        yield lambda done: progress.update(task, completed=done, visible=True)
        progress.update(task, completed=1)


def print_result(result: dict[str, Any], as_json: bool, describe: Callable[[Any], str]) -> bool:
    """One image's. Returns whether it could not be read."""
    if has_failed := "error" in result:
        print(f"Error: {result['image']}: {result['error']}.", file=sys.stderr)
    if as_json or not has_failed:
        print(json.dumps(result) if as_json else describe(result))
    return has_failed


def describe_tonnes(block: dict[str, Any]) -> str:
    if block["tonnes"] is None:
        return "no calibration, so no tonnes"
    return (
        "{tonnes:.2f} t at {weight_at} (90%: {tonnes_low:.2f} to {tonnes_high:.2f}), "
        "{yield_t_ha:.1f} t/ha"
    ).format(**block)


def print_summary(summary: dict[str, Any], survey: Path) -> None:
    left_out = [
        f"{count} {reason}" for reason, count in summary["frames_left_out"].items() if count
    ]
    print(
        "Simulated survey. " * summary["simulated"]
        + f"Used {summary['frames_used']} of {summary['frames_total']} frames"
        + (f" (left out: {', '.join(left_out)})." if left_out else ".")
    )
    for block in summary["blocks"]:
        tonnes, closure = describe_tonnes(block), "closure not measured"
        if block["closure_pct"] is not None:
            closure = f"closure {block['closure_pct']:.0f}%"
        canopy = "canopy not measured"
        if block["canopy_pct"] is not None:
            canopy = f"canopy {block['canopy_pct']:.0f}%, gaps {block['gaps']}"
        print(
            f"Block {block['block']}: {block['surveyed_length_m']:.0f} m of row, "
            f"{block['fruit_area_m2']:.1f} m2 of visible fruit; {tonnes}; {closure}; {canopy}."
        )
    if not summary["blocks"]:
        print("No frame could be placed on a row, so the map is empty.")
    if summary["doubtful_passes"]:
        print(f"Doubtful passes, which the report lists: {summary['doubtful_passes']}.")
    print(f"Report: {survey / 'report.html'}")
