"""The report across surveys: each block's closure curves, canopy and yield."""

from __future__ import annotations

import base64
import io
from typing import Any, Iterator, Sequence

from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, DateFormatter
from matplotlib.figure import Figure

from vinescan.report.pages import US_UNITS, render
from vinescan.season.history import Night
from vinescan.season.plot import COLOUR, draw_closure
from vinescan.season.series import Series


def render_season(
    all_series: Sequence[Series],
    results: Sequence[dict[str, Any]],
    nights: Sequence[Night],
    units: str,
) -> bytes:
    blocks = []
    for key, name in {series.block.casefold(): series.block for series in all_series}.items():
        own = [pair for pair in zip(all_series, results) if pair[0].block.casefold() == key]
        own_nights = [night for night in nights if night.block.casefold() == key]
        charts = []
        for series, result in (pair for pair in own if pair[0].points):
            draw_closure(axes := _axes(), series, result["target_pct"])
            charts.append(_chart(axes, f"Closure, {series.source}"))
        charts += _trends(own_nights)
        blocks.append(
            {"name": name, "series": [r for _, r in own], "nights": own_nights, "charts": charts}
        )
    is_simulated = any(night.simulated for night in nights)
    return render("season.html", units, blocks=blocks, is_simulated=is_simulated).encode()


def _trends(nights: list[Night]) -> Iterator[dict[str, str]]:
    """Visible fruit stands in until two nights have a yield."""
    has_yields = sum(night.yield_t_ha is not None for night in nights) >= min(2, len(nights))
    fruit = (
        ("yield_t_ha", "Yield", "t/ha")
        if has_yields
        else ("fruit_area_m2_per_m", "Visible fruit", "m²/m")
    )
    for field, title, unit in (("canopy_pct", "Canopy cover", "%"), fruit):
        known: list[Any] = [night for night in nights if getattr(night, field) is not None]
        systems = (
            {"metric": (unit, 1.0), "us": US_UNITS[unit]} if unit in US_UNITS else {"": (unit, 1.0)}
        )
        for system, (name, factor) in systems.items() if known else ():
            axes, values = _axes(), [factor * getattr(night, field) for night in known]
            axes.plot([night.date for night in known], values, "o-", color=COLOUR)
            axes.set(ylabel=name, ylim=(0, 100 if unit == "%" else 1.15 * max(values) or 1))
            axes.xaxis.set_major_locator(AutoDateLocator(minticks=2, maxticks=5))
            axes.xaxis.set_major_formatter(DateFormatter("%b %d"))
            yield {**_chart(axes, title), "units": system}


def _axes() -> Axes:
    return Figure((3.9, 3)).add_axes((0.17, 0.16, 0.8, 0.73))


def _chart(axes: Axes, title: str) -> dict[str, str]:
    axes.set_title(title, parse_math=False)
    picture, figure = io.BytesIO(), axes.get_figure(root=True)
    assert figure
    figure.savefig(picture, format="svg", metadata={"Date": None})
    return {"title": title, "units": "", "svg": base64.b64encode(picture.getvalue()).decode()}
