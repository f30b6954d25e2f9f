"""A harvester's yield monitor: late, smeared and noisy."""

from __future__ import annotations

from typing import Iterator

import numpy as np

from vinescan.gnss.fix import DAY_NS, iso_utc
from vinescan.simulation import fruit
from vinescan.simulation.receiver import position_errors
from vinescan.simulation.vineyard import Vineyard

COLUMNS = ("time", "longitude", "latitude", "yield_t_ha", "source")
SPEED_M_S = 0.8
LAG_S = 8  # from the picking head to the load cell
SMEAR_S = 3.0
NOISE_SHARE = 0.15
RUN_OUT_S, TURN_S = 16, 30


def harvest(vineyard: Vineyard, lag_s: int = LAG_S) -> Iterator[list[object]]:
    """One record a second, up one row and down the next."""
    scenario = vineyard.scenario
    days_to_harvest = max(fruit.HARVEST_DAYS - scenario.days_since_fruit_set, 0) + 1
    start_ns = scenario.start_ns + days_to_harvest * DAY_NS
    lengths_m = [vineyard.row_length_m(row) for row in range(1, scenario.rows + 1)]
    durations_s = [int(length_m / SPEED_M_S) + RUN_OUT_S for length_m in lengths_m]
    errors = position_errors(scenario, "harvester", sum(durations_s) + TURN_S * scenario.rows, 1)
    conveyor = np.exp(-0.5 * ((np.arange(2 * lag_s + 1) - lag_s) / SMEAR_S) ** 2)
    rng, elapsed_s = scenario.random("harvest"), 0
    for row, (length_m, duration_s) in enumerate(zip(lengths_m, durations_s), start=1):
        station_m, berries = vineyard.berries(row)
        travelled_m = (np.arange(duration_s) + 0.5) * SPEED_M_S
        if row % 2 == 0:
            station_m, travelled_m = length_m - station_m, length_m - travelled_m
        cluster_kg = berries * fruit.berry_mass_kg(fruit.HARVEST_DAYS)
        picked_kg = np.bincount((station_m / SPEED_M_S).astype(int), cluster_kg, duration_s)
        weighed_kg = np.convolve(picked_kg, conveyor / conveyor.sum())[:duration_s]
        weighed_kg = weighed_kg * rng.normal(1, NOISE_SHARE, duration_s).clip(0)
        yields_t_ha = weighed_kg / (SPEED_M_S * scenario.row_spacing_m) * 10
        seconds = elapsed_s + np.arange(duration_s)
        degrees = scenario.plane.to_degrees(vineyard.row_points(row, travelled_m) + errors[seconds])
        for second, place, yield_t_ha in zip(seconds.tolist(), degrees.tolist(), yields_t_ha):
            yield [iso_utc(start_ns + second * 10**9), *place, round(yield_t_ha, 2), "simulated"]
        elapsed_s += duration_s + TURN_S
