"""Each shipped network with its data and its loss."""

from __future__ import annotations

import datetime
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from vinescan.arrays import Floats
from vinescan.perception.berries import CROP_HEIGHT_PX, CROP_WIDTH_PX
from vinescan.simulation.camera import true_clusters
from vinescan.simulation.drive import Drive
from vinescan.simulation.render import Renderer
from vinescan.simulation.scenario import Scenario
from vinescan.simulation.vineyard import Vineyard
from vinescan.training import berry_subjects
from vinescan.training.berry_network import BerryNetwork, berry_loss
from vinescan.training.berry_samples import BerrySampler
from vinescan.training.datasets import BoxedImage, read_yolo_folder
from vinescan.training.loop import Recipe
from vinescan.training.scout_network import ScoutNetwork, detection_loss
from vinescan.training.scout_samples import draw_sample

SIMULATED = "simulated"
FIRST_TRAINING_SEED = 1_000_000  # tests and benchmarks stay below it


class ScoutTask:
    output_names: tuple[str, ...] = ScoutNetwork.output_names
    example_shape: tuple[int, ...] = (1, 640, 384, 3)

    def __init__(self, recipe: Recipe, data: Path) -> None:
        self._recipe = recipe
        self._scout = ScoutNetwork(recipe.pretrained)
        self.network: nn.Module = self._scout
        self._sets = [_boxed_images(name, data, recipe) for name in recipe.sources]

    def loss(self, rng: np.random.Generator) -> Tensor:
        samples = [draw_sample(self._sets[index], rng) for index in self._recipe.draw_sources(rng)]
        outputs = self._scout.raw(_batch([sample.rgb for sample in samples]))
        return detection_loss(*outputs, [torch.tensor(s.boxes_px).float() for s in samples])


class BerryTask:
    output_names: tuple[str, ...] = BerryNetwork.output_names
    example_shape: tuple[int, ...] = (1, CROP_HEIGHT_PX, CROP_WIDTH_PX, 3)

    def __init__(self, recipe: Recipe, data: Path) -> None:
        self._recipe = recipe
        self._berry = BerryNetwork()
        self.network: nn.Module = self._berry
        rng = np.random.default_rng(recipe.seed)
        self._sets = [self._subjects(name, data, rng) for name in recipe.sources]
        scenes = [
            image for name in recipe.backgrounds for image in _boxed_images(name, data, recipe)
        ]
        self._sampler = BerrySampler([scene.rgb for scene in scenes], rng)

    def loss(self, rng: np.random.Generator) -> Tensor:
        sources = self._recipe.draw_sources(rng)
        samples = [self._sampler.draw(self._sets[index], rng) for index in sources]
        rgb, maps, quality = (_batch(list(part)) for part in zip(*samples))
        return berry_loss(*self._berry.raw(rgb), maps, quality)

    def _subjects(
        self, name: str, data: Path, rng: np.random.Generator
    ) -> list[berry_subjects.Subject]:
        if name == SIMULATED:
            return berry_subjects.simulated_subjects(rng, 32 * self._recipe.simulated_blocks)
        if name.endswith(".json"):
            return berry_subjects.wgisd_subjects(data / name)
        return berry_subjects.white_board_subjects(data / name)


def _batch(arrays: list[Floats]) -> Tensor:
    return torch.from_numpy(np.stack(arrays))


def _boxed_images(name: str, data: Path, recipe: Recipe) -> list[BoxedImage]:
    if name != SIMULATED:
        return read_yolo_folder(data / name)
    seeds = range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + recipe.simulated_blocks)
    return [image for seed in seeds for image in _simulated_frames(seed)]


def _simulated_frames(seed: int) -> list[BoxedImage]:
    rng = np.random.default_rng(seed)
    scenario = Scenario(
        seed=seed,
        rows=1,
        row_length_m=12,
        row_spacing_m=rng.uniform(2.3, 3.6),
        yield_t_ha=rng.uniform(6, 20),
        date=datetime.date(2026, 6, 10) + datetime.timedelta(int(rng.integers(110))),
        exposure_s=0.0003 + 0.004 * rng.random() ** 3,
    )
    vineyard = Vineyard(scenario)
    renderer = Renderer(vineyard)
    views = [view for view in Drive(vineyard).views() if view.row and 0 < view.station_m < 12]
    return [
        BoxedImage(renderer.render(view), true_clusters(vineyard, view, scenario.intrinsics)[0])
        for view in views[:: len(views) // 7]
        if not renderer.has_shoot(view)
    ]
