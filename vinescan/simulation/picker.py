"""Hand samples: single vines, picked on the day of the survey by someone who can miscount."""

from __future__ import annotations

from typing import Iterable, Iterator

import numpy as np

from vinescan.simulation import fruit
from vinescan.simulation.truth import BLOCK_NAME
from vinescan.simulation.vineyard import VINE_SPACING_M, Vineyard

COLUMNS = ("block", "row", "from_end", "vine", "vine_spacing_m", "longitude", "latitude", "kg")
SAMPLES = 20
MISCOUNT_SHARE = 0.3  # of the samples, which come from the vine next to the one written down
SCALE_NOISE_SHARE = 0.03
ENDS = ("south", "west", "north", "east")  # where a row that runs north, east... begins


def random_places(vineyard: Vineyard) -> list[tuple[int, float]]:
    """Rows and stations."""
    rng = vineyard.scenario.random("sample places")
    rows = sorted(rng.integers(1, vineyard.scenario.rows + 1, SAMPLES).tolist())
    return [(row, rng.uniform(0, vineyard.row_length_m(row))) for row in rows]


def pick(vineyard: Vineyard, places: Iterable[tuple[int, float]]) -> Iterator[list[object]]:
    scenario, rng = vineyard.scenario, vineyard.scenario.random("picker")
    berry_kg = fruit.berry_mass_kg(scenario.days_since_fruit_set)
    for row, station_m in places:
        length_m = vineyard.row_length_m(row)
        vines = round(length_m / VINE_SPACING_M)
        vine_m, vine = length_m / vines, min(int(station_m / length_m * vines), vines - 1)
        picked = np.clip(vine + rng.choice([-1, 1]) * (rng.random() < MISCOUNT_SHARE), 0, vines - 1)
        stations_m, berries = vineyard.berries(row)
        weight_kg = berry_kg * berries[stations_m // vine_m == picked].sum()
        start, end, middle = vineyard.row_points(row, np.array([0, vines, vine + 0.5]) * vine_m)
        from_end = ENDS[round(1 - np.angle(end - start) / (np.pi / 2)) % 4]
        (place,) = scenario.plane.to_degrees(np.array([middle])).round(7).tolist()
        weight_kg = round(weight_kg * rng.normal(1, SCALE_NOISE_SHARE), 2)
        yield [BLOCK_NAME, row, from_end, vine + 1, round(vine_m, 3), *place, weight_kg]
