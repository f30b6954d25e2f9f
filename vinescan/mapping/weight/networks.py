"""Running a yield network from `vinescan train yield` along a row."""

from __future__ import annotations

import functools
import json
from pathlib import Path
from typing import Iterator, NamedTuple

import numpy as np

from vinescan.arrays import Floats, Integers
from vinescan.engines import Backend, read_signature
from vinescan.errors import VinescanError
from vinescan.mapping.profile import Profile
from vinescan.mapping.weight.frame_store import FrameStore
from vinescan.mapping.weight.tokens import RowFrames
from vinescan.perception.network import Network, identity_of

METADATA_KEY = "vinescan_yield"
PAIR = "pair"
ENCODER_SUFFIX = ".frames.onnx"
CACHED_FRAMES = 4096


class Design(NamedTuple):
    """What a network expects, and where it learnt. Its ONNX file carries this."""

    arch: str
    reach_m: float
    frames_per_face: int
    image_px: int = 0  # if it reads images
    reads_features: bool = False  # the scout's
    scout: str = ""
    trained_on: str = "POLYGON EMPTY"  # WKT, in longitude and latitude


class NetworkEstimator:
    def __init__(self, path: Path, store: FrameStore, backend: Backend) -> None:
        described = read_signature(path).metadata.get(METADATA_KEY)
        if not described:
            raise VinescanError(f"{path} is not from `vinescan train yield`.")
        self.path, self.identity = path, identity_of(path)
        self.design = design = Design(**json.loads(described))
        self.name, self._store, self._network = design.arch, store, Network(path, backend)
        self._encoder = None
        if design.image_px and design.arch != PAIR:
            if not (encoder := path.with_suffix(ENCODER_SUFFIX)).is_file():
                raise VinescanError(f"{path} needs {encoder.name} beside it.")
            self._encoder = Network(encoder, backend)
            self.identity += "+" + identity_of(encoder)
        self._features = functools.lru_cache(CACHED_FRAMES)(self._features_of)

    def index(self, profile: Profile) -> Floats:
        """Kilograms a metre, at points that the cells are interpolated between."""
        first_m, last_m = profile.middles_m[[0, -1]]
        step_m = max(1, self.design.reach_m / 2)
        station_m = np.linspace(first_m, last_m, round((last_m - first_m) / step_m) + 1)
        known = [(at_m, out["kg_per_m"]) for at_m, out in self.run(profile, station_m)]
        if not known:
            return np.zeros(len(profile.middles_m))
        return np.asarray(np.interp(profile.middles_m, *np.array(known).T).clip(min=0))

    def run(self, profile: Profile, station_m: Floats) -> Iterator[tuple[float, dict[str, Floats]]]:
        """The network's outputs at each point that has frames in reach."""
        row, design = RowFrames(profile), self.design
        slots = row.around(station_m, design.reach_m, design.frames_per_face)
        for at_m, chosen in zip(station_m.tolist(), slots):
            if chosen.max() < 0:
                continue
            if design.arch == PAIR:
                yield at_m, self._mean_of_pairs(row, chosen)
                continue
            tokens = row.tokens(at_m, design.reach_m, chosen)
            if design.image_px or design.reads_features:
                tokens = np.hstack([tokens, row.gather(chosen, self._features)])
            yield at_m, self._network.run(tokens)

    def _mean_of_pairs(self, row: RowFrames, chosen: Integers) -> dict[str, Floats]:
        lefts, rights = (row.gather(np.unique(own[own >= 0]), self._thumbnail) for own in chosen)
        runs = [self._network.run(np.hstack([left, right])) for left in lefts for right in rights]
        return {name: np.mean([run[name] for run in runs], axis=0) for name in runs[0]}

    def _thumbnail(self, side: str, stamp_ns: int) -> Floats:
        return self._store.thumbnail(side, stamp_ns, self.design.image_px)

    def _features_of(self, side: str, stamp_ns: int) -> Floats:
        if self._encoder:
            return self._encoder.run(self._thumbnail(side, stamp_ns))["features"]
        return self._store.features(side, stamp_ns)
