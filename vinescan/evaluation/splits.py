"""Training, validation and test ground: strips of each block, with a gap before the test strip."""

from __future__ import annotations

import numpy as np
import shapely

from vinescan.arrays import Flags, Floats, Points
from vinescan.calibration.stretches import Weighed, blocks_of, middles
from vinescan.survey.stored import Survey

TRAIN, VALIDATION, UNASSIGNED, TEST = "train", "validation", "unassigned", "test"
VALIDATION_SHARE, TEST_SHARE = 0.15, 0.3
GAP_M = 5.0  # as far as a transformer looks along the row


def block_coordinates(survey: Survey, weighed: Weighed) -> Points:
    """Along and across each block's rows, from the corner of its points."""
    points, blocks = middles(survey, weighed.stretches), blocks_of(survey, weighed.stretches)
    for block in set(blocks):
        line = next(row.line for row in survey.rows if row.block == block)
        own = points[blocks == block] * np.exp(-1j * np.angle(line.points[-1] - line.points[0]))
        points[blocks == block] = own - complex(own.real.min(), own.imag.min())
    return points


def split(survey: Survey, weighed: Weighed) -> Floats:
    """Each point's part. Strips cross the block's longer side."""
    places, blocks = block_coordinates(survey, weighed), blocks_of(survey, weighed.stretches)
    parts = np.empty(len(places), object)
    for block in set(blocks):
        own = places[blocks == block]
        along_m = max(own.real, own.imag, key=np.max)
        test_m = (1 - TEST_SHARE) * along_m.max()
        starts_m = [(1 - VALIDATION_SHARE) * (test_m - GAP_M), test_m - GAP_M, test_m]
        names = np.array([TRAIN, VALIDATION, UNASSIGNED, TEST], object)
        parts[blocks == block] = names[np.searchsorted(np.sort(starts_m), along_m, "right")]
    return parts


def ground_of(survey: Survey, weighed: Weighed) -> list[shapely.Geometry]:
    """The outline of each block's points, in longitude and latitude."""
    places_deg = survey.plane.to_degrees(middles(survey, weighed.stretches))
    blocks = blocks_of(survey, weighed.stretches)
    return [shapely.multipoints(places_deg[blocks == b]).convex_hull for b in sorted(set(blocks))]


def is_near(survey: Survey, weighed: Weighed, ground_wkt: str) -> Flags:
    points, is_close = middles(survey, weighed.stretches), np.zeros(len(weighed.stretches), bool)
    for part in shapely.get_parts(shapely.from_wkt(ground_wkt)):
        outline = shapely.transform(part, survey.plane.to_east_north)
        if np.isfinite(outline.bounds).all():  # the far side of the Earth has no place on the plane
            is_close |= (
                shapely.distance(outline, shapely.points(points.real, points.imag)) < GAP_M - 0.1
            )
    return is_close
