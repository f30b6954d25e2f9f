"""Weighed stretches of a survey's rows, whatever weighed them."""

from __future__ import annotations

from typing import Mapping, NamedTuple, Sequence

import numpy as np
import shapely

from vinescan.arrays import Flags, Floats, Integers, Points, Records
from vinescan.mapping.profile import NORMAL_QUINTILES
from vinescan.survey.stored import Survey

STRETCH = np.dtype([("row", "i4"), ("start_m", "f8"), ("end_m", "f8"), ("kg_per_m", "f8")])
MIN_SEEN_SHARE = 0.5
ByRow = Mapping[int, Floats]  # a value for each cell of each row's profile


class Weighed(NamedTuple):
    stretches: Records
    blur_m: float  # how far along the row the fruit may really have grown
    source: str

    def where(self, kept: Flags) -> Weighed:
        return self._replace(stretches=self.stretches[kept])

    @property
    def lengths_m(self) -> Floats:
        return np.asarray(self.stretches["end_m"] - self.stretches["start_m"])


def locate(survey: Survey, points: Points, among: Sequence[int]) -> tuple[Integers, Floats]:
    """Each point's row, or -1 if none is within a row spacing, and its station there."""
    lines = shapely.STRtree([survey.rows[at].line.rough_shape for at in among])
    reach_m = max(survey.rows[at].spacing_m for at in among)
    near, nearest = lines.query_nearest(shapely.points(points.real, points.imag), reach_m)
    rows, station_m = np.full(len(points), -1), np.zeros(len(points))
    rows[near] = np.take(among, nearest)
    for at, own in _by_row(rows).items():
        if at >= 0:
            station_m[own] = survey.rows[at].line.project(points[own]).station_m
    return rows, station_m


def means(survey: Survey, cells: ByRow, weighed: Weighed) -> Floats:
    values, stretches = np.zeros(len(weighed.stretches)), weighed.stretches
    for at, own in _by_row(stretches["row"]).items():
        span_m = stretches["start_m"][own], stretches["end_m"][own]
        values[own] = survey.profiles[at].mean(cells[at], *span_m, weighed.blur_m)
    return values


def spreads(survey: Survey, cells: ByRow, weighed: Weighed) -> Floats:
    """How much each stretch's mean varies with where its fruit may really have grown."""
    values = []
    for shift_m in weighed.blur_m * NORMAL_QUINTILES:
        moved = weighed.stretches.copy()
        moved["start_m"] += shift_m
        moved["end_m"] += shift_m
        values.append(means(survey, cells, Weighed(moved, 0, "")))
    return np.asarray(np.std(values, axis=0))


def sides_seen(survey: Survey, stretches: Records) -> Integers:
    """0 where under half of a stretch was in a frame."""
    sides = np.zeros(len(stretches), int)
    for at, own in _by_row(stretches["row"]).items():
        if at in survey.profiles:
            start_m, end_m = stretches["start_m"][own], stretches["end_m"][own]
            seen_m, count = survey.profiles[at].seen(start_m, end_m)
            sides[own] = count * (seen_m >= MIN_SEEN_SHARE * (end_m - start_m))
    return sides


def middles(survey: Survey, stretches: Records) -> Points:
    points, station_m = np.zeros(len(stretches), complex), stretches["start_m"] + stretches["end_m"]
    for at, own in _by_row(stretches["row"]).items():
        points[own] = survey.rows[at].line.at(station_m[own] / 2)
    return points


def blocks_of(survey: Survey, stretches: Records) -> Floats:
    return np.array([row.block for row in survey.rows], object).take(stretches["row"])


def t_ha_per_kg_m(survey: Survey, rows: Integers) -> Floats:
    return np.asarray(10 / np.take([row.spacing_m for row in survey.rows], rows))


def merged(weighed: Weighed, length_m: float) -> Weighed:
    """Short stretches joined, by where their middles lie, into ones of about this length."""
    stretches, weights_m = weighed.stretches, weighed.lengths_m
    piece = (stretches["start_m"] + stretches["end_m"]) / 2 // length_m
    keys, member = np.unique(stretches["row"] + 1j * piece, return_inverse=True)
    joined = np.array([(key.real, np.inf, -np.inf, 0) for key in keys], STRETCH)
    np.minimum.at(joined["start_m"], member, stretches["start_m"])
    np.maximum.at(joined["end_m"], member, stretches["end_m"])
    total_kg = np.bincount(member, stretches["kg_per_m"] * weights_m)
    joined["kg_per_m"] = total_kg / np.bincount(member, weights_m)
    return weighed._replace(stretches=joined)


def _by_row(rows: Integers) -> dict[int, Integers]:
    order = np.argsort(rows, kind="stable")
    names, firsts = np.unique(rows[order], return_index=True)
    return dict(zip(names.tolist(), np.split(order, firsts[1:])))
