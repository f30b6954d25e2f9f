"""Estimators fitted on training ground, and what they predict at every yield point."""

from __future__ import annotations

from typing import Iterator, Mapping, NamedTuple

import numpy as np

from vinescan.arrays import Floats, Integers, Points
from vinescan.calibration.fit import fit_to_stretches
from vinescan.calibration.stretches import ByRow, Weighed, blocks_of, means, t_ha_per_kg_m
from vinescan.evaluation.metrics import BIN_SIDES_M, binned, square_bins
from vinescan.mapping.weight.estimators import kg_per_m
from vinescan.settings.calibration import Group
from vinescan.survey.stored import Survey

MEAN, POINTS = "mean", "points"


class Comparison(NamedTuple):
    """At each of some points, in t/ha."""

    blocks: Floats
    places: Points  # along and across the block
    measured: Floats
    predicted: Mapping[str, Floats]

    def where(self, kept: Floats) -> Comparison:
        predicted = {name: values[kept] for name, values in self.predicted.items()}
        return Comparison(self.blocks[kept], self.places[kept], self.measured[kept], predicted)

    def bins(self, side_m: float) -> Integers:
        return square_bins(self.places, self.blocks, side_m)

    def levels(self) -> Iterator[tuple[str, Floats, Mapping[str, Floats]]]:
        """Measured and predicted, at points and then in each size of bin."""
        yield POINTS, self.measured, self.predicted
        for side_m in BIN_SIDES_M:
            bins = self.bins(side_m)
            predicted = {name: binned(values, bins) for name, values in self.predicted.items()}
            yield f"{side_m} m", binned(self.measured, bins), predicted


def predict(
    survey: Survey, indices: Mapping[str, ByRow], training: Weighed, points: Weighed
) -> dict[str, Floats]:
    """Each block has its own fit. `mean` predicts the mean of the block's training points."""
    blocks, trained_blocks = (blocks_of(survey, each.stretches) for each in (points, training))
    predicted = {name: np.zeros(len(blocks)) for name in (*indices, MEAN)}
    for block in set(blocks):
        own, unfitted = (
            blocks == block,
            Group(name=block, blocks=[block], weight_at="harvest", factor=1),
        )
        predicted[MEAN][own] = training.stretches["kg_per_m"][trained_blocks == block].mean()
        sharp = points.where(own)._replace(blur_m=0)
        for name, index in indices.items():
            group = fit_to_stretches(survey, unfitted, name, index, training)
            rows = set(sharp.stretches["row"].tolist())
            cells = {at: kg_per_m(group, index[at], survey.profiles[at]) for at in rows}
            predicted[name][own] = means(survey, cells, sharp)
    to_t_ha = t_ha_per_kg_m(survey, points.stretches["row"])
    return {name: values * to_t_ha for name, values in predicted.items()}
