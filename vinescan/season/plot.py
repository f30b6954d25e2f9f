"""The closure curves as a picture."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vinescan.season.series import Series

COLOUR = "#3b528b"
WEEKS_AHEAD = 3


def plot_series(all_series: Sequence[Series], target_pct: float, path: Path) -> None:
    columns = min(len(all_series), 3)
    rows = -(-len(all_series) // columns)
    figure = Figure((5 * columns, 3.8 * rows), layout="constrained")
    for number, series in enumerate(all_series, start=1):
        draw_closure(figure.add_subplot(rows, columns, number), series, target_pct)
    figure.savefig(path, dpi=130)


def draw_closure(axes: Axes, series: Series, target_pct: float) -> None:
    weeks = [series.weeks(point.date) for point in series.points]
    closures_pct = [point.closure_pct for point in series.points]
    errors_pct = [point.standard_error_pct for point in series.points]
    axes.errorbar(
        weeks, closures_pct, errors_pct, fmt="o", color="black", label="Mean, with its SE"
    )
    if series.curves:
        span = np.linspace(weeks[0], weeks[-1] + WEEKS_AHEAD, 100)
        curves_pct = series.curves.closure_pct(span)
        low_pct, high_pct = np.percentile(curves_pct, [2.5, 97.5], axis=0)
        axes.fill_between(span, low_pct, high_pct, color=COLOUR, alpha=0.2, linewidth=0)
        axes.plot(span, curves_pct[0], color=COLOUR, label="Fit, with its 95% interval")
    axes.axhline(target_pct, color="grey", linestyle=":", label=f"{target_pct:g}%")
    title = f"Block {series.block}, {series.source}" + ": no curve" * (series.curves is None)
    axes.set_title(title, parse_math=False)
    bottom_pct = max(0, min([target_pct, *closures_pct]) - 10)
    axes.set(xlabel=f"Weeks from {series.week_zero}", ylabel="Closure, %", ylim=(bottom_pct, 100))
    axes.legend(loc="lower right", frameon=False)
