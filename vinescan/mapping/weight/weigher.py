"""A calibration at work: which of its groups holds for a row, and what the row then weighs."""

from __future__ import annotations

import datetime
import math
from typing import NamedTuple

import numpy as np
import shapely

from vinescan.arrays import Floats
from vinescan.engines import Backend
from vinescan.errors import VinescanError
from vinescan.geodesy import LocalPlane
from vinescan.mapping.profile import Profile
from vinescan.mapping.rows import Row
from vinescan.mapping.weight.estimators import CORRECTED, kg_per_m, open_estimator
from vinescan.mapping.weight.frame_store import FrameStore
from vinescan.mapping.weight.networks import NetworkEstimator
from vinescan.mapping.weight.ranges import error_base, window_margin
from vinescan.settings.calibration import Calibration, Group

SAME_STAGE_DAYS = 7
TRANSFER_PCT = 20.0  # assumed, for another block and again for another growth stage
NAMESAKE_M = 200.0  # further off, a block of the same name is in another vineyard
INSIDE_M = 1.5


class Yield(NamedTuple):
    yield_t_ha: float | None = None
    yield_low_t_ha: float | None = None
    yield_high_t_ha: float | None = None
    weight_at: str = ""


class Weigher:
    def __init__(
        self, calibration: Calibration | None, store: FrameStore, backend: Backend = Backend.AUTO
    ) -> None:
        self._calibration = calibration
        self.date: datetime.date | None = None  # of the survey
        name = calibration.estimator if calibration else CORRECTED
        self._estimator = open_estimator(name, store, backend)
        self.needs_features, self.thumbnail_px = False, 0
        if calibration and isinstance(self._estimator, NetworkEstimator):
            design = self._estimator.design
            self.needs_features, self.thumbnail_px = design.reads_features, design.image_px
            if calibration.estimator_identity not in (None, self._estimator.identity):
                raise VinescanError(f"{name} has changed since the calibration. Calibrate again.")

    def weigh(self, profile: Profile, edges_m: Floats, plane: LocalPlane) -> list[Yield]:
        """For each window."""
        group = self.group_of(profile.row, edges_m[[0, -1]].mean(), plane)
        if not isinstance(group, Group):
            return [Yield()] * (len(edges_m) - 1)
        windows = edges_m[:-1], edges_m[1:]
        kg = profile.mean(kg_per_m(group, self._estimator.index(profile), profile), *windows)
        margin = window_margin(group.errors, np.diff(edges_m), *profile.seen(*windows))
        margin_kg = margin * error_base(kg, group.mean_kg_per_m)
        kgs = np.column_stack([kg, np.maximum(kg - margin_kg, 0), kg + margin_kg])
        return [
            Yield(t_ha, low, high, group.weight_at)
            for t_ha, low, high in (kgs * 10 / profile.row.spacing_m).tolist()
        ]

    def group_of(self, row: Row, station_m: float, plane: LocalPlane) -> Group | str:
        """The group that holds there, with its errors widened as need be; or else why none does."""
        if not (calibration := self._calibration):
            return ""
        group = self._own_group(calibration, row, station_m, plane)
        transfers = int(group is None)
        group = group or next(
            (g for g in calibration.groups if g.name == calibration.other_blocks_use), None
        )
        if group is None:
            return (
                f"The calibration was not fitted on block {row.block}, so it has no tonnes. Add "
                "--use-group NAME, or other_blocks_use to the file, to borrow a group's."
            )
        if not self._is_in_date(group):
            if not calibration.any_date:
                return self._out_of_date(group)
            transfers += 1
        block_pct = math.sqrt(group.errors.block_pct**2 + transfers * TRANSFER_PCT**2)
        errors = group.errors.model_copy(update={"block_pct": block_pct})
        return group.model_copy(update={"errors": errors})

    def check_date(self, date: datetime.date | None) -> None:
        calibration, self.date = self._calibration, date
        if calibration and not (
            calibration.any_date or any(map(self._is_in_date, calibration.groups))
        ):
            raise VinescanError(self._out_of_date(calibration.groups[0]))

    def _is_in_date(self, group: Group) -> bool:
        return not (group.date and self.date) or abs(self.date - group.date).days <= SAME_STAGE_DAYS

    def _out_of_date(self, group: Group) -> str:
        return (
            f"Group {group.name} was calibrated on {group.date}, at another growth stage than on "
            f"{self.date}. Calibrate again, or add --any-date, or any_date: true to the file."
        )

    @staticmethod
    def _own_group(
        calibration: Calibration, row: Row, station_m: float, plane: LocalPlane
    ) -> Group | None:
        """By name where both have row lines, and else by the ground."""
        (middle,) = row.line.at(np.array([station_m]))
        by_name = calibration.has_row_lines and row.number is None

        def distance_m(group: Group) -> float:
            if (by_name or not group.outlines) and row.block not in group.blocks:
                return math.inf
            outlines = [
                shapely.multipoints(plane.to_east_north(np.array(corners))).convex_hull
                for corners in group.outlines
            ]
            point = shapely.Point(middle.real, middle.imag)
            return min((float(point.distance(outline)) for outline in outlines), default=0.0)

        nearest = min(calibration.groups, key=distance_m)
        return nearest if distance_m(nearest) <= (NAMESAKE_M if by_name else INSIDE_M) else None
