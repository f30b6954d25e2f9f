"""Readings grouped into one series for each block and kind of camera, each with its curve."""

from __future__ import annotations

import datetime
import math
from collections import defaultdict
from typing import Iterable, NamedTuple

import numpy as np

from vinescan.season.curve import Curves, NoCurveError, fit_curves
from vinescan.season.readings import Reading

MAX_SEASON_DAYS = 200


class Point(NamedTuple):
    date: datetime.date
    closure_pct: float
    standard_error_pct: float  # 0 for a single reading
    readings: int


class Series(NamedTuple):
    block: str
    source: str
    week_zero: datetime.date
    points: list[Point]
    dates_left_out: list[datetime.date]  # on which nothing was measured
    curves: Curves | None = None
    problem: str = ""

    def weeks(self, date: datetime.date) -> float:
        return (date - self.week_zero).days / 7


def fit_series(readings: Iterable[Reading], week_zero: datetime.date | None = None) -> list[Series]:
    """A phone and a tractor see closure differently, so their readings are never pooled."""
    groups = defaultdict(list)
    for reading in readings:
        groups[reading.block.casefold(), reading.source].append(reading)
    return [_fitted(_series(group, week_zero)) for _, group in sorted(groups.items())]


def _series(readings: list[Reading], week_zero: datetime.date | None) -> Series:
    by_date: dict[datetime.date, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for reading in readings:
        if not math.isnan(reading.closure_pct):
            by_date[reading.date][reading.place].append(reading.closure_pct)
    # Tight clusters and loose ones are not measured equally often, so the sample must not change.
    common = set.intersection(*map(set, by_date.values())) if by_date else set()
    points = []
    for date, places in sorted(by_date.items()) if common else ():
        values = np.hstack([np.mean(places[p]) if p else places[p] for p in sorted(common)])
        error_pct = np.std(values, ddof=1) / len(values) ** 0.5 if len(values) > 1 else 0
        points.append(Point(date, float(np.mean(values)), float(error_pct), len(values)))
    dates = {reading.date for reading in readings}
    return Series(
        readings[0].block,
        readings[0].source,
        week_zero or min(by_date or dates),
        points,
        sorted(dates - set(by_date)),
        problem="No window or cluster was measured on every date." * bool(by_date and not common),
    )


def _fitted(series: Series) -> Series:
    dates = [series.week_zero, *(point.date for point in series.points)]
    if (max(dates) - min(dates)).days > MAX_SEASON_DAYS:
        problem = f"The dates run from {min(dates)} to {max(dates)}, which is not one season."
        return series._replace(problem=problem)
    if series.problem:
        return series
    rows = [(series.weeks(p.date), p.closure_pct, p.standard_error_pct) for p in series.points]
    try:
        return series._replace(curves=fit_curves(*np.reshape(rows, (-1, 3)).T))
    except NoCurveError as error:
        return series._replace(problem=str(error))
