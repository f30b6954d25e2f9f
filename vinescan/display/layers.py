"""How windows are coloured, on every map."""

from __future__ import annotations

import bisect
from collections import defaultdict
from typing import Callable, NamedTuple

from vinescan.mapping.windows import Window

# Five steps of viridis, which reads the same with any colour vision and in grey print.
COLOURS = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")
UNMEASURED_COLOUR = "#c4c4c4"
RELATIVE_STEPS = (0.7, 0.9, 1.1, 1.3)
CLOSURE_STEPS_PCT = (60, 70, 80, 90)
CANOPY_STEPS_PCT = (40, 55, 70, 85)


class Layer(NamedTuple):
    title: str
    unit: str
    value_of: Callable[[Window], float | None]
    windows: list[Window]  # that the scale was made for
    steps: list[float]
    decimals: int

    @property
    def values(self) -> list[float | None]:
        return list(map(self.value_of, self.windows))

    def colour(self, value: float | None) -> str:
        return UNMEASURED_COLOUR if value is None else COLOURS[bisect.bisect(self.steps, value)]

    def legend(self) -> list[tuple[str, str]]:
        steps = [f"{step:.{self.decimals}f}" for step in self.steps]
        between = [f"{low} to {high}" for low, high in zip(steps, steps[1:])]
        labels = [f"under {steps[0]}", *between, f"over {steps[-1]}"]
        entries = [(colour, label + self.unit) for colour, label in zip(COLOURS, labels)]
        return entries + [(UNMEASURED_COLOUR, "not measured")] * (None in self.values)


def fruit_layer(windows: list[Window]) -> Layer:
    """Yield, or where no window has any, visible fruit."""
    yields = [window.yield_t_ha for window in windows]
    if not (known := [value for value in yields if value is not None]):
        return visible_fruit_layer(windows)
    steps = [sum(known) / len(known) * step for step in RELATIVE_STEPS]
    moments = " or ".join(sorted({window.weight_at for window in windows} - {""}))
    return Layer(f"Yield (weight at {moments})", " t/ha", lambda w: w.yield_t_ha, windows, steps, 1)


def visible_fruit_layer(windows: list[Window]) -> Layer:
    areas_m2: dict[str, float] = defaultdict(float)
    lengths_m: dict[str, float] = defaultdict(float)
    for window in windows:
        areas_m2[window.block] += (window.fruit_area_m2_per_m or 0) * window.length_m
        lengths_m[window.block] += window.length_m
    means = {block: area_m2 / lengths_m[block] for block, area_m2 in areas_m2.items() if area_m2}

    def share_pct(window: Window) -> float | None:
        mean = means.get(window.block)
        return 100 * (window.fruit_area_m2_per_m or 0) / mean if mean else None

    steps = [100 * step for step in RELATIVE_STEPS]
    return Layer("Visible fruit, against the block's mean", "%", share_pct, windows, steps, 0)


def closure_layer(windows: list[Window]) -> Layer:
    return Layer(
        "Cluster closure", "%", lambda w: w.closure_pct, windows, list(CLOSURE_STEPS_PCT), 0
    )


def canopy_layer(windows: list[Window]) -> Layer:
    return Layer("Canopy cover", "%", lambda w: w.canopy_pct, windows, list(CANOPY_STEPS_PCT), 0)
