"""Each back end on the same frames: how quick it is, and whether it agrees with the CPU."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Iterator, NamedTuple, Sequence

import numpy as np

from vinescan.engines import GPU_BACKENDS, Backend, choose_backend, cpu_backends
from vinescan.errors import VinescanError
from vinescan.perception.boxes import areas, overlaps
from vinescan.perception.models import BERRY, SCOUT
from vinescan.perception.observation import Observation
from vinescan.perception.perceiver import Frame, Perceiver

MIN_INT8_FRAMES, MIN_INT8_CLUSTERS, MIN_INT8_CLOSURES = 20, 100, 20
SURE_SCORE = 0.4  # nearer the threshold, any rounding decides whether a cluster is found
LIMITS = {
    "fruit area, %": 2.0,
    "sure clusters lost or gained, %": 3.0,
    "verdicts changed, %": 5.0,
    "canopy, points": 1.0,
    "closure, points": 0.5,
}


class Trial(NamedTuple):
    backend: Backend
    latency_ms: list[float]  # of one frame at a time, from JPEG: the median and the 99th percentile
    frames_per_s: float  # on all cores
    differences: dict[str, float]  # from the first back end; empty for that one

    @property
    def faults(self) -> list[str]:
        return [name for name, value in self.differences.items() if not value <= LIMITS[name]]


def try_backends(
    frames: Sequence[Frame], are_own: bool, models: Sequence[Path | str] = ()
) -> Iterator[Trial | str]:
    """Trials, and notes on what was not tried. INT8 is switched on or off by its trial."""
    reference, *others = cpu_backends()
    trial, expected = _trial(Perceiver(reference, models), frames)
    yield trial
    try:
        choose_backend(Backend.TENSORRT)
        others += GPU_BACKENDS[1:]
    except VinescanError as error:
        yield f"No GPU engine was built. {error}"
    clusters = sum(len(seen.clusters) for seen in expected)
    for backend in others:
        perceiver, is_int8 = Perceiver(backend, models), backend is Backend.TENSORRT_INT8
        if is_int8 and not (
            are_own and len(frames) >= MIN_INT8_FRAMES and clusters >= MIN_INT8_CLUSTERS
        ):
            yield (
                f"INT8 was not tried. It needs --frames with {MIN_INT8_FRAMES} of your own frames, "
                f"which show {MIN_INT8_CLUSTERS} clusters in all."
            )
            continue
        trial, found = _trial(perceiver, frames)
        trial = trial._replace(differences=differences(found, expected))
        if is_int8:
            from vinescan.engines.tensorrt_engine import approve_int8

            files, has_passed = perceiver.models.files, not trial.faults
            approve_int8(files[SCOUT], has_passed)
            approve_int8(files[BERRY], has_passed and _closures(found) >= MIN_INT8_CLOSURES)
        yield trial


def differences(found: Sequence[Observation], expected: Sequence[Observation]) -> dict[str, float]:
    area_px2, true_area_px2 = (
        sum(areas(seen.clusters["box_px"]).sum() for seen in each) for each in (found, expected)
    )
    unmatched, closure_changes = [], []
    for one, other in zip(found, expected):
        is_pair = overlaps(one.clusters["box_px"], other.clusters["box_px"]) > 0.5
        for seen, axis in ((one, 1), (other, 0)):
            unmatched += (is_pair.sum(axis) == 0)[seen.clusters["score"] >= SURE_SCORE].tolist()
        changes = one.clusters["closure_pct"][:, None] - other.clusters["closure_pct"]
        closure_changes += changes[is_pair & np.isfinite(changes)].tolist()
    pairs = list(zip(found, expected))
    values = (
        100 * abs(area_px2 - true_area_px2) / max(true_area_px2, 1),
        100 * np.mean(unmatched or [0]),
        100 * np.mean([bool(a.unusable_reason) != bool(b.unusable_reason) for a, b in pairs]),
        abs(np.mean([a.canopy_profile_pct.mean() - b.canopy_profile_pct.mean() for a, b in pairs])),
        abs(np.mean(closure_changes or [0])),
    )
    return dict(zip(LIMITS, map(float, values)))


def _closures(observations: Sequence[Observation]) -> int:
    return sum(int(np.isfinite(seen.clusters["closure_pct"]).sum()) for seen in observations)


def _trial(perceiver: Perceiver, frames: Sequence[Frame]) -> tuple[Trial, list[Observation]]:
    perceiver.warm_up()
    perceiver.observe(frames[0])  # which may be of another size than the kit's
    times_ms = []
    for frame in frames:
        start_s = time.perf_counter()
        perceiver.observe(frame)
        times_ms.append(1000 * (time.perf_counter() - start_s))
    start_s = time.perf_counter()
    observations = list(perceiver.observe_all(frames))
    frames_per_s = len(frames) / (time.perf_counter() - start_s)
    latency_ms = np.percentile(times_ms, [50, 99]).tolist()
    return Trial(perceiver.backend, latency_ms, frames_per_s, {}), observations
