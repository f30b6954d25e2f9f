"""Leaves in places and light that training never showed. It shares no code with the sampler."""

import cv2
import numpy as np

from vinescan.perception.images import JpegPicture, encode_jpeg
from vinescan.training.leaf_labels import outline_on_plain_background

SIZE_PX = 640, 480


def in_other_light(rgb, rng):
    """A tone curve, a lamp's colour, and a vignette or the stripes of a trellis's shadow."""
    y, x = np.ogrid[-1 : 1 : len(rgb) * 1j, -1 : 1 : rgb.shape[1] * 1j]
    vignette = 1 - rng.uniform(0.2, 0.45) * (x**2 + y**2) / 2
    stripes = np.where(np.sin(rng.uniform(3, 9) * (x + rng.normal() * y)) > 0.4, 0.6, 1.05)
    lamp = [(1.15, 1, 0.78), (0.85, 0.97, 1.15), (0.95, 1.06, 0.92), (1, 1, 1)][rng.integers(4)]
    gain = (vignette if rng.random() < 0.5 else stripes)[..., None] * lamp * rng.uniform(0.65, 1.3)
    return np.clip(255 * (rgb / 255) ** rng.uniform(0.7, 1.4) * gain, 0, 255).astype(np.uint8)


def on_a_scene(rgb, scene_rgb, rng):
    outline = outline_on_plain_background(rgb)
    if outline is None:
        return rgb
    width_px = int(min(scene_rgb.shape[1], scene_rgb.shape[0] * 4 / 3) * rng.uniform(0.3, 0.9))
    top, left = rng.integers(np.subtract(scene_rgb.shape[:2], [width_px * 3 // 4, width_px]))
    scene = cv2.resize(scene_rgb[top : top + width_px * 3 // 4, left : left + width_px], SIZE_PX)
    move = cv2.getRotationMatrix2D((128, 128), rng.uniform(0, 360), rng.uniform(1.1, 1.9))
    move[:, 2] += np.divide(SIZE_PX, 2) - 128 + rng.uniform(-40, 40, 2)
    alpha = cv2.warpAffine(outline.astype(np.float32), move, SIZE_PX)
    return cv2.blendLinear(cv2.warpAffine(rgb, move, SIZE_PX), scene, alpha, 1 - alpha)


def as_picture(rgb):
    return JpegPicture(encode_jpeg(rgb, 85))
