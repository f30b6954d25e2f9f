"""Rows for the blocks that have only an outline, fitted to the alleys that were driven."""

from __future__ import annotations

from typing import Any, Iterator, NamedTuple

import numpy as np
import shapely

from vinescan.arrays import Floats, Points
from vinescan.blocks.numbering import counts_leftwards, row_names
from vinescan.geodesy import LocalPlane
from vinescan.mapping.alleys import OUTWARD, PARALLEL_COSINE, centre_path
from vinescan.mapping.frames import mostly_fruit
from vinescan.mapping.lines import Line
from vinescan.mapping.mapper import Mapper
from vinescan.settings import Block, RowLine, Settings

MIN_ALLEY_M, MIN_ROW_M = 4, 2.0
MAX_STRAIGHT_BOW_M = 1.0
MAX_SPACING_ERROR, SPACING_PENALTY = 0.05, 0.3
EDGE_SHARE = 0.25  # of the spacing: an unseen row is not assumed nearer than this to the outline
END_NODES = 8


class _Alley(NamedTuple):
    points: Points  # a metre apart, the way the vehicle faced
    sees_fruit: dict[str, bool]


def with_fitted_rows(mapper: Mapper) -> Settings | None:
    """As of the last call of `mapper.windows()`. None if no block needed rows."""
    assert mapper.settings
    assert mapper.plane
    settings, rows = mapper.settings, []
    drawn = {row.block for row in settings.rows}
    for block in (b for b in settings.blocks if b.outline and b.name not in drawn):
        outline, spacing_m = mapper.outlines[block.name], settings.spacing_m(block)
        if alleys := list(_alleys(mapper, outline.buffer(spacing_m))):
            rows += _rows(block, outline, alleys, spacing_m, mapper.plane)
    return settings.model_copy(update={"rows": [*settings.rows, *rows]}) if rows else None


def _alleys(mapper: Mapper, area: Any) -> Iterator[_Alley]:
    assert mapper.settings
    for one_pass in (mapped.source for mapped in mapper.passes if not mapped.source.is_headland):
        track = one_pass.track
        stamps_ns = track.stamp_ns[
            shapely.contains_xy(area, track.antenna.real, track.antenna.imag)
        ]
        if len(stamps_ns):
            points = centre_path(one_pass, mapper.settings.kit).points
            points = points[shapely.contains_xy(area, points.real, points.imag)]
            frames = {s: mapper.frames[s].between(*stamps_ns[[0, -1]].tolist()) for s in OUTWARD}
            if len(points) > MIN_ALLEY_M:
                yield _Alley(points, {s: mostly_fruit(f) for s, f in frames.items() if len(f)})


def _rows(
    block: Block, outline: Any, alleys: list[_Alley], spacing_m: float, plane: LocalPlane
) -> list[RowLine]:
    """Windows and, unless the block says otherwise, rows count from the outline's first corner."""
    corners = shapely.get_coordinates(outline.segmentize(5)) @ [1, 1j]
    guide = _guide(alleys, reach_m=outline.length)
    edge = guide.project(corners)
    if edge.station_m[0] > edge.station_m.max() - np.ptp(edge.station_m) / 2:
        guide = Line(guide.points[::-1])
        edge = guide.project(corners)
    offsets_m, lengths_m, faces = [], [], []
    for alley in alleys:
        seen = guide.project(alley.points)
        alignment = (np.diff(alley.points) * seen.tangent[1:].conj()).real.mean()
        if abs(alignment) > PARALLEL_COSINE:
            offsets_m.append(float(np.median(seen.left_m)))
            lengths_m.append(len(alley.points))
            for side, has_fruit in alley.sees_fruit.items():
                faces.append((offsets_m[-1], OUTWARD[side] * np.sign(alignment), has_fruit))
    spacing_m, alley_m = _lattice(np.array(offsets_m), np.array(lengths_m), spacing_m)
    least_m, most_m, margin_m = edge.left_m.min(), edge.left_m.max(), EDGE_SHARE * spacing_m
    # Row k lies half a spacing to the left of alley k.
    bears: dict[int, bool] = {}
    for offset_m, leftward, has_fruit in faces:
        place = round((offset_m - alley_m) / spacing_m) - (leftward < 0)
        bears[int(place)] = bears.get(int(place), False) or has_fruit
    span = ((np.array([least_m, most_m]) - alley_m) / spacing_m - 0.5).round().astype(int)
    lefts_m = []
    for place in range(span[0], span[1] + 1):
        left_m = alley_m + (place + 0.5) * spacing_m
        depth_m = min(left_m - least_m, most_m - left_m)
        # Where any row bears fruit, bare ground just inside the outline is its margin.
        is_margin = depth_m < 2 * spacing_m and bears.get(place) is False and any(bears.values())
        if bears.get(place) or (depth_m >= margin_m and not is_margin):
            lefts_m.append(left_m)
    along = complex(guide.project(np.array([corners.mean()])).tangent[0])
    if not counts_leftwards(block, along, edge.left_m[0] < (least_m + most_m) / 2):
        lefts_m.reverse()
    pieces = [
        (round(abs(left_m - lefts_m[0]) / spacing_m), points)
        for left_m in lefts_m
        for points in _cut(
            guide, left_m, np.clip(left_m, least_m + margin_m, most_m - margin_m), outline
        )
    ]
    return [
        RowLine(
            block=block.name,
            row=name,
            longitude_latitude=plane.to_degrees(points).round(9).tolist(),
            row_spacing_m=float(np.clip(spacing_m, 0.8, 8)),
            is_fitted=True,
        )
        for name, (_, points) in zip(row_names(block, [place for place, _ in pieces]), pieces)
    ]


