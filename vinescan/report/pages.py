"""What every report shares: its templates, and both systems of units."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

import vinescan


class Unit(NamedTuple):
    us_name: str
    us_per_metric: float


US_UNITS = {
    "t": Unit("tons", 1.102311),  # short tons
    "t/ha": Unit("tons/acre", 0.446090),
    "ha": Unit("acres", 2.471054),
    "m": Unit("ft", 3.280840),
    "m²/m": Unit("ft²/ft", 3.280840),
}


def render(template: str, units: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["measure"] = _measure
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    page = environment.get_template(template)
    return page.render(units=units, version=vinescan.__version__, **values)


def _measure(
    value: float | None, unit: str, decimals: int = 0, high: float | None = None
) -> Markup:
    """A number or a range. Both systems are in the page, and its style shows one."""
    if value is None:
        return Markup("&ndash;")

    def text(name: str, factor: float) -> str:
        numbers = (f"{factor * v:,.{decimals}f}" for v in (value, high) if v is not None)
        return " to ".join(numbers) + "\xa0" * (name != "%") + name

    if unit not in US_UNITS:
        return Markup.escape(text(unit, 1))
    both = Markup('<span class="metric">{}</span><span class="us">{}</span>')
    return both.format(text(unit, 1), text(*US_UNITS[unit]))
