"""report.html: one file, with no scripts and nothing fetched."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from vinescan.display.layers import canopy_layer, closure_layer, fruit_layer, visible_fruit_layer
from vinescan.geodesy import LocalPlane
from vinescan.mapping.windows import Window, window_ends

REASON_WORDS = {
    "corrupt": "corrupt image",
    "shoot": "a shoot across the lens",
    "blur": "blur, haze or a fogged lens",
    "too_dark": "too dark",
    "glare": "glare",
    "no_vine": "no vine in view",
    "unusable": "unusable image",
    "no_fix": "no GNSS fix",
    "stopped": "vehicle stopped",
    "turning": "headland turn",
    "no_camera_info": "no camera info",
    "off_row": "not facing a row",
}


def render_report(summary: dict[str, Any], windows: list[Window]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    layers = [fruit_layer(windows), closure_layer(windows), canopy_layer(windows)]
    if len({bool(window.weight_at) for window in windows}) > 1:
        layers.insert(1, visible_fruit_layer(windows))
    return environment.get_template("report.html").render(
        summary=summary,
        windows=windows,
        reason_words=REASON_WORDS,
        layers=[layer for layer in layers if any(value is not None for value in layer.values)],
        ground=_ground(windows) if windows else None,
    )


def _ground(windows: list[Window]) -> dict[str, Any]:
    """Window centre lines in SVG coordinates: metres, with y pointing south."""
    plane = LocalPlane(windows[0].longitude, windows[0].latitude)
    points = plane.to_metres(*window_ends(windows).T)
    ends = np.column_stack([points.real, -points.imag])
    span_m = np.ptp(ends, axis=0)
    size_m = max(span_m.max(), 20.0)
    canvas_m = np.maximum(span_m + 0.2 * size_m, [size_m, 0.3 * size_m])
    ends += (canvas_m - span_m) / 2 - ends.min(axis=0)
    decade_m = 10 ** int(np.log10(size_m / 4))
    return {
        "lines": ends.reshape(-1, 4).round(2).tolist(),
        "width_m": round(canvas_m[0], 2),
        "height_m": round(canvas_m[1], 2),
        "unit_m": round(size_m / 100, 3),
        "scale_m": max(step * decade_m for step in (1, 2, 5) if step * decade_m <= size_m / 4),
    }