def _guide(alleys: list[_Alley], reach_m: float) -> Line:
    """A line that all the rows run beside, and that goes on well past the block at both ends."""
    points = max(alleys, key=lambda a: len(a.points) * (0.1 + sum(a.sees_fruit.values()))).points
    chord = (points[-1] - points[0]) / abs(points[-1] - points[0])
    if np.ptp((points * chord.conj()).imag) < MAX_STRAIGHT_BOW_M:
        # Squaring makes both directions of driving the same.
        spreads = np.array([np.square(a.points - a.points.mean()).sum() for a in alleys])
        is_parallel = np.cos(np.angle(spreads / chord**2) / 2) > PARALLEL_COSINE
        along = np.exp(0.5j * np.angle(spreads[is_parallel].sum()))
        return Line(points.mean() + reach_m * along * np.array([-1, 1]))
    ends = [part[0] - part[:END_NODES][-1] for part in (points, points[::-1])]
    before, after = (point + reach_m * end / abs(end) for point, end in zip(points[[0, -1]], ends))
    return Line(np.concatenate([[before], points[::3], [after]]))


def _lattice(offsets_m: Floats, weights: Floats, stated_m: float) -> tuple[float, float]:
    """The spacing near the stated one that the alleys keep best, and where one of them lies."""
    errors = np.linspace(-1, 1, 2001)
    spacings_m = stated_m * (1 + MAX_SPACING_ERROR * errors)
    phases = np.exp(2j * np.pi * offsets_m / spacings_m[:, None]) @ weights / weights.sum()
    best = (np.abs(phases) - SPACING_PENALTY * errors**2).argmax()
    return float(spacings_m[best]), float(np.angle(phases[best]) / (2 * np.pi) * spacings_m[best])


def _cut(guide: Line, left_m: float, inner_m: float, outline: Any) -> Iterator[Points]:
    """The pieces of a row. One on the very edge takes its ends from a line a little further in."""
    steps = np.diff(guide.points)
    tangents = np.append(steps[:1], steps / np.abs(steps)) + np.append(
        steps / np.abs(steps), steps[-1:]
    )
    normals = 1j * tangents / np.abs(tangents)
    inner, row = (Line(guide.points + offset_m * normals) for offset_m in (inner_m, left_m))
    parts = shapely.get_parts(shapely.line_merge(inner.rough_shape.intersection(outline)))
    spans_m = [
        np.sort(row.project(shapely.get_coordinates(p)[[0, -1]] @ [1, 1j]).station_m) for p in parts
    ]
    for start_m, end_m in sorted(span.tolist() for span in spans_m if np.ptp(span) >= MIN_ROW_M):
        yield row.between(start_m, end_m, clearance_m=0.1)
