"""Surveys and their measured yield, as the yield networks learn from them."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from vinescan.arrays import Integers, Pixels
from vinescan.calibration.yield_points import read_two_sided_points
from vinescan.errors import VinescanError
from vinescan.evaluation import splits
from vinescan.mapping.weight.networks import Design
from vinescan.mapping.weight.tokens import RowFrames
from vinescan.survey.stored import ROWS_FILE, Survey
from vinescan.training.recipe import Recipe, Source

MIN_POINTS = 20
BLURRED_SHARE = 0.25


class YieldPoint(NamedTuple):
    survey: Survey
    row: RowFrames
    station_m: float
    kg_per_m: float

    def slots(self, design: Design, rng: np.random.Generator) -> Integers:
        """Shifted at random by up to half a slot, so that every frame gets its turn."""
        shift_m = rng.uniform(-1, 1) * design.reach_m / design.frames_per_face
        around_m = np.array([self.station_m + shift_m, self.station_m])
        shifted, plain = self.row.around(around_m, design.reach_m, design.frames_per_face)
        return np.asarray(shifted if shifted.max() >= 0 else plain)

    def thumbnails(self, slots: Integers, side_px: int, rng: np.random.Generator) -> Pixels:
        def augmented(side: str, stamp_ns: int) -> Pixels:
            rgb = self.survey.store.thumbnail(side, stamp_ns, side_px)
            rgb = cv2.medianBlur(rgb, 3) if rng.random() < BLURRED_SHARE else rgb
            return rgb[:, :: rng.choice([-1, 1])]

        return self.row.gather(slots, augmented)


class WeighedSurvey:
    """Only points that were seen from both sides, and none on the ground kept for testing."""

    def __init__(self, source: Source, data: Path) -> None:
        if not source.truth:
            raise VinescanError(f"Give the measured yield of {source.path} as --truth.")
        self.source, self.survey = source, Survey.read(data / source.path)
        self.bag = data / source.bag if source.bag else None
        weighed = read_two_sided_points(self.survey, data / source.truth)
        parts = splits.split(self.survey, weighed)
        self.training, self.validation = (
            weighed.where(parts == part) for part in (splits.TRAIN, splits.VALIDATION)
        )
        if len(self.training.stretches) < MIN_POINTS:
            raise VinescanError(
                f"{source.truth} has {len(self.training.stretches)} points to train on that were "
                f"seen from both sides, and {MIN_POINTS} are the least."
            )
        used = weighed.where(np.isin(parts, [splits.TRAIN, splits.VALIDATION]))
        self.ground = splits.ground_of(self.survey, used)
        rows = {at: RowFrames(profile) for at, profile in self.survey.profiles.items()}
        self.points = [
            YieldPoint(self.survey, rows[at], (start_m + end_m) / 2, kg_per_m)
            for at, start_m, end_m, kg_per_m in self.training.stretches.tolist()
        ]


class WeighedSurveys:
    def __init__(self, recipe: Recipe, data: Path) -> None:
        self.each = [WeighedSurvey(source, data) for source in recipe.sources]
        scouts = {scout for each in self.each for scout in each.survey.scouts}
        if len(scouts) > 1:
            raise VinescanError("The surveys were made with several scouts. Replay them with one.")
        (self.scout,) = scouts
        self.summary = f"{sum(len(each.points) for each in self.each)} yield points"
        ground = [outline for each in self.each for outline in each.ground]
        self.ground_wkt = shapely.to_wkt(shapely.GeometryCollection(ground), 8)
        digest = hashlib.sha256()
        for each in self.each:
            size = (each.survey.folder / ROWS_FILE).stat().st_size
            digest.update(f"{self.scout}{size}".encode() + each.training.stretches.tobytes())
        self.fingerprint = digest.hexdigest()

    @property
    def point_length_m(self) -> float:
        return float(np.median(np.concatenate([each.training.lengths_m for each in self.each])))
