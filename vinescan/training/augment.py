"""Changes of light and lens that leave labels as they are."""

from __future__ import annotations

import cv2
import numpy as np

from vinescan.arrays import Pixels


def relight(rgb: Pixels, rng: np.random.Generator) -> Pixels:
    """Vary hue, saturation, white balance, exposure, contrast and haze."""
    levels = np.arange(256)
    hsv_table = np.stack(
        [(levels + rng.integers(-5, 6)) % 180, levels * rng.uniform(0.55, 1.4), levels], axis=-1
    )
    hsv = cv2.LUT(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV), _as_table(hsv_table))
    gain = np.exp(rng.normal(0, 0.25) + rng.normal(0, 0.06, 3))
    tone = (levels[:, None] / 255) ** np.exp(rng.normal(0, 0.2)) * gain
    haze = rng.uniform(0, 0.3) if rng.random() < 0.25 else 0.0
    rgb_table = 255 * (tone * (1 - haze) + haze * 0.75)
    return cv2.LUT(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB), _as_table(rgb_table))


def add_noise(rgb: Pixels, sigma: float, rng: np.random.Generator) -> Pixels:
    noise = rng.standard_normal(rgb.shape, dtype=np.float32) * sigma
    return np.asarray(np.clip(rgb + noise, 0, 255).astype(np.uint8))


def _as_table(values: Pixels) -> Pixels:
    return np.clip(values, 0, 255).astype(np.uint8).reshape(1, 256, 3)
