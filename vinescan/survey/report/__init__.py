"""report.html: one file, with no scripts and nothing fetched."""

from __future__ import annotations

import bisect
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np

from vinescan.geodesy import LocalPlane
from vinescan.mapping.windows import Window

# Five steps of viridis, which reads the same with any colour vision and in grey print.
COLOURS = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")
UNMEASURED_COLOUR = "#c4c4c4"
RELATIVE_STEPS = (0.7, 0.9, 1.1, 1.3)
CLOSURE_STEPS_PCT = (60, 70, 80, 90)
REASON_WORDS = {
    "corrupt": "corrupt image",
    "too_dark": "too dark, or nothing in view",
    "glare": "glare",
    "unusable": "unusable image",
    "no_fix": "no GNSS fix",
    "stopped": "vehicle stopped",
    "turning": "headland turn",
    "no_camera_info": "no camera info",
    "off_row": "not facing a row",
}


class Layer(NamedTuple):
    title: str
    unit: str
    values: list[float | None]
    steps: list[float]
    decimals: int

    def colour(self, value: float | None) -> str:
        return UNMEASURED_COLOUR if value is None else COLOURS[bisect.bisect(self.steps, value)]

    def text(self, value: float | None) -> str:
        return "not measured" if value is None else f"{value:.{self.decimals}f}{self.unit}"

    def legend(self) -> list[tuple[str, str]]:
        steps = [f"{step:.{self.decimals}f}" for step in self.steps]
        between = [f"{low} to {high}" for low, high in zip(steps, steps[1:])]
        labels = [f"under {steps[0]}", *between, f"over {steps[-1]}"]
        entries = [(colour, label + self.unit) for colour, label in zip(COLOURS, labels)]
        return entries + [(UNMEASURED_COLOUR, "not measured")] * (None in self.values)


def render_report(summary: dict[str, Any], windows: list[Window]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html").render(
        summary=summary,
        windows=windows,
        reason_words=REASON_WORDS,
        layers=_layers(summary, windows) if windows else [],
        ground=_ground(windows) if windows else None,
    )


def _layers(summary: dict[str, Any], windows: list[Window]) -> list[Layer]:
    calibration = summary["settings"]["calibration"]
    if calibration:
        yields = [window.yield_t_ha for window in windows]
        steps = (np.mean([value or 0 for value in yields]) * np.array(RELATIVE_STEPS)).tolist()
        fruit = Layer(f"Yield (weight at {calibration['weight_at']})", " t/ha", yields, steps, 1)
    else:
        means = {block["block"]: block["fruit_area_m2_per_m"] for block in summary["blocks"]}
        shares = [
            100 * (window.fruit_area_m2_per_m or 0) / means[window.block]
            if means[window.block]
            else None
            for window in windows
        ]
        steps = [100 * step for step in RELATIVE_STEPS]
        fruit = Layer("Visible fruit, against the block's mean", "%", shares, steps, 0)
    closures = [window.closure_pct for window in windows]
    closure = Layer("Cluster closure", "%", closures, list(CLOSURE_STEPS_PCT), 0)
    return [fruit, closure] if any(value is not None for value in closures) else [fruit]


def _ground(windows: list[Window]) -> dict[str, Any]:
    """Window centre lines in SVG coordinates: metres, with y pointing south."""
    plane = LocalPlane(windows[0].longitude, windows[0].latitude)
    degrees = np.array(
        [(w.start_longitude, w.start_latitude, w.end_longitude, w.end_latitude) for w in windows]
    ).reshape(-1, 2)
    points = plane.to_metres(*degrees.T)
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
