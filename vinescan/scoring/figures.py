"""A metric with its bootstrap interval, and the statistics that the papers report."""

from __future__ import annotations

from typing import Callable, NamedTuple

import numpy as np

from vinescan.arrays import Floats, Integers

RESAMPLES = 1000


class Figure(NamedTuple):
    """None where the sample cannot give one, such as an R² of a single image."""

    value: float | None
    low: float | None
    high: float | None
    images: int

    def __str__(self) -> str:
        if self.value is None:
            return f"undefined on {self.images} images"
        interval = "" if self.low is None else f" ({self.low:.3f} to {self.high:.3f})"
        return f"{self.value:.3f}{interval}, {self.images} images"


def bootstrap(metric: Callable[[Integers], float], images: int) -> Figure:
    """The metric of all images, and its 95% interval over resampled images."""
    draws = np.random.default_rng(0).integers(images, size=(RESAMPLES, images))
    with np.errstate(all="ignore"):
        value, others = metric(np.arange(images)), np.array([metric(draw) for draw in draws])
    if not np.isfinite(value):
        return Figure(None, None, None, images)
    if images < 2:
        return Figure(float(value), None, None, images)
    low, high = np.percentile(others[np.isfinite(others)], [2.5, 97.5]).tolist()
    return Figure(float(value), low, high, images)


def mean_of(values: Floats) -> Figure:
    return bootstrap(lambda at: values[at].mean(), len(values))


def ratio_of(parts: Floats, wholes: Floats) -> Figure:
    return bootstrap(lambda at: parts[at].sum() / wholes[at].sum(), len(parts))


def rmse_of(found: Floats, truth: Floats) -> Figure:
    return bootstrap(lambda at: np.sqrt(np.mean((found - truth)[at] ** 2)), len(truth))


def r2_of(found: Floats, truth: Floats) -> Figure:
    """Against the 1:1 line, so that a bias counts too."""
    return bootstrap(lambda at: 1 - np.mean((found - truth)[at] ** 2) / truth[at].var(), len(truth))
