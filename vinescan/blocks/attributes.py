"""What a map file says of each block and row, under the headings that people give it."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from vinescan.errors import VinescanError
from vinescan.gis import Features
from vinescan.tables import plain

M_PER_FT = 0.3048
UNIT = "(_(m|metres|meters|ft|feet))?"
# A shapefile cuts headings to ten letters.
HEADINGS = {
    "block": "block(_?name|_?id|_?no|_number|_numb)?|field(_name)?|parcel",
    "row": "row(_?number|_?no|_?id|_?name)?",
    "name": "name",
    "variety": "variety|cultivar|grape(_variety)?",
    "row_spacing_m": f"(row_?(spacing|spacin|space|width|sp)){UNIT}",
    "vine_spacing_m": f"((vine|plant)_?(spacing|spaci|spac|space|sp)){UNIT}",
    "first_row": "first_?row",
    "rows_from": "rows_?from|numbered(_from|_f)?",
}
# From here up, a spacing without a unit is likelier to be in feet.
DOUBTFUL_M = {"row_spacing_m": 6, "vine_spacing_m": 4}


def attributes_of(path: Path, layer: Features) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = [{} for _ in layer.shapes]
    for heading, values in layer.fields.items():
        key = next((k for k, form in HEADINGS.items() if re.fullmatch(form, plain(heading))), None)
        for attributes, text in zip(found, map(_text, values)) if key else ():
            if text and key:
                attributes.setdefault(
                    key, _metres(path, key, heading, text) if key in DOUBTFUL_M else text
                )
    return found


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.12g}" if value == value else ""
    return " ".join(
        re.sub(r"[\x00-\x1f\ud800-\udfff]", " ", "" if value is None else str(value)).split()
    )


def _metres(path: Path, key: str, heading: str, text: str) -> float | None:
    typed = re.fullmatch(r"(\d+[.,]?\d*|[.,]\d+) ?(m|ft|feet|')?", text.lower())
    if not typed:
        raise VinescanError(
            f"{path}: {heading} is {text[:40]!r}, not a length such as 2.5 or 8 ft."
        )
    value = float(typed[1].replace(",", "."))
    unit = typed[2] or "".join(re.findall("_(m|metres|meters|ft|feet)$", plain(heading)))
    if not unit and value >= DOUBTFUL_M[key]:
        raise VinescanError(f"{path}: {heading} is {text}. Write {text} ft or {text} m.")
    return value * (M_PER_FT if unit in ("ft", "feet", "'") else 1) or None
