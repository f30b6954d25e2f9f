"""The antenna's path, and which way the vehicle lies along it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from vinescan.arrays import Flags, Floats, Integers, Points, Records
from vinescan.geodesy import LocalPlane

POSITION = np.dtype(
    [("stamp_ns", "i8"), ("longitude", "f8"), ("latitude", "f8"), ("sigma_m", "f8")]
)
VELOCITY = np.dtype([("stamp_ns", "i8"), ("east_north_m_s", "c16")])

MAX_FIX_GAP_S = 1.5
MIN_SPEED_M_S = 0.2
RTK_SIGMA_M = 0.1
AXIS_SMOOTHING_M = 0.5
TURN_REACH_M = 3.0
TURN_RAD = np.radians(32)  # over twice the reach; weave and curved rows stay below it
TURN_EDGE_RAD = np.radians(8)


class Poses(NamedTuple):
    has_fix: Flags
    is_moving: Flags
    is_rtk: Flags
    antenna: Points
    axis: Points


class Track(NamedTuple):
    """One entry per fix. The axis is continuous, so it does not flip when the vehicle reverses."""

    stamp_ns: Integers
    antenna: Points
    sigma_m: Floats
    speed_m_s: Floats  # along the axis, so it has a sign
    axis_rad: Floats
    is_turning: Flags

    def part(self, span: slice) -> Track:
        return Track(*(column[span].copy() for column in self))

    def equals(self, other: Track) -> bool:
        return all(np.array_equal(mine, theirs) for mine, theirs in zip(self, other))

    @property
    def is_moving(self) -> Flags:
        return np.abs(self.speed_m_s) >= MIN_SPEED_M_S

    def poses(self, stamp_ns: Integers) -> Poses:
        after = np.searchsorted(self.stamp_ns, stamp_ns).clip(1, len(self.stamp_ns) - 1)
        before = after - 1
        gap_ns = self.stamp_ns[after] - self.stamp_ns[before]
        share = (stamp_ns - self.stamp_ns[before]) / gap_ns

        def between(column: Floats) -> Floats:
            values: Floats = column[before] + share * (column[after] - column[before])
            return values

        return Poses(
            has_fix=(share >= 0) & (share <= 1) & (gap_ns <= MAX_FIX_GAP_S * 1e9),
            is_moving=np.abs(between(self.speed_m_s)) >= MIN_SPEED_M_S,
            is_rtk=np.maximum(self.sigma_m[before], self.sigma_m[after]) <= RTK_SIGMA_M,
            antenna=between(self.antenna),
            axis=np.exp(1j * between(self.axis_rad)),
        )


def build_track(positions: Records, velocities: Records, plane: LocalPlane) -> Track:
    """Needs two positions or more."""
    stamp_ns = positions["stamp_ns"].copy()
    time_s = (stamp_ns - stamp_ns[0]) / 1e9
    antenna = plane.to_metres(positions["longitude"], positions["latitude"])
    step_s = np.diff(time_s, prepend=-np.inf)
    run = np.cumsum(step_s > MAX_FIX_GAP_S)  # stretches without a loss of fix
    velocity = _velocity_from_positions(time_s, antenna, run)
    if len(velocities):
        sent_s = (velocities["stamp_ns"] - stamp_ns[0]) / 1e9
        nearest = np.searchsorted(sent_s, time_s - 0.05).clip(max=len(sent_s) - 1)
        was_sent = np.abs(sent_s[nearest] - time_s) <= 0.05
        velocity = np.where(was_sent, velocities["east_north_m_s"][nearest], velocity)

    moving = np.flatnonzero(np.abs(velocity) >= MIN_SPEED_M_S)
    axis_rad, is_turning = np.zeros(len(time_s)), np.zeros(len(time_s), bool)
    if len(moving):
        step_m = np.abs(velocity[moving]) * np.where(step_s > MAX_FIX_GAP_S, 0.1, step_s)[moving]
        moving_axis_rad, is_turning[moving] = _axis_and_turns(velocity[moving], step_m, run[moving])
        axis_rad = np.interp(time_s, time_s[moving], moving_axis_rad)
    speed_m_s = (velocity * np.exp(-1j * axis_rad)).real
    return Track(stamp_ns, antenna, positions["sigma_m"].copy(), speed_m_s, axis_rad, is_turning)


def _within_run(values: Floats, reach: float, run: Integers) -> tuple[Floats, Floats]:
    """`values` less and plus the reach, held inside the run of each."""
    is_first = np.diff(run, prepend=-1) > 0
    firsts, number = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    lasts = np.append(firsts[1:], len(run)) - 1
    lower, upper = values[firsts][number], values[lasts][number]
    return np.maximum(values - reach, lower), np.minimum(values + reach, upper)


def _velocity_from_positions(time_s: Floats, antenna: Points, run: Integers) -> Points:
    before_s, after_s = _within_run(time_s, 0.4, run)
    moved = np.interp(after_s, time_s, antenna) - np.interp(before_s, time_s, antenna)
    velocity: Points = moved / np.maximum(after_s - before_s, 1e-3)
    return velocity


def _axis_and_turns(velocity: Points, step_m: Floats, run: Integers) -> tuple[Floats, Flags]:
    travel_m = np.cumsum(step_m)
    # Squaring a direction makes forwards and backwards the same.
    totals = np.cumsum(np.append(0, step_m * (velocity / np.abs(velocity)) ** 2))
    before_m, after_m = _within_run(travel_m, AXIS_SMOOTHING_M, run)
    first, last = np.searchsorted(travel_m, before_m), np.searchsorted(travel_m, after_m, "right")
    axis_rad = np.unwrap(np.angle(totals[last] - totals[first])) / 2
    before_rad, after_rad = (
        np.interp(place_m, travel_m, axis_rad)
        for place_m in _within_run(travel_m, TURN_REACH_M, run)
    )
    turned_rad, will_turn_rad = np.abs(axis_rad - before_rad), np.abs(after_rad - axis_rad)
    # The second test keeps the last metres of an alley, which only lead up to a turn.
    in_turn = np.minimum(turned_rad, will_turn_rad) > TURN_EDGE_RAD
    return axis_rad, (np.abs(after_rad - before_rad) > TURN_RAD) & in_turn
