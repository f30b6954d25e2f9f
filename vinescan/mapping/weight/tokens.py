"""Which frames a network is shown for a point on a row, in training and in use alike."""

from __future__ import annotations

from typing import Callable, Tuple

import numpy as np

from vinescan.arrays import Floats, Integers, Records
from vinescan.mapping.profile import Profile

# A token's first columns. Position runs from 0 to 1 over the reach; side is 0.5 or 1.
PRESENT, POSITION, SIDE, BOX_SHARE, BUNCHES = range(5)
MEASURES = ("box_share", "bunches", "area_m2_per_m", "clusters_per_m", "fruit_zone_cover_pct")
FIRST_FEATURE = BOX_SHARE + len(MEASURES)
FrameKey = Tuple[str, int]  # camera and stamp


class RowFrames:
    """All of a row's frames, by face and then by station."""

    def __init__(self, profile: Profile) -> None:
        sweeps = profile.sweeps
        counts = [len(sweep.frames) for sweep in sweeps]
        frames = np.concatenate([sweep.frames for sweep in sweeps])
        faces = np.repeat([sweep.face for sweep in sweeps], counts)
        order = np.lexsort([frames["stamp_ns"], frames["station_m"], faces])
        self.frames: Records = frames[order]
        self.faces = faces[order]
        sides = np.repeat([sweep.side for sweep in sweeps], counts)[order]
        self.keys: list[FrameKey] = list(zip(sides.tolist(), self.frames["stamp_ns"].tolist()))

    def around(self, station_m: Floats, reach_m: float, per_face: int) -> Integers:
        """By point, face and slot: the frame nearest each evenly spaced slot, or -1.

        Slots make a stop or a second pass change nothing. A face that has no frame in reach
        borrows the other's, as it is taken to carry as much fruit.
        """
        slots_m = station_m[:, None] + reach_m * ((np.arange(per_face) + 0.5) / per_face * 2 - 1)
        chosen = np.full((len(station_m), 2, per_face), -1)
        for face in np.unique(self.faces):
            own = np.flatnonzero(self.faces == face)
            own_m = self.frames["station_m"][own]
            nearest = own[np.searchsorted((own_m[1:] + own_m[:-1]) / 2, slots_m)]
            miss_m = np.abs(self.frames["station_m"][nearest] - slots_m)
            chosen[:, face] = np.where(miss_m <= self.frames["view_m"][nearest] / 2, nearest, -1)
        return np.where((chosen >= 0).any(axis=2, keepdims=True), chosen, chosen[:, ::-1])

    def tokens(self, station_m: float, reach_m: float, chosen: Integers) -> Floats:
        """For one point's slots, without features."""
        frames, sides = self.frames[chosen.ravel()], np.repeat([0.5, 1], chosen.shape[1])
        position = 0.5 + (frames["station_m"] - station_m) / reach_m / 2
        columns = [np.ones(len(frames)), position, sides, *(frames[name] for name in MEASURES)]
        tokens = np.nan_to_num(np.column_stack(columns)) * (chosen.reshape(-1, 1) >= 0)
        return np.asarray(tokens, np.float32)

    def gather(self, chosen: Integers, of_frame: Callable[[str, int], Floats]) -> Floats:
        """Something of each slot's frame. An empty slot, which no network reads, repeats one."""
        filled = np.where(chosen >= 0, chosen, chosen.max())
        return np.stack([of_frame(*self.keys[at]) for at in filled.ravel().tolist()])
