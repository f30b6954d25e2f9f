"""Fixes as a GNSS receiver on the vehicle would report them."""

from __future__ import annotations

import math
from itertools import accumulate
from typing import Iterator

import numpy as np

from vinescan.arrays import Points
from vinescan.gnss.fix import DAY_NS, Fix, Mode
from vinescan.simulation.drive import Drive
from vinescan.simulation.scenario import Scenario

FIX_RATE_HZ = 10
HEIGHT_M = 20.0
DRIFT_TIME_S = 120.0
VELOCITY_NOISE_M_S = 0.03
# Horizontal RMS of the slow drift, and of the noise from fix to fix.
ERRORS_M = {"rtk": (Mode.RTK_FIXED, 0.01, 0.01), "sbas": (Mode.SBAS, 0.75, 0.03)}


def simulate_fixes(drive: Drive) -> Iterator[tuple[int, Fix]]:
    """Each fix with its stamp."""
    scenario = drive.scenario
    mode, drift_m, noise_m = ERRORS_M[scenario.gnss]
    time_s = np.arange(0, drive.duration_s + 0.1, 1 / FIX_RATE_HZ)
    errors = position_errors(scenario, "vehicle", len(time_s), 1 / FIX_RATE_HZ)
    degrees = scenario.plane.to_degrees(drive.position(time_s, scenario.kit.antenna) + errors)
    velocities = drive.velocity(time_s, scenario.kit.antenna)
    velocities += VELOCITY_NOISE_M_S * _unit_noise(scenario.random("velocity"), len(time_s))
    sigma_m = math.hypot(drift_m, noise_m)
    for index, (longitude, latitude) in enumerate(degrees.tolist()):
        if not any(start_s <= time_s[index] < end_s for start_s, end_s in drive.fix_losses_s):
            stamp_ns = scenario.start_ns + index * 10**9 // FIX_RATE_HZ
            day, time_of_day_ns = divmod(stamp_ns, DAY_NS)
            place = latitude, longitude, HEIGHT_M
            yield (
                stamp_ns,
                Fix(time_of_day_ns, day, *place, mode, sigma_m, velocities[index].item()),
            )


def position_errors(scenario: Scenario, receiver: str, count: int, step_s: float) -> Points:
    """A first-order Gauss-Markov drift, plus white noise."""
    _, drift_m, noise_m = ERRORS_M[scenario.gnss]
    memory = math.exp(-step_s / DRIFT_TIME_S)
    kicks = _unit_noise(scenario.random(f"{receiver} drift"), count)
    kicks[1:] *= math.sqrt(1 - memory**2)
    drift = np.array(list(accumulate(kicks.tolist(), lambda last, kick: memory * last + kick)))
    return np.asarray(
        drift_m * drift + noise_m * _unit_noise(scenario.random(f"{receiver} noise"), count)
    )


def _unit_noise(rng: np.random.Generator, count: int) -> Points:
    return rng.normal(0, math.sqrt(0.5), 2 * count).view(complex)
