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


def at_night(rgb: Pixels, near: Pixels, rng: np.random.Generator) -> Pixels:
    """A daytime view as if lit by one lamp, which reaches only where `near` is high."""
    height_px, width_px = near.shape
    y, x = np.ogrid[-1 : 1 : height_px * 1j, -1 : 1 : width_px * 1j]
    off_axis = (x - rng.uniform(-0.5, 0.5)) ** 2 + (y - rng.uniform(-0.5, 0.5)) ** 2
    beam = (1 / (1 + rng.uniform(0.3, 1.2) * off_axis)).astype(np.float32)
    far_gain = rng.uniform(0.01, 0.15)
    reach = far_gain + (1 - far_gain) * cv2.blur(near, (3, 3)).astype(np.float32) / 255
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    gain = rng.uniform(100, 170) / max(cv2.mean(grey, near)[0], 30)
    colour = rng.uniform(0.35, 0.75)  # white LEDs wash greens out, towards magenta
    washed = colour * np.eye(3) + (1 - colour) * np.array([0.3, 0.6, 0.1])
    tint = np.array([[1.03], [rng.uniform(0.92, 1)], [1.06]])
    lit = cv2.transform(rgb, washed * tint * gain)
    return cv2.multiply(lit, cv2.merge([beam * reach] * 3), dtype=cv2.CV_8U)


def with_green_fruit(rgb: Pixels, rng: np.random.Generator) -> Pixels:
    """Turn blues to the yellow-green of unripe berries. Nothing else on a vine is blue."""
    red, green, blue = cv2.split(rgb.astype(np.float32))
    excess = np.maximum(blue - np.maximum(red, 0.9 * green), 0)
    shift = np.array([rng.uniform(0.2, 0.6), rng.uniform(0.3, 0.6), rng.uniform(-1.5, -1.1)])
    return cv2.add(rgb, excess[..., None] * shift.astype(np.float32), dtype=cv2.CV_8U)


def ripened(rgb: Pixels, fruit: Pixels, rng: np.random.Generator) -> Pixels:
    """Turn patches of the fruit, or all of it, the red, purple or dusty blue of ripening."""
    patches = cv2.resize(rng.random(rng.integers(5, 30, 2), np.float32), fruit.shape[::-1])
    alpha = (
        np.clip(12 * (patches - rng.uniform(-0.15, 0.65)), 0, 1) * fruit.astype(np.float32) / 255
    )
    hue = np.array([rng.uniform(0.6, 1.2), rng.uniform(0.5, 0.85), rng.uniform(0.8, 1.4)])
    ripe_rgb = cv2.transform(rgb, np.outer(hue * rng.uniform(0.25, 0.9), [0.3, 0.6, 0.1]))
    return cv2.blendLinear(ripe_rgb, rgb, alpha, 1 - alpha)


def add_noise(rgb: Pixels, sigma: float, rng: np.random.Generator) -> Pixels:
    cv2.setRNGSeed(int(rng.integers(2**31)))  # OpenCV's generator is several times as quick
    noise = cv2.randn(np.empty(rgb.shape, np.int16), np.zeros(3), np.full(3, sigma))
    return cv2.add(rgb, noise, dtype=cv2.CV_8U)


def _as_table(values: Pixels) -> Pixels:
    return np.clip(values, 0, 255).astype(np.uint8).reshape(1, 256, 3)
