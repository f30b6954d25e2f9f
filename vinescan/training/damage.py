"""Ways to ruin a frame, and milder doses that leave it usable. Sizes are those of a scout's view.

Ruined means that clusters can no longer be told from their surroundings. Doses between mild and
ruinous are never drawn, since no label would be right for them.
"""

from __future__ import annotations

import functools
from typing import Callable

import cv2
import numpy as np

from vinescan.arrays import Floats, Pixels
from vinescan.perception.images import resize
from vinescan.perception.observation import BLUR, GLARE, SHOOT, TOO_DARK
from vinescan.simulation.sprites import Sprite, draw_leaf, paste
from vinescan.training.augment import add_noise

Damage = Callable[[Pixels, Floats, np.random.Generator], Pixels]  # given where the vine is, 0 to 1
SHRINK = 5  # soft shapes are drawn small, for speed


def roughen(rgb: Pixels, vine: Floats, rng: np.random.Generator) -> Pixels:
    if rng.random() < 0.25:
        rgb = _smeared(rgb, rng.uniform(2, 7), rng)
    elif rng.random() < 0.15:
        rgb = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.4, 1.5))
    if rng.random() < 0.25:
        rgb = _covered(rgb, vine, (0.0, 0.15), rng)
    if rng.random() < 0.2:
        rgb = cv2.convertScaleAbs(rgb, alpha=min(1, rng.uniform(38, 80) / _level(rgb, vine)))
    return rgb


def _motion_blur(rgb: Pixels, _vine: Floats, rng: np.random.Generator) -> Pixels:
    return _smeared(rgb, _log_uniform(15, 90, rng), rng)


def _defocus(rgb: Pixels, _vine: Floats, rng: np.random.Generator) -> Pixels:
    return _softened(rgb, _log_uniform(3.5, 20, rng))


def _fog(rgb: Pixels, _vine: Floats, rng: np.random.Generator) -> Pixels:
    veil = np.full_like(rgb, 1) * (rng.uniform(70, 220) + rng.normal(0, 6, 3)).astype(np.uint8)
    share = rng.uniform(0.82, 1)
    return cv2.addWeighted(_softened(rgb, rng.uniform(0.5, 4)), 1 - share, veil, share, 0)


