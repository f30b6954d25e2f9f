"""Segment Anything, prompted with one point for each berry."""

from __future__ import annotations

import cv2
import numpy as np
import torch

from vinescan.arrays import Flags, Floats, Pixels
from vinescan.errors import VinescanError
from vinescan.perception.images import resize
from vinescan.training.layers import normalised
from vinescan.training.loop import DEVICE, batch_of, half_precision

SIDE_PX = 1024
POINTS_AT_ONCE = 8


class Sam:
    def __init__(self, model_name: str) -> None:
        from transformers import SamModel  # which takes seconds

        try:
            self._model = SamModel.from_pretrained(model_name)
        except (OSError, ValueError) as error:
            raise VinescanError(f"Cannot load the SAM model {model_name}: {error}") from error
        self._model.to(DEVICE)

    @torch.no_grad()
    def berry_logits(self, rgb: Pixels, points_px: Floats, areas_px: Floats) -> list[Floats]:
        """For each point, of SAM's three masks the one nearest a berry's size, on a square grid."""
        scale = SIDE_PX / max(rgb.shape[:2])
        view = resize(rgb, round(rgb.shape[1] * scale), round(rgb.shape[0] * scale))
        pixels = torch.zeros(1, 3, SIDE_PX, SIDE_PX, device=DEVICE)
        pixels[..., : len(view), : view.shape[1]] = normalised(batch_of([view]))
        chosen = []
        with half_precision():
            embedding = self._model.get_image_embeddings(pixels)
        for first in range(0, len(points_px), POINTS_AT_ONCE):
            prompts = batch_of([points_px[first : first + POINTS_AT_ONCE, None] * scale]).float()
            # Half precision cannot place a point, so only the decoder gets it.
            sparse, dense = self._model.prompt_encoder(
                prompts, torch.ones_like(prompts[..., 0]), None, None
            )
            positions = self._model.get_image_wide_positional_embeddings()
            with half_precision():
                masks = self._model.mask_decoder(embedding, positions, sparse, dense, True)[0]
            for logits, area_px in zip(masks[0].float().cpu().numpy(), areas_px[first:]):
                sizes_px = (logits > 0).mean(axis=(1, 2)) * max(rgb.shape[:2]) ** 2
                chosen.append(logits[np.abs(np.log((sizes_px + 1) / area_px)).argmin()])
        return chosen


def mask_in(logits: Floats, side_px: int, to_image: Floats, size_px: tuple[int, int]) -> Flags:
    """Within a window, which `to_image` maps to a picture whose longer side is given."""
    to_grid = to_image * len(logits) / side_px
    to_grid[:, 2] += (to_grid[:, :2].sum(axis=1) - 1) / 2  # warpAffine counts from pixel centres
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(logits, to_grid, size_px, flags=flags) > 0
