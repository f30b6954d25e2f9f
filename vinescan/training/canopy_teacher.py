"""Model-labelled canopy for sets that have none, from DINOv2 features and the sets that do."""

from __future__ import annotations

from typing import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel

from vinescan.arrays import Pixels
from vinescan.labels.example import Example, Rle, encode
from vinescan.perception.images import resize
from vinescan.training.augment import at_night, relight
from vinescan.training.layers import normalised
from vinescan.training.loop import DEVICE, batch_of, half_precision
from vinescan.training.recipe import pick
from vinescan.training.scenes import CANOPY, scene_of
from vinescan.training.scout_samples import near_row

PATCH_PX, PATCHES_ALONG = 14, 46
FITTED_IMAGES = 90


class CanopyTeacher:
    def __init__(self, model_name: str, labelled: Sequence[Sequence[Example]], seed: int) -> None:
        self._backbone = AutoModel.from_pretrained(model_name).to(DEVICE).eval()
        rng = np.random.default_rng(seed)
        features, truths = [], []
        for number in range(FITTED_IMAGES):
            examples = labelled[number % len(labelled)]
            scene = scene_of(pick(examples, rng))
            is_night = rng.random() < 0.4
            rgb = at_night(scene.rgb, near_row(scene.maps), rng) if is_night else scene.rgb
            grid = self._features(relight(rgb, rng))
            features.append(grid.flatten(0, 1))
            truths.append(resize(scene.maps[..., CANOPY], grid.shape[1], grid.shape[0]).ravel())
        inputs, targets = torch.cat(features), batch_of([np.hstack(truths) / 255]).float().T
        # A linear probe cannot learn the one vineyard that it is fitted on by heart.
        self._probe = nn.Linear(inputs.shape[1], 1, device=DEVICE)
        nn.init.zeros_(self._probe.weight)
        optimizer = torch.optim.Adam(self._probe.parameters(), 0.003, weight_decay=0.01)
        for _ in range(400):
            chosen = rng.integers(len(inputs), size=4096)
            logits = self._probe(inputs[chosen])
            optimizer.zero_grad()
            loss = nn.functional.binary_cross_entropy_with_logits(logits, targets[chosen])
            torch.autograd.backward(loss)
            optimizer.step()

    @torch.no_grad()
    def canopy_of(self, example: Example) -> Rle:
        picture = example.picture()
        logits = self._probe(self._features(scene_of(example).rgb))[..., 0].cpu().numpy()
        return encode(cv2.resize(logits, (picture.width_px, picture.height_px)) > 0)

    @torch.no_grad()
    def _features(self, rgb: Pixels) -> Tensor:
        rows, columns = (
            max(1, round(PATCHES_ALONG * side / max(rgb.shape))) for side in rgb.shape[:2]
        )
        pixels = normalised(batch_of([resize(rgb, columns * PATCH_PX, rows * PATCH_PX)]))
        with half_precision():
            tokens: Tensor = self._backbone(pixels).last_hidden_state
        return tokens[0, -rows * columns :].float().reshape(rows, columns, -1)
