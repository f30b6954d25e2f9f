"""The track cut into passes: stretches along one alley, with their stops and reversals."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from vinescan.arrays import Floats, Integers, Points
from vinescan.mapping.track import MAX_FIX_GAP_S, Track

MIN_PASS_M = 1.5
MIN_BETWEEN_TURNS_M = 8.0
LONE_HEADLAND_M = 15.0
CROSSWISE_COSINE = np.cos(np.radians(30))
MAX_BRIDGE_M = 45.0
MAX_BRIDGE_SIDESTEP_M = 1.5
TOO_SHORT_TO_TURN_S = 3.0
BACKED_IN_RATIO = 1.5
END_FIXES = 80


class Pass(NamedTuple):
    track: Track
    is_headland: bool  # short and crosswise to its neighbours

    def equals(self, other: Pass) -> bool:
        return self.is_headland == other.is_headland and self.track.equals(other.track)

    def forward_sign(self) -> int:
        """+1 if the vehicle's nose points along the axis.

        GNSS cannot see which way a vehicle faces. Forwards is the way that it entered the pass,
        unless it then went clearly further the other way.
        """
        steps_m = np.diff(progress_m(self.track))
        entered = int(np.sign(self.track.speed_m_s[0])) or 1
        onward_m, back_m = (np.maximum(sign * steps_m, 0).sum() for sign in (entered, -entered))
        return -entered if back_m > BACKED_IN_RATIO * onward_m else entered


def progress_m(track: Track) -> Floats:
    """Distance along the axis, which falls again while the vehicle reverses."""
    axis = np.exp(-0.5j * (track.axis_rad[1:] + track.axis_rad[:-1]))
    return np.cumsum(np.append(0, (np.diff(track.antenna) * axis).real))


def find_passes(track: Track) -> list[Pass]:
    moving = np.flatnonzero(track.is_moving | track.is_turning)
    run = np.cumsum(np.append(0, np.diff(track.stamp_ns) > MAX_FIX_GAP_S * 1e9))[moving]
    turning = track.is_turning[moving]
    cuts = np.flatnonzero((np.diff(run) > 0) | (turning[1:] != turning[:-1])) + 1
    legs: list[Integers] = []
    for leg in np.split(moving, cuts) if len(moving) else []:
        if legs and _is_same_alley(track, legs[-1], leg):
            legs[-1] = np.append(legs[-1], leg)
        else:
            legs.append(leg)

    is_turn = [False, *(track.is_turning[leg[0]] for leg in legs), False]
    parts, lengths_m = [], []
    for index, leg in enumerate(legs):
        if not is_turn[index + 1]:
            part = track.part(slice(leg[0], leg[-1] + 1))
            length_m = float(np.ptp(progress_m(part)))
            between_turns = is_turn[index] and is_turn[index + 2]
            if length_m >= (MIN_BETWEEN_TURNS_M if between_turns else MIN_PASS_M):
                parts.append(part)
                lengths_m.append(length_m)
    return [Pass(part, _is_headland(parts, lengths_m, index)) for index, part in enumerate(parts)]


def _is_same_alley(track: Track, before: Integers, after: Integers) -> bool:
    """Whether the vehicle carried on along its alley while it had no fix."""
    end, start = before[-1], after[0]
    if track.is_turning[end] or track.is_turning[start]:
        return False
    if abs(track.axis_rad[start] - track.axis_rad[end]) > np.radians(60):
        return False
    # On an arc, the chord runs at the mean of the directions at its ends.
    axis = _mean_axis(track, before[-30:]) + _mean_axis(track, after[:30])
    jump = (track.antenna[start] - track.antenna[end]) * np.exp(-1j * np.angle(axis))
    if abs(jump) > MAX_BRIDGE_M or abs(jump.imag) > MAX_BRIDGE_SIDESTEP_M + 0.03 * abs(jump):
        return False
    is_brief = track.stamp_ns[start] - track.stamp_ns[end] < TOO_SHORT_TO_TURN_S * 1e9
    return bool(is_brief or track.speed_m_s[before].sum() * track.speed_m_s[after].sum() > 0)


def _mean_axis(track: Track, fixes: Integers) -> Points:
    return np.asarray(np.exp(1j * track.axis_rad[fixes].mean()))


def _is_headland(parts: list[Track], lengths_m: list[float], index: int) -> bool:
    others = [other for other in (index - 1, index + 1) if 0 <= other < len(parts)]
    if not others or (len(others) == 1 and lengths_m[index] > LONE_HEADLAND_M):
        return False

    def axis_near(part: int, neighbour: int) -> float:
        """A median, because the very end of a pass may already swing out for the turn."""
        axis_rad = parts[part].axis_rad[parts[part].is_moving]
        return float(np.median(axis_rad[:END_FIXES] if neighbour < part else axis_rad[-END_FIXES:]))

    return all(
        lengths_m[index] < lengths_m[other]
        and abs(np.cos(axis_near(index, other) - axis_near(other, index))) < CROSSWISE_COSINE
        for other in others
    )
