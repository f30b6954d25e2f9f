"""White-board close-ups with foliage in place of the board, as growers take them."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Sequence

import cv2
import numpy as np

from vinescan.arrays import Pixels
from vinescan.labels.example import Example, decode
from vinescan.perception.images import encode_jpeg, resize
from vinescan.training.recipe import pick
from vinescan.training.scenes import CANOPY, FRUIT, scene_of


def on_foliage(
    examples: Sequence[Example], scenes: Sequence[Example], folder: Path, seed: int
) -> list[Example]:
    """A copy of each example that has its gaps labelled."""
    rng, copies = np.random.default_rng(seed), []
    for number, example in enumerate(examples if scenes else ()):
        if example.filled:
            rgb, filled = example.picture().rgb(), decode(example.filled).astype(np.float32)
            alpha = cv2.blur(cv2.erode(filled, np.ones((2, 2))), (2, 2))
            leaves = resize(_leaves(scenes, rng), *rgb.shape[1::-1])
            folder.mkdir(parents=True, exist_ok=True)
            image = folder / f"{number}.jpg"
            image.write_bytes(encode_jpeg(cv2.blendLinear(rgb, leaves, alpha, 1 - alpha)))
            copies.append(replace(example, image=image))
    return copies


def _leaves(scenes: Sequence[Example], rng: np.random.Generator) -> Pixels:
    """The leafiest of a few patches, and one without fruit, which would go unlabelled."""
    scene, patches = scene_of(pick(scenes, rng)), []
    side_px = int(rng.uniform(0.2, 0.5) * min(scene.rgb.shape[:2]))
    for top, left in rng.integers(np.subtract(scene.rgb.shape[:2], side_px), size=(12, 2)):
        area = np.s_[top : top + side_px, left : left + side_px]
        maps = scene.maps[area][::4, ::4].mean(axis=(0, 1))
        patches.append((maps[CANOPY] - 100 * maps[FRUIT], area))
    return scene.rgb[max(patches, key=lambda patch: patch[0])[1]]
