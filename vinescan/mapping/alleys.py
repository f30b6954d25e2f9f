"""Which rows a pass ran between. Decided per pass, because one SBAS fix can be an alley out."""

from __future__ import annotations

import dataclasses
import math
from typing import NamedTuple

import numpy as np
import shapely

from vinescan.arrays import Flags, Floats, Points
from vinescan.mapping.lines import Line, smooth_path
from vinescan.mapping.passes import Pass, progress_m
from vinescan.mapping.rows import Row
from vinescan.mapping.track import RTK_SIGMA_M
from vinescan.settings import SIDES, Kit

OUTWARD = {"left": 1, "right": -1}
PARALLEL_COSINE = math.cos(math.radians(25))
BLOCK_REACH_ROWS = 30
DRIFT_TIME_S = 120.0
MAX_DRIFT_MEMORY = 0.75
MAX_ERROR_SIGMAS = 3.0
DOUBTFUL_ODDS = 100.0
MAX_OFF_CENTRE_M = 0.35


class Layout(NamedTuple):
    """What the passes so far have established."""

    rows: tuple[Row, ...]
    are_given: bool
    drift: complex = 0j  # the correction that the last pass needed
    drift_stamp_ns: int = 0


class Alley(NamedTuple):
    faced_rows: dict[str, list[int]]  # for each camera, indices into the layout's rows
    width_m: float
    line_error_m: float = 0.0  # how far left of the truth the row lines seem to be drawn
    doubt: str = ""


class Neighbour(NamedTuple):
    row: int  # an index into the layout's rows
    left_m: float  # of the pass
    is_abreast: Flags  # for each point of the path
    direction: int  # +1 if the row's stations grow the way the vehicle faces


class Path(NamedTuple):
    """The smoothed centre line of a pass, the way the vehicle faces."""

    points: Points
    normals: Points  # to the left
    is_exact: Floats


def choose_alley(
    layout: Layout, one_pass: Pass, sees_fruit: dict[str, bool], kit: Kit
) -> tuple[Layout, Alley | None]:
    if one_pass.is_headland and not layout.are_given:
        return layout, None
    path = centre_path(one_pass, kit)
    neighbours = _parallel_rows(layout.rows, path)
    alley = Alley({side: [] for side in SIDES}, kit.row_spacing_m or math.nan)
    shift_m = 0.0
    if neighbours:
        layout, alley, shift_m = _fit_between(layout, one_pass, path, neighbours, sees_fruit)
    if not layout.are_given:
        layout = _lay_rows(layout, alley, path, neighbours, shift_m)
    return layout, alley if any(alley.faced_rows.values()) else None


def centre_path(one_pass: Pass, kit: Kit) -> Path:
    track, sign = one_pass.track, one_pass.forward_sign()
    centre = track.antenna - 1j * sign * np.exp(1j * track.axis_rad) * kit.antenna.left_m
    along_m = sign * progress_m(track)
    points, nodes_m = smooth_path(centre[track.is_moving], along_m[track.is_moving])
    rtk_m = np.append(np.sort(along_m[track.sigma_m <= RTK_SIGMA_M]), np.inf)
    is_exact = rtk_m[np.searchsorted(rtk_m, nodes_m - 3)] <= nodes_m + 3
    tangents = np.gradient(points)
    return Path(points, 1j * tangents / np.abs(tangents), is_exact.astype(float))


def _parallel_rows(rows: tuple[Row, ...], path: Path) -> list[Neighbour]:
    shape = Line(path.points).rough_shape
    distances_m = shapely.distance(shape, np.array([row.line.rough_shape for row in rows], object))
    neighbours: list[Neighbour] = []
    for index in np.argsort(distances_m, kind="stable").tolist():
        row = rows[index]
        if distances_m[index] > (2 if neighbours else BLOCK_REACH_ROWS) * row.spacing_m:
            break
        seen = row.line.project(path.points)
        alignment = (seen.tangent * (-1j * path.normals).conj()).real
        is_abreast = row.line.contains(seen.station_m)
        if is_abreast.any() and np.median(np.abs(alignment[is_abreast])) > PARALLEL_COSINE:
            direction = 1 if alignment[is_abreast].sum() > 0 else -1
            left_m = -direction * float(np.median(seen.left_m[is_abreast]))
            neighbours.append(Neighbour(index, left_m, is_abreast, direction))
    return neighbours