def _scrambled(rgb: Pixels, _vine: Floats, rng: np.random.Generator) -> Pixels:
    """Detail lost although edges remain, so that sharpness alone does not pass for usable."""
    if rng.random() < 0.5:
        return add_noise(cv2.addWeighted(rgb, 0.4, rgb, 0, 40), rng.uniform(30, 70), rng)
    height_px, width_px = rgb.shape[:2]
    grain_px = rng.integers(1, 12, 2)
    jitter: Floats = rng.normal(
        0, rng.uniform(10, 40), (height_px // grain_px[0], width_px // grain_px[1], 2)
    )
    jitter = cv2.resize(jitter, (width_px, height_px), interpolation=cv2.INTER_NEAREST)
    columns, rows = cv2.split((np.indices((width_px, height_px)).T + jitter).astype(np.float32))
    return cv2.remap(rgb, columns, rows, cv2.INTER_NEAREST)


def _darkness(rgb: Pixels, vine: Floats, rng: np.random.Generator) -> Pixels:
    gain = rng.uniform(0, 16) / _level(rgb, vine)
    return cv2.convertScaleAbs(rgb, alpha=min(gain, 0.2), beta=rng.uniform(0, 6))


def _overexposure(rgb: Pixels, vine: Floats, rng: np.random.Generator) -> Pixels:
    gain = max(2.5, _log_uniform(340, 1500, rng) / _level(rgb, vine))
    return cv2.convertScaleAbs(rgb, alpha=gain, beta=rng.uniform(0, 200) * (rng.random() < 0.5))


def _flare(rgb: Pixels, vine: Floats, rng: np.random.Generator) -> Pixels:
    small = _shrunk(vine)
    rows, columns = np.indices(small.shape)
    spot = rng.choice(small.size, p=small.ravel().astype(float) / small.sum(dtype=float))
    distance = np.hypot(rows - rows.flat[spot], columns - columns.flat[spot])
    radius = np.quantile(distance[small > small.max() / 2], rng.uniform(0.5, 1)) + 1
    glow = np.minimum(255, 230 * np.exp(1 - (distance / radius) ** rng.uniform(1.5, 4)))
    return cv2.add(rgb, cv2.merge([resize(glow.astype(np.uint8), *rgb.shape[1::-1])] * 3))


def _shoot(rgb: Pixels, vine: Floats, rng: np.random.Generator) -> Pixels:
    return _covered(rgb, vine, (rng.uniform(0.5, 0.9), 1.0), rng)


def _covered(
    rgb: Pixels, vine: Floats, shares: tuple[float, float], rng: np.random.Generator
) -> Pixels:
    """Leaves, or blots of any colour, at the lens, until they hide this share of the vine."""
    small = _shrunk(vine)
    near: Pixels = np.zeros((*small.shape, 4), np.uint8)
    colour = rng.uniform(0.1, 2.2) * (1 + rng.normal(0, rng.choice([0.08, 0.35]), 3)).clip(0)
    are_leaves, size_px = rng.random() < 0.6, _log_uniform(30, 130, rng)
    for _ in range(200):
        leaf = _leaves()[rng.integers(len(_leaves()))]
        stretch = np.exp(rng.normal(0, 0.35, 2)) * size_px
        mask: Pixels = cv2.resize(leaf.mask, np.maximum(stretch, 4).astype(int).tolist())
        pixels = resize(leaf.pixels, *mask.shape[::-1])
        if not are_leaves:
            pixels, mask = np.full_like(pixels, 110), mask | (rng.random() < 0.3)
        shade = np.diag(colour * rng.uniform(0.85, 1.15))
        trial = near.copy()
        sprite = Sprite(np.dstack([cv2.transform(pixels, shade), mask * 255]), mask)
        paste(trial, sprite, *(rng.uniform(-0.1, 1.1, 2) * small.shape[::-1]))
        hidden = (small * (trial[..., 3] > 0)).sum() / small.sum()
        near = trial if hidden <= shares[1] else near
        if hidden >= shares[0]:
            break
    near = cv2.blur(near, (int(_log_uniform(1, 20, rng)), int(_log_uniform(1, 5, rng))))
    near = resize(near, *rgb.shape[1::-1])
    behind = cv2.multiply(rgb, cv2.merge([255 - near[..., 3]] * 3), scale=1 / 255)
    return cv2.add(behind, np.ascontiguousarray(near[..., :3]))


@functools.lru_cache(None)
def _leaves() -> list[Sprite]:
    return [draw_leaf(96, np.random.default_rng(seed)) for seed in range(40)]


def _smeared(rgb: Pixels, length_px: float, rng: np.random.Generator) -> Pixels:
    angle_rad = rng.normal(0, 0.15) if rng.random() < 0.6 else rng.uniform(0, np.pi)
    reach = np.rint(length_px / 2 * np.array([np.cos(angle_rad), np.sin(angle_rad)])).astype(int)
    kernel = np.zeros(2 * np.abs(reach[::-1]) + 1, np.float32)
    cv2.line(kernel, (np.abs(reach) - reach).tolist(), (np.abs(reach) + reach).tolist(), (1,))
    return cv2.filter2D(rgb, -1, kernel / kernel.sum())


def _softened(rgb: Pixels, sigma_px: float) -> Pixels:
    box_px = 2 * round(sigma_px) + 1  # three boxes make a Gaussian, at any size as quickly
    return cv2.blur(cv2.blur(cv2.blur(rgb, (box_px,) * 2), (box_px,) * 2), (box_px,) * 2)


def _level(rgb: Pixels, vine: Floats) -> float:
    return max(1.0, float(np.average(rgb[::8, ::8, 1], weights=vine[::8, ::8])))


def _shrunk(vine: Floats) -> Floats:
    return vine[::SHRINK, ::SHRINK]


def _log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


RUINS: tuple[tuple[str, Damage], ...] = (
    (SHOOT, _shoot),
    (SHOOT, _shoot),
    (SHOOT, _shoot),
    (BLUR, _motion_blur),
    (BLUR, _defocus),
    (BLUR, _fog),
    (BLUR, _scrambled),
    (TOO_DARK, _darkness),
    (GLARE, _overexposure),
    (GLARE, _flare),
)
