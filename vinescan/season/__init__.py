"""Closure through a season: a curve and a forecast for each block."""

from __future__ import annotations

import datetime
import json
import math
from pathlib import Path
from typing import Any, Sequence

from vinescan.outputs import new_folder, write_csv
from vinescan.season.curve import estimate
from vinescan.season.history import Night, nights_of
from vinescan.season.readings import read_readings
from vinescan.season.series import Point, Series, fit_series

SEASON_FORMAT = 1
FILES = ("season.json", "closure.csv", "closure.png", "nights.csv", "report.html")
MAX_FORECAST_WEEKS = 26


def season(
    inputs: Sequence[Path],
    out: Path | None = None,
    target_pct: float = 85,
    week_zero: datetime.date | None = None,
    models: Sequence[Path] = (),
    overwrite: bool = False,
    units: str = "metric",
) -> list[dict[str, Any]]:
    """What season.json holds of each series."""
    readings, visits = read_readings(inputs, models)
    all_series, nights = fit_series(readings, week_zero), nights_of(visits)
    results = [_described(series, target_pct) for series in all_series]
    if out:
        from vinescan.season.plot import plot_series
        from vinescan.season.report import render_season

        with new_folder(out, overwrite, FILES, inputs) as folder:
            text = json.dumps({"format": SEASON_FORMAT, "series": results}, indent=2)
            (folder / "season.json").write_text(text + "\n")
            rows = ((s.block, s.source, *point) for s in all_series for point in s.points)
            write_csv(folder / "closure.csv", ("block", "source", *Point._fields), rows)
            plot_series(all_series, target_pct, folder / "closure.png")
            write_csv(folder / "nights.csv", Night._fields, nights)
            (folder / "report.html").write_bytes(render_season(all_series, results, nights, units))
    return results


def _described(series: Series, target_pct: float) -> dict[str, Any]:
    def interval(values: Sequence[Any]) -> dict[str, Any]:
        return dict(zip(("value", "low", "high"), values))

    def date_after(weeks: float) -> str | None:
        if weeks > MAX_FORECAST_WEEKS:
            return None
        return str(
            series.week_zero + datetime.timedelta(round(7 * max(weeks, -MAX_FORECAST_WEEKS)))
        )

    result: dict[str, Any] = {
        "block": series.block,
        "source": series.source,
        "week_zero": str(series.week_zero),
        "points": [{**point._asdict(), "date": str(point.date)} for point in series.points],
        "dates_left_out": list(map(str, series.dates_left_out)),
        "problem": series.problem or None,
        "target_pct": target_pct,
    }
    if curves := series.curves:
        for name, values in {
            **curves._asdict(),
            "weeks_to_asymptote": curves.weeks_to_asymptote(),
        }.items():
            result[name] = interval(
                [round(v, 3) if math.isfinite(v) else None for v in estimate(values)]
            )
        result["target_date"] = interval(
            list(map(date_after, estimate(curves.weeks_to(target_pct))))
        )
    return result
