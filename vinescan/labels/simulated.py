"""Simulated night frames with their true labels."""

from __future__ import annotations

import datetime
from pathlib import Path
from typing import Iterable, Iterator

import numpy as np

from vinescan.labels.example import Example, box_of, encode
from vinescan.perception.images import encode_jpeg
from vinescan.simulation.drive import Drive
from vinescan.simulation.render import LEAF_LABEL, Renderer
from vinescan.simulation.scenario import Scenario
from vinescan.simulation.vineyard import Vineyard

FIRST_TRAINING_SEED = 1_000_000  # tests and benchmarks stay below it
ROW_LENGTH_M = 12
MIN_BOX_PX = 10


def simulated_set(folder: Path, seeds: Iterable[int], last_day: int = 120) -> list[Example]:
    """About seven frames of one block for each seed, up to `last_day` after fruit set."""
    folder.mkdir(parents=True, exist_ok=True)
    return [example for seed in seeds for example in _block(folder, seed, last_day)]


def _block(folder: Path, seed: int, last_day: int) -> Iterator[Example]:
    rng = np.random.default_rng(seed)
    scenario = Scenario(
        seed=seed,
        rows=1,
        row_length_m=ROW_LENGTH_M,
        row_spacing_m=rng.uniform(2.3, 3.6),
        yield_t_ha=rng.uniform(6, 20),
        missing_vine_share=0.12,
        date=datetime.date(2026, 6, 1) + datetime.timedelta(int(rng.integers(9, last_day))),
        exposure_s=0.0003 + 0.004 * rng.random() ** 3,
    )
    vineyard = Vineyard(scenario)
    renderer = Renderer(vineyard)
    views = [v for v in Drive(vineyard).views() if v.row and 0 < v.station_m < ROW_LENGTH_M]
    for number, view in enumerate(views[:: len(views) // 7]):
        labels = renderer.labels(view)
        if renderer.has_shoot(view) or np.mean(labels == LEAF_LABEL) < 0.05:
            continue
        image = folder / f"{seed}-{number}.jpg"
        image.write_bytes(encode_jpeg(renderer.render(view)))
        masks = [encode(labels == owner) for owner in np.unique(labels[labels > LEAF_LABEL])]
        masks = [
            mask for mask in masks if np.ptp(box_of(mask).reshape(2, 2), 0).min() >= MIN_BOX_PX
        ]
        boxes_px = np.reshape([box_of(mask) for mask in masks], (-1, 4))
        yield Example(image, boxes_px, masks, canopy=encode(labels == LEAF_LABEL))
