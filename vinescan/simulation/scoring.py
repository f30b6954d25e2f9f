"""The mapper's results on a simulated drive, set against the truth."""

from __future__ import annotations

from typing import Iterator, NamedTuple

import numpy as np

from vinescan.mapping.accounting import frame_fates
from vinescan.mapping.inputs import CameraInfo, Position, Velocity
from vinescan.mapping.mapper import Mapper
from vinescan.mapping.windows import Window
from vinescan.settings import SIDES, Settings
from vinescan.simulation.drive import Drive
from vinescan.simulation.observations import observe
from vinescan.simulation.receiver import simulate_fixes
from vinescan.simulation.truth import row_lines


class Placement(NamedTuple):
    frames_facing_vines: int
    frames_used: int
    frames_correct: int  # on the right row and the right face of it


def mapper_inputs(drive: Drive, with_row_lines: bool) -> Iterator[object]:
    """Settings, fixes and observations, as they would decode from the drive's bag."""
    scenario, rows = drive.scenario, row_lines(drive.vineyard) if with_row_lines else []
    yield Settings(simulated=True, kit=scenario.kit, rows=rows)
    yield from (CameraInfo(side, scenario.start_ns, scenario.intrinsics) for side in SIDES)
    for stamp_ns, fix in simulate_fixes(drive):
        yield Position(stamp_ns, fix.longitude, fix.latitude, fix.sigma_m)
        yield Velocity(stamp_ns, fix.velocity_m_s or 0j)
    yield from (observe(drive.vineyard, view) for view in drive.views())


def map_drive(drive: Drive, with_row_lines: bool) -> tuple[Mapper, list[Window]]:
    mapper = Mapper()
    for item in mapper_inputs(drive, with_row_lines):
        mapper.add(item)
    return mapper, mapper.windows()


def score_placement(drive: Drive, mapper: Mapper) -> Placement:
    """Rows laid from the track count from the first alley driven, which is row 1's right."""
    views = {(view.side, view.stamp_ns): view for view in drive.views()}
    lengths_m = [0, *map(drive.vineyard.row_length_m, range(1, drive.scenario.rows + 1))]
    facing = sum(0 < view.station_m < lengths_m[view.row] for view in views.values())
    used = correct = 0
    for side in SIDES:
        fates = frame_fates(mapper, side)
        for fate in fates[np.flatnonzero(fates["reason"] == 0)]:
            view, row = views[side, fate["stamp_ns"]], mapper.rows[fate["row"]].row
            number = view.row if row.number is None else view.row + 1 - drive.alleys[0]
            is_right_row = row.name == str(number) and row.block in ("1", "simulated")
            used += 1
            correct += bool(is_right_row and fate["face"] == view.face)
    return Placement(facing, used, correct)


def fruit_area_m2(windows: list[Window]) -> float:
    return sum((window.fruit_area_m2_per_m or 0) * window.length_m for window in windows)
