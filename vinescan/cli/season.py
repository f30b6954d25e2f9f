"""`vinescan season`."""

import datetime
from pathlib import Path
from typing import Any, Dict, List, Optional

import typer

from vinescan.cli import console
from vinescan.errors import needing_extra

PARAMETERS = {
    "asymptote_pct": ("Asymptote", "{:.1f}%"),
    "intercept_pct": ("Intercept", "{:.1f}%"),
    "rate_per_week": ("Rate per week", "{:.2f}"),
    "weeks_to_asymptote": ("Weeks to reach it", "{:.1f}"),
}


def season(
    inputs: List[Path] = typer.Argument(..., help="Surveys, folders of dated photos, or tables."),
    out: Optional[Path] = typer.Option(None, help="A folder for the report and the numbers."),
    closure: float = typer.Option(85, min=1, max=100, help="Forecast the date of this per cent."),
    start: Optional[datetime.datetime] = typer.Option(
        None, formats=["%Y-%m-%d"], help="Week 0, such as fruit set; the first date by default."
    ),
    units: console.Units = console.UNITS,
    models: Optional[List[Path]] = console.MODELS,
    overwrite: bool = console.OVERWRITE,
) -> None:
    """Follow each block through the season, and forecast when it reaches a chosen closure."""
    with needing_extra("office"):
        from vinescan.season import season as fit

        results = fit(
            inputs,
            out,
            closure,
            start.date() if start else None,
            models or (),
            overwrite,
            units.value,
        )
    print("\n".join(map(_describe, results)))
    if out:
        print(f"Report: {out / 'report.html'}")
    # Surveys without closure still give a report of canopy and yield.
    is_reported = out and any(result["source"].endswith("tractor") for result in results)
    raise typer.Exit(int(all(result["problem"] for result in results) and not is_reported))


def _describe(result: Dict[str, Any]) -> str:
    def interval(name: str, form: str) -> str:
        value, low, high = ("never" if v is None else form.format(v) for v in result[name].values())
        return f"{value} ({low} to {high})"

    readings = [point["readings"] for point in result["points"]]
    lines = [
        f"Block {result['block']}, {result['source']}: {len(readings)} dates, each with at least "
        f"{min(readings, default=0)} readings; week 0 is {result['week_zero']}."
    ]
    lines += [f"Nothing was measured on {date}." for date in result["dates_left_out"]]
    if result["problem"]:
        return "\n  ".join([*lines, result["problem"]])
    lines += [f"{title}: {interval(name, form)}" for name, (title, form) in PARAMETERS.items()]
    if result["asymptote_pct"]["value"] == 100:
        lines.append("Closure has not begun to level off, so the asymptote is only its limit.")
    lines.append(f"Reaches {result['target_pct']:g}%: {interval('target_date', '{}')}")
    return "\n  ".join(lines)
