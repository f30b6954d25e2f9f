"""Every yield estimator gives an index for each cell of a row, which a calibration scales."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from vinescan.arrays import Floats
from vinescan.engines import Backend
from vinescan.errors import VinescanError
from vinescan.mapping.profile import Profile
from vinescan.mapping.weight.frame_store import FrameStore
from vinescan.mapping.weight.networks import NetworkEstimator
from vinescan.settings.calibration import Cue, Group

CORRECTED = "corrected"
CUE_REACH_M = 2.5
MAX_SPREADS = 3  # a correction is not carried far beyond what it was fitted on
FRUIT_FLOOR_M2_PER_M = 0.005


class Estimator(Protocol):
    @property
    def name(self) -> str: ...

    def index(self, profile: Profile) -> Floats: ...


@dataclass(frozen=True)
class BothFaces:
    """One measure of the frames, averaged on each face and then summed."""

    name: str
    measure: str

    def index(self, profile: Profile) -> Floats:
        return 2 * profile.cells(self.measure)


BUILT_IN: dict[str, Estimator] = {
    CORRECTED: BothFaces(CORRECTED, "area_m2_per_m"),
    "box_area": BothFaces("box_area", "box_share"),
    "bunch_count": BothFaces("bunch_count", "bunches"),
}


def open_estimator(name: str, store: FrameStore, backend: Backend = Backend.AUTO) -> Estimator:
    """A built-in one's name, or what `vinescan train yield` wrote."""
    if name in BUILT_IN:
        return BUILT_IN[name]
    path = Path(name) / "yield.onnx" if Path(name).is_dir() else Path(name)
    if not path.is_file():
        raise VinescanError(
            f"The estimator {name} is neither {', '.join(BUILT_IN)} nor a model that exists."
        )
    return NetworkEstimator(path, store, backend)


def cues(profile: Profile) -> dict[Cue, Floats]:
    """Signs of hidden fruit around each cell; NaN where there is nothing to tell by."""
    around = profile.middles_m - CUE_REACH_M, profile.middles_m + CUE_REACH_M

    def mean(name: str) -> Floats:
        return profile.mean(profile.cells(name), *around)

    def ratio(part: Floats, whole: Floats) -> Floats:
        return np.asarray(part / np.where(whole > 1e-6, whole, np.nan))

    both_m = profile.seen_m.min(axis=0)
    left, right = (profile.total(face * both_m, *around) for face in profile.faces["area_m2_per_m"])
    fruit = mean("area_m2_per_m")
    return {
        "log_fruit": np.log(2 * fruit + FRUIT_FLOOR_M2_PER_M),
        "leaf_cover_pct": ratio(mean("fruit_zone_cover_pct"), mean("has_fruit_zone_cover")),
        "log_cluster_area": np.log(ratio(fruit, mean("clusters_per_m")).clip(min=1e-6)),
        "refound_share": ratio(mean("refound"), mean("sought")),
        "face_imbalance": ratio(np.abs(left - right), left + right),
    }


def in_spreads(values: Floats, usual: float, spread: float) -> Floats:
    return np.asarray(np.nan_to_num((values - usual) / spread).clip(-MAX_SPREADS, MAX_SPREADS))


def kg_per_m(group: Group, index: Floats, profile: Profile) -> Floats:
    """For each cell."""
    signs = cues(profile) if group.corrections else {}
    log_gain = sum(
        correction.effect * in_spreads(signs[name], correction.usual, correction.spread)
        for name, correction in group.corrections.items()
    )
    return np.asarray(group.factor * index * np.exp(log_gain))
