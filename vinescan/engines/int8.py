"""How a model says that its convolutions may run in 8 bits. Its graph stays in floating point."""

from __future__ import annotations

import json
from typing import Mapping, NamedTuple

RANGES_KEY = "int8_ranges"
LEAST_PIXELS_KEY = "int8_least_pixels"  # of an input that repays the longer compilation
WEIGHT_STEPS = 63  # either side of 0. With more, sums overflow on processors without VNNI


class Ranges(NamedTuple):
    input_low: float
    input_high: float
    weight_steps: list[float]  # for each output channel


def ranges_in(metadata: Mapping[str, str]) -> dict[str, Ranges]:
    """By the name of each convolution's weights."""
    return {name: Ranges(*v) for name, v in json.loads(metadata.get(RANGES_KEY, "{}")).items()}
