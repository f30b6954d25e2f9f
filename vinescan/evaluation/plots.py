"""An evaluation's pictures."""

from __future__ import annotations

from pathlib import Path
from typing import Mapping

import numpy as np
from matplotlib.figure import Figure

from vinescan.arrays import Floats, Points
from vinescan.evaluation.comparison import MEAN, Comparison
from vinescan.evaluation.metrics import BIN_SIDES_M, binned, figures

COLOUR = "#3b528b"
DPI = 110


def plot_scatter(held_out: Comparison, title: str, path: Path) -> None:
    names = [name for name in held_out.predicted if name != MEAN]
    figure = _figure(title, 11, 3.4 * len(names))
    grid = figure.subplots(len(names), 1 + len(BIN_SIDES_M), squeeze=False)
    for column, (level, measured, predicted) in zip(grid.T, held_out.levels()):
        limits = (0, 1.1 * max(values.max() for values in (measured, *predicted.values())))
        for axes, name in zip(column, names):
            scored = figures(measured, predicted[name])
            axes.plot(limits, limits, ":", color="black")
            axes.scatter(
                predicted[name], measured, 8 + 400 / len(measured) ** 0.8, COLOUR, alpha=0.6
            )
            axes.plot(
                limits, scored.slope * np.array(limits) + scored.intercept_t_ha, color="#c1440e"
            )
            axes.set(xlim=limits, ylim=limits, xlabel="Predicted, t/ha", ylabel="Measured, t/ha")
            axes.set_title(f"{name}, {level}: MAPE {scored.mape_pct:.1f}%", parse_math=False)
    figure.savefig(path, dpi=DPI)


def plot_maps(held_out: Comparison, points: Points, title: str, path: Path) -> None:
    """Each point takes its 10 m bin's value. `points` are in metres east and north."""
    bins = held_out.bins(BIN_SIDES_M[0])
    layers = {"measured": held_out.measured, **held_out.predicted}
    layers = {name: binned(values, bins)[bins[bins >= 0]] for name, values in layers.items()}
    del layers[MEAN]
    low, high = np.percentile(list(layers.values()), [2, 98])
    rows = -(-len(layers) // 4)
    figure, shown = _figure(title, 13, 3.8 * rows), points[bins >= 0]
    span_m = max(np.ptp(shown.real), np.ptp(shown.imag), 10)
    for number, (name, values) in enumerate(layers.items(), start=1):
        axes = figure.add_subplot(
            rows, 4, number, aspect="equal", xlabel="m east", ylabel="m north"
        )
        size = np.clip((400 / span_m) ** 2, 1, 150)
        dots = axes.scatter(shown.real, shown.imag, size, values, vmin=low, vmax=high, linewidths=0)
        axes.set_title(name, parse_math=False)
    figure.colorbar(dots, ax=figure.axes, label="t/ha in 10 m bins", shrink=0.8)
    figure.savefig(path, dpi=DPI)


def plot_heat_maps(maps: Mapping[str, Mapping[str, Floats]], title: str, path: Path) -> None:
    figure = _figure(title, 9, 4 * len(maps))
    for row, (kind, parts) in zip(figure.subplots(len(maps), 2, squeeze=False), maps.items()):
        for axes, (part, heat) in zip(row, parts.items()):
            image = axes.imshow(heat, vmin=0, extent=(0, 18, 0, 16), interpolation="bilinear")
            axes.set(xticks=[4.5, 13.5], xticklabels=["left face", "right face"], yticks=[])
            axes.set_title(f"{kind}, {part}", parse_math=False)
            figure.colorbar(image)
    figure.savefig(path, dpi=DPI)


def _figure(title: str, width_in: float, height_in: float) -> Figure:
    figure = Figure((width_in, height_in + 0.4), layout="constrained")
    figure.suptitle(title, parse_math=False)
    return figure
