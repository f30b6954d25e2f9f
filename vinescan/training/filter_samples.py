"""Whole frames to keep or toss: as they are labelled, or ruined on purpose."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import cv2
import numpy as np

from vinescan.arrays import Floats, Pixels
from vinescan.errors import VinescanError
from vinescan.labels.example import Example
from vinescan.labels.verdicts import verdicts_meant
from vinescan.perception.images import resize
from vinescan.perception.observation import KEEP, NO_VINE
from vinescan.training.augment import add_noise, at_night, relight, with_green_fruit
from vinescan.training.damage import RUINS, roughen
from vinescan.training.recipe import Source, draw_sources, pick
from vinescan.training.scenes import CANOPY_WEIGHT, Scene, scene_of
from vinescan.training.scout_samples import near_row

VIEW_SIZES_PX = ((480, 853),) * 7 + ((853, 480), (853, 640), (640, 853))


class Judged(NamedTuple):
    rgb: Pixels
    verdicts: tuple[str, ...]  # any of these is right


class FilterSampler:
    def __init__(self, sources: Sequence[Source], sets: Sequence[Sequence[Example]]) -> None:
        """An image without a class counts as one to keep."""
        shares = [s.share if s.filter_share is None else s.filter_share for s in sources]
        self._sources = [s.model_copy(update={"share": new}) for s, new in zip(sources, shares)]
        self._kept = [[e for e in each if verdicts_meant(e) == (KEEP,)] for each in sets]
        self._tossed = [e for each in sets for e in each if verdicts_meant(e) != (KEEP,)]
        self._sources = [source for source, kept in zip(self._sources, self._kept) if kept]
        self._kept = [kept for kept in self._kept if kept]
        if not self._kept:
            raise VinescanError("The frame filter needs some images to keep.")
        # A handful of real frames to toss must not outweigh the ruined ones.
        self._tossed_share = min(0.3, len(self._tossed) / sum(map(len, sets)) + 0.01)

    def draw(self, count: int, rng: np.random.Generator) -> list[Judged]:
        size_px = pick(VIEW_SIZES_PX, rng)
        samples = [self._one(at, size_px, rng) for at in draw_sources(self._sources, count, rng)]
        return [
            sample._replace(rgb=add_noise(sample.rgb, rng.uniform(1, 6), rng))
            if rng.random() < 0.3
            else sample
            for sample in samples
        ]

    def _one(self, source_index: int, size_px: tuple[int, int], rng: np.random.Generator) -> Judged:
        if self._tossed and rng.random() < self._tossed_share:
            example = pick(self._tossed, rng)
            rgb, _, _ = _framed(scene_of(example), size_px, rng)
            return Judged(relight(rgb, rng), verdicts_meant(example))
        source, examples = self._sources[source_index], self._kept[source_index]
        scene = scene_of(pick(examples, rng))
        rgb, near, vine = _framed(scene, size_px, rng)
        if rng.random() < source.night_share:
            rgb = at_night(rgb, near, rng)
        if rng.random() < source.green_share:
            rgb = with_green_fruit(rgb, rng)
        if rng.random() < 0.08:
            rgb = cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        rgb = relight(rgb, rng) if rng.random() < 0.6 else rgb
        fate = rng.random()
        if fate < 0.45:
            verdict, ruin = pick(RUINS, rng)
            return Judged(ruin(rgb, vine, rng), (verdict,))
        if fate < 0.65 and (bare := _without_vine(scene, size_px, rng)) is not None:
            if fate < 0.57:
                return Judged(relight(bare, rng), (NO_VINE,))
            # The edge of a gap is kept, or the map would show only where vines are.
            first_px = int(rng.uniform(0.2, 0.7) * size_px[0])
            rgb = np.hstack([rgb[:, :first_px], bare[:, first_px:]])
            return Judged(np.ascontiguousarray(rgb[:, :: rng.choice([-1, 1])]), (KEEP,))
        return Judged(roughen(rgb, vine, rng), (KEEP,))


def _framed(
    scene: Scene, size_px: tuple[int, int], rng: np.random.Generator
) -> tuple[Pixels, Pixels, Floats]:
    """A view of the fruit zone, the near row in it, and how much each pixel matters."""
    scene_px = np.array(scene.rgb.shape[1::-1])
    window_px = (np.min(scene_px / size_px) * rng.uniform(0.8, 1) * np.array(size_px)).astype(int)
    zone_px = np.array([0.25, 0.55]) * scene_px[1]
    centre_px = np.array([rng.uniform(0.3, 0.7) * scene_px[0], zone_px.mean()])
    if scene.boxes_px is not None and len(scene.boxes_px):
        zone_px = np.array(
            [np.quantile(scene.boxes_px[:, 1], 0.1), np.quantile(scene.boxes_px[:, 3], 0.9)]
        )
        centre_px = scene.boxes_px[rng.integers(len(scene.boxes_px))].reshape(2, 2).mean(axis=0)
    corner_px = centre_px - rng.uniform(0.3, 0.7, 2) * window_px
    left, top = np.clip(corner_px, 0, scene_px - window_px).astype(int)
    area = np.s_[top : top + window_px[1], left : left + window_px[0]]
    rgb, near = (cv2.resize(image[area], size_px) for image in (scene.rgb, near_row(scene.maps)))
    y_px = np.linspace(top, top + window_px[1], size_px[1])[:, None]
    in_zone = (y_px >= zone_px[0]) & (y_px <= zone_px[1])
    vine = (in_zone + 0.01).astype(np.float32).repeat(size_px[0], axis=1)
    if rng.random() < 0.5:
        return cv2.flip(rgb, 1), cv2.flip(near, 1), vine
    return rgb, near, vine


def _without_vine(
    scene: Scene, size_px: tuple[int, int], rng: np.random.Generator
) -> Pixels | None:
    """Ground, sky and farther rows, from the parts of a scene that hold nothing else."""
    if not scene.maps[0, 0, CANOPY_WEIGHT]:
        return None
    scene_px, near, pieces = np.array(scene.rgb.shape[1::-1]), near_row(scene.maps), []
    for _ in range(40):
        width_px, height_px = (rng.uniform(0.2, 0.9, 2) * scene_px).astype(int)
        left, top = rng.integers(scene_px - [width_px, height_px])
        area = np.s_[top : top + height_px, left : left + width_px]
        if near[area][::4, ::4].mean() < 3:
            pieces.append(resize(scene.rgb[area], size_px[0], size_px[0] * height_px // width_px))
        if sum(map(len, pieces)) >= size_px[1] * 0.6:
            return resize(np.vstack(pieces), *size_px)
    return None