def _fit_between(
    layout: Layout,
    one_pass: Pass,
    path: Path,
    neighbours: list[Neighbour],
    sees_fruit: dict[str, bool],
) -> tuple[Layout, Alley, float]:
    """Also returns how far left the pass must move to lie in the middle of its alley."""
    track, normal = one_pass.track, path.normals[len(path.normals) // 2]
    sigma_m = float(np.median(track.sigma_m))
    stamp_ns = int(track.stamp_ns[0] + track.stamp_ns[-1]) // 2
    # SBAS error drifts over minutes, so the last pass's correction partly still holds.
    memory = min(
        math.exp((layout.drift_stamp_ns - stamp_ns) / 1e9 / DRIFT_TIME_S), MAX_DRIFT_MEMORY
    )
    expected_m = memory * (layout.drift * normal.conjugate()).real if sigma_m > RTK_SIGMA_M else 0.0
    # A row that only touches the pass, in the next block perhaps, must not set its alley.
    most_abreast = max(neighbour.is_abreast.sum() for neighbour in neighbours)
    nearest = min(
        (neighbour for neighbour in neighbours if neighbour.is_abreast.sum() >= most_abreast / 4),
        key=lambda neighbour: abs(neighbour.left_m - expected_m),
    )
    width_m = layout.rows[nearest.row].spacing_m
    surprise_m = (nearest.left_m - expected_m) % width_m - width_m / 2
    shift_m = expected_m + surprise_m

    faced = _faced(neighbours, shift_m, width_m)
    next_shift_m = shift_m - math.copysign(width_m, shift_m)
    if layout.are_given and abs(next_shift_m) < MAX_ERROR_SIGMAS * sigma_m:
        # At the edge of a block, which camera sees fruit tells the alleys apart better than SBAS.
        next_faced = _faced(neighbours, next_shift_m, width_m)
        now, then = (
            sum(bool(rows[s]) == sees_fruit[s] for s in SIDES) for rows in (faced, next_faced)
        )
        if then > now:
            faced, shift_m = next_faced, next_shift_m
    line_error_m = 0.0
    if faced["left"] and faced["right"]:
        left_m, right_m = faced["left"][0].left_m, faced["right"][0].left_m
        shift_m = (left_m + right_m) / 2
        width_m = left_m - right_m if layout.are_given else width_m
        line_error_m = shift_m if abs(shift_m) > MAX_OFF_CENTRE_M else 0.0

    doubt = ""
    if sigma_m > RTK_SIGMA_M:
        log_odds = width_m * (width_m - 2 * abs(surprise_m)) / (2 * sigma_m**2 * (1 - memory**2))
        if log_odds < math.log(DOUBTFUL_ODDS) or abs(shift_m) > width_m / 3:
            doubt = f"GNSS put it {abs(shift_m):.1f} m from mid-alley, so it may be one alley out"
    elif abs(shift_m) > MAX_OFF_CENTRE_M:
        doubt = f"RTK put it {abs(shift_m):.1f} m from mid-alley; check the rows and their spacing"
    indices = {side: [neighbour.row for neighbour in faced[side]] for side in SIDES}
    layout = layout._replace(drift=complex(shift_m * normal), drift_stamp_ns=stamp_ns)
    return layout, Alley(indices, width_m, line_error_m, doubt), shift_m


def _faced(
    neighbours: list[Neighbour], shift_m: float, width_m: float
) -> dict[str, list[Neighbour]]:
    """The rows within reach of each camera once the pass is shifted, likeliest first."""
    faced = {}
    for side, outward in OUTWARD.items():
        misses = [(abs(outward * (n.left_m - shift_m) - width_m / 2), n) for n in neighbours]
        misses.sort(key=lambda miss: miss[0])
        faced[side] = [neighbour for miss_m, neighbour in misses if miss_m < width_m / 2]
    return faced


def _lay_rows(
    layout: Layout, alley: Alley, path: Path, neighbours: list[Neighbour], shift_m: float
) -> Layout:
    """Add to the layout and the alley a row for each camera that faces none; lengthen the rest."""
    rows, by_index = list(layout.rows), {neighbour.row: neighbour for neighbour in neighbours}
    block, direction, middle_number = str(len({row.block for row in rows}) + 1), 1, 1.5
    if neighbours:
        known, direction = rows[neighbours[0].row], neighbours[0].direction
        assert known.number is not None
        block = known.block
        middle_number = known.number + direction * (neighbours[0].left_m - shift_m) / alley.width_m
    for side, outward in OUTWARD.items():
        points = path.points + outward * alley.width_m / 2 * path.normals
        faced = alley.faced_rows[side]
        if faced:
            is_new = ~np.any([by_index[index].is_abreast for index in faced], axis=0)
            for index in faced:
                rows[index] = _lengthened(rows[index], by_index[index], points, path, is_new)
        else:
            number = round(middle_number - direction * outward / 2)
            pieces = sum(row.block == block and row.number == number for row in rows)
            name = f"{number}.{pieces + 1}" if pieces else str(number)
            line, is_exact = Line(points[::direction]), path.is_exact[::direction]
            faced.append(len(rows))
            rows.append(Row(block, name, line, alley.width_m, is_exact, number))
    return layout._replace(rows=tuple(rows))


def _lengthened(row: Row, neighbour: Neighbour, points: Points, path: Path, is_new: Flags) -> Row:
    """Carry a row on where the pass ran past its ends, and clear those points in `is_new`."""
    order = np.arange(len(points))[:: neighbour.direction]
    first, last = np.flatnonzero(neighbour.is_abreast[order])[[0, -1]]
    extensions = []
    for beyond, end_point in ((order[:first][::-1], 0), (order[last + 1 :], -1)):
        beyond = beyond[np.logical_and.accumulate(is_new[beyond])]
        is_new[beyond] = False
        # Moved sideways to meet the row, since the two passes had different GNSS errors.
        normal = path.normals[beyond[:1]]
        sidestep = ((row.line.points[end_point] - points[beyond[:1]]) * normal.conj()).real * normal
        extensions.append((points[beyond[1:]] + sidestep, path.is_exact[beyond[1:]]))
    (head, head_is_exact), (tail, tail_is_exact) = extensions
    if not len(head) and not len(tail):
        return row
    head_m = np.abs(np.diff(np.append(row.line.points[0], head))).sum()
    line = Line(np.concatenate([head[::-1], row.line.points, tail]), row.line.start_m - head_m)
    is_exact = np.concatenate([head_is_exact[::-1], row.is_exact, tail_is_exact])
    return dataclasses.replace(row, line=line, is_exact=is_exact)
