"""The vehicle's true motion, and what each camera truly faces."""

from __future__ import annotations

import math
from typing import Iterator, NamedTuple

import numpy as np

from vinescan.arrays import Floats, Points
from vinescan.settings import SIDES, Mount
from vinescan.settings.devices import FRAME_RATE_HZ
from vinescan.simulation.vineyard import Vineyard

STEP_M = 0.05
RUN_OUT_M = 2.5
TURN_SPEED_M_S = 1.5
TURN_RADIUS_M = 1.5
ACCELERATION_M_S2 = 1.5


class View(NamedTuple):
    """One frame's truth. `row` is 0 when the camera faces no row."""

    side: str
    stamp_ns: int
    row: int
    face: int
    station_m: float  # abreast of the camera
    range_m: float
    skew_rad: float  # of the optical axis from square to the row, towards higher stations
    speed_m_s: float


class Drive:
    """Up one alley and down the next, with weave, headland turns, stops and reversing."""

    def __init__(self, vineyard: Vineyard) -> None:
        self.vineyard, self.scenario = vineyard, vineyard.scenario
        self.alleys = self.scenario.driven_alleys
        pieces = []
        for index in range(len(self.alleys)):
            pieces += [self._alley_path(index), self._turn_path(index)]
        self._block_path = np.concatenate(pieces)  # along + left * 1j
        piece_of_point = np.repeat(np.arange(len(pieces)), [len(piece) for piece in pieces])
        self._pass_of_point = np.where(piece_of_point % 2, -1, piece_of_point // 2)
        self._path = vineyard.to_ground(self._block_path.real, self._block_path.imag)
        steps = np.gradient(self._path)
        self._heading_rad = np.unwrap(np.angle(steps))
        self._weave_rad = np.angle(np.gradient(self._block_path) ** 2) / 2
        speed_m_s = self.scenario.speed_m_s
        limit_m_s = np.where(piece_of_point % 2, min(TURN_SPEED_M_S, speed_m_s), speed_m_s)
        eased_m_s = np.convolve(np.pad(limit_m_s, 20, "edge"), np.full(41, 1 / 41), "valid")
        self.fix_losses_s: list[tuple[float, float]] = []
        self._time_s, self._progress = self._schedule(np.cumsum(np.abs(steps) / eased_m_s))
        self.duration_s = float(self._time_s[-1])

    def position(self, time_s: Floats, mount: Mount) -> Points:
        heading = np.exp(1j * self._at(time_s, self._heading_rad))
        points: Points = self._at(time_s, self._path) + heading * complex(
            mount.forward_m, mount.left_m
        )
        return points

    def velocity(self, time_s: Floats, mount: Mount) -> Points:
        after, before = (self.position(time_s + step_s, mount) for step_s in (0.02, -0.02))
        return np.asarray(np.divide(after - before, 0.04))

    def views(self) -> Iterator[View]:
        """Every frame in time order. The two cameras are not synchronised."""
        for pair in zip(*(self.camera_views(side) for side in SIDES)):
            yield from pair

    def camera_views(self, side: str) -> Iterator[View]:
        scenario, vineyard = self.scenario, self.vineyard
        mount, outward = scenario.kit.camera(side), 1 if side == "left" else -1
        time_s = np.arange(0, self.duration_s - 0.1, 1 / FRAME_RATE_HZ) + 0.021 - 0.01 * outward
        passes = self._pass_of_point[np.interp(time_s, self._time_s, self._progress).astype(int)]
        direction = 1 - 2 * (passes % 2)
        weave_rad = self._at(time_s, self._weave_rad)
        offset = direction * np.exp(1j * weave_rad) * complex(mount.forward_m, mount.left_m)
        centre = self._at(time_s, self._block_path)
        looks_left = outward * direction
        rows = np.take(self.alleys, passes) + (looks_left < 0)
        rows = np.where((passes >= 0) & (rows <= scenario.rows), rows, 0)
        speeds_m_s = np.abs(self.velocity(time_s, mount))
        for index, row in enumerate(rows.tolist()):
            station_m = centre[index].real * vineyard.row_length_m(row) / scenario.row_length_m
            distance_m = abs(vineyard.row_left_m(row) - (centre[index] + offset[index]).imag)
            yield View(
                side,
                scenario.start_ns + round(time_s[index] * 1e9),
                row,
                face=int(looks_left[index] > 0),
                station_m=float(station_m + offset[index].real),
                range_m=float(distance_m - scenario.kit.fruit_zone_half_width_m),
                skew_rad=float(-looks_left[index] * weave_rad[index]),
                speed_m_s=float(speeds_m_s[index]),
            )

    def _at(self, time_s: Floats, values: Floats) -> Floats:
        progress = np.interp(time_s, self._time_s, self._progress)
        return np.interp(progress, np.arange(len(values)), values)

    def _alley_path(self, index: int) -> Points:
        length_m = self.scenario.row_length_m
        along_m = np.arange(-RUN_OUT_M, length_m + RUN_OUT_M, STEP_M)
        rng = self.scenario.random("weave", index)
        waves = np.outer(along_m, 2 * np.pi / rng.uniform(12, 28, 2)) + rng.uniform(0, 7, 2)
        fade = np.sin(
            np.pi / 2 * np.minimum(along_m - along_m[0], along_m[-1] - along_m).clip(0, 6) / 6
        )
        weave_m = self.scenario.weave_m * np.sin(waves).mean(axis=1) * fade**2
        path: Points = along_m + 1j * (self.vineyard.row_left_m(self.alleys[index] + 0.5) + weave_m)
        return path[::-1] if index % 2 else path

    def _turn_path(self, index: int) -> Points:
        if index + 1 == len(self.alleys):
            return np.empty(0, complex)
        shift_m = (self.alleys[index] - self.alleys[index + 1]) * self.scenario.row_spacing_m
        width_m = abs(shift_m)
        if width_m >= 2 * TURN_RADIUS_M:
            arc = TURN_RADIUS_M * 1j * (1 - np.exp(1j * np.linspace(0, np.pi / 2, 60)))
            turn = np.concatenate([arc, arc[::-1].conj() + 1j * width_m])
        else:  # too narrow for a U, so a loop
            controls = np.array([0, 3, 9 - 7j, 9 + 7j, 3, 0]) + np.repeat([0, 1j * width_m], 3)
            share = np.linspace(0, 1, 400)
            weights = [math.comb(5, k) * share**k * (1 - share) ** (5 - k) for k in range(6)]
            turn = controls @ np.array(weights)
        length_m = np.cumsum(np.abs(np.diff(turn, prepend=0)))
        turn = np.interp(np.arange(STEP_M, length_m[-1] - STEP_M / 2, STEP_M), length_m, turn)
        along_m, left_m = turn.real * (-1) ** index, turn.imag * math.copysign(1, shift_m)
        path: Points = self._alley_path(index)[-1] + along_m + 1j * left_m
        return path

    def _schedule(self, cruise_s: Floats) -> tuple[Floats, Floats]:
        """Times, and the place on the path at each, given when each is reached at cruise speed."""
        times_s, places_s = [np.zeros(1)], [cruise_s[:1]]
        ramp_s = self.scenario.speed_m_s / ACCELERATION_M_S2

        def move_to(target_s: float, wait_s: float = 0.0) -> None:
            travel_s = target_s - places_s[-1][-1]
            elapsed_s = np.arange(0.01, abs(travel_s) + ramp_s, 0.01)
            pace = np.minimum(elapsed_s, elapsed_s[::-1]).clip(0, ramp_s)
            places_s.append(places_s[-1][-1] + travel_s * np.cumsum(pace) / pace.sum())
            times_s.append(times_s[-1][-1] + elapsed_s)
            places_s.append(places_s[-1][-1:])
            times_s.append(times_s[-1][-1:] + wait_s + 0.01)

        def place_of(pass_index: int, along_m: float) -> float:
            first_point = int(np.argmax(self._pass_of_point == pass_index))
            return float(cruise_s[first_point + round((RUN_OUT_M + along_m) / STEP_M)])

        events = sorted(self.scenario.events, key=lambda event: (event.pass_index, event.along_m))
        for event in events:
            if event.stop_s or event.reverse_m:
                move_to(place_of(event.pass_index, event.along_m), event.stop_s)
            if event.reverse_m:
                move_to(place_of(event.pass_index, event.along_m - event.reverse_m))
        move_to(cruise_s[-1])
        time_s, place_s = np.concatenate(times_s), np.concatenate(places_s)
        for event in events:
            start_s = time_s[np.argmax(place_s >= place_of(event.pass_index, event.along_m))]
            self.fix_losses_s.append((start_s, start_s + event.fix_loss_s))
        return time_s, np.interp(place_s, cruise_s, np.arange(len(cruise_s)))
