"""The scout where no labelled frames exist: green fruit at night, and ruined frames.

python -m benchmarks.scout DATA_FOLDER
"""

from __future__ import annotations

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Callable, List, Optional

import cv2
import numpy as np
import simplejpeg
import typer

from vinescan.arrays import Floats, Pixels
from vinescan.labels import read_set
from vinescan.labels.example import Example
from vinescan.labels.simulated import simulated_set
from vinescan.perception.images import JpegPicture, encode_jpeg, resize
from vinescan.perception.perceiver import Perceiver
from vinescan.perception.scout import scout_view
from vinescan.scoring import score_examples
from vinescan.scoring.figures import mean_of
from vinescan.simulation.fruit import VERAISON_DAYS
from vinescan.training.augment import at_night, with_green_fruit
from vinescan.training.damage import RUINS

Ruin = Callable[[Pixels, np.random.Generator], Pixels]


def main(data: Path, model: Optional[List[Path]] = None) -> None:
    perceiver, rng = Perceiver(stand_ins=model or ()), np.random.default_rng(1)
    night = read_set(data / "night/val")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def saved(example: Example, rgb: Pixels) -> Example:
            (folder / example.image.name).write_bytes(encode_jpeg(rgb))
            return replace(example, image=folder / example.image.name)

        green = [e for e in read_set(data / "wgisd/berries_val.json") if e.image.name[:3] != "SYH"]
        sets = {
            "WGISD's green fruit, relit": [saved(e, _relit(perceiver, e, rng)) for e in green],
            "night, recoloured green": [
                saved(e, with_green_fruit(e.picture().rgb(), rng)) for e in night
            ],
            "simulated green at night": simulated_set(folder, range(500, 506), VERAISON_DAYS),
        }
        for title, examples in sets.items():
            figures = score_examples(perceiver, examples)
            print(f"{title}: AP50 {figures['box_ap50']}; canopy IoU {figures.get('canopy_iou')}")

    views = [scout_view(example.picture()) for example in night]
    zones = [_fruit_zone(example, view) for example, view in zip(night, views)]

    def tossed(rgb: Pixels) -> bool:
        return bool(perceiver.finder.look(JpegPicture(encode_jpeg(rgb))).unusable_reason)

    trained = [[tossed(ruin(*frame, rng)) for _, ruin in RUINS] for frame in zip(views, zones)]
    print("tossed, of the kinds of damage trained on:", mean_of(np.mean(trained, axis=1)))
    unseen = np.array([[tossed(ruin(view, rng)) for ruin in UNSEEN_RUINS] for view in views])
    print("tossed, of other kinds:", mean_of(unseen.mean(axis=1)))
    for ruin, share in zip(UNSEEN_RUINS, unseen.mean(axis=0)):
        print(f"  {ruin.__name__[1:]}: {share:.2f}")


def _relit(perceiver: Perceiver, example: Example, rng: np.random.Generator) -> Pixels:
    """The lamp reaches the labelled fruit, and what the scout takes for canopy by day."""
    assert example.boxes_px is not None
    near = perceiver.finder.look(example.picture()).canopy_mask() * np.uint8(255)
    for x1, y1, x2, y2 in example.boxes_px.astype(int):
        near[y1:y2, x1:x2] = 255
    return at_night(example.picture().rgb(), cv2.blur(near, (91, 91)), rng)


def _fruit_zone(example: Example, view: Pixels) -> Floats:
    assert example.boxes_px is not None
    rows = example.boxes_px[:, 1::2] * len(view) / example.picture().height_px
    zone = np.full(view.shape[:2], 0.01, np.float32)
    zone[int(rows.min()) : int(rows.max())] = 1
    return zone


def _mean_of_warps(rgb: Pixels, degrees: Floats, zooms: Floats) -> Pixels:
    centre = 0.5 * rgb.shape[1], 0.95 * len(rgb)
    warps = (cv2.getRotationMatrix2D(centre, *pair) for pair in zip(degrees, zooms))
    return np.asarray(
        np.mean([cv2.warpAffine(rgb, w, rgb.shape[1::-1]) for w in warps], 0), np.uint8
    )


def _jolt(rgb: Pixels, rng: np.random.Generator) -> Pixels:
    return _mean_of_warps(rgb, np.linspace(0, rng.uniform(5, 10), 24), np.ones(24))


def _lunge(rgb: Pixels, rng: np.random.Generator) -> Pixels:
    return _mean_of_warps(rgb, np.zeros(24), np.linspace(1, rng.uniform(1.12, 1.25), 24))


def _mud(rgb: Pixels, rng: np.random.Generator) -> Pixels:
    field = cv2.resize(rng.random((16, 9)), rgb.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    clear = np.clip((field - np.quantile(field, 0.75)) * 8 + 0.5, 0, 1)[..., None]
    return np.asarray(
        rgb * clear + (1 - clear) * field[..., None].clip(0.2) * [95, 70, 45], np.uint8
    )


def _water(rgb: Pixels, rng: np.random.Generator) -> Pixels:
    bends = cv2.resize(
        rng.normal(0, 45, (40, 22, 2)), rgb.shape[1::-1], interpolation=cv2.INTER_CUBIC
    )
    columns, rows = cv2.split((np.indices(rgb.shape[1::-1]).T + bends).astype(np.float32))
    return cv2.blur(cv2.remap(rgb, columns, rows, cv2.INTER_LINEAR), (5, 5))


def _blocks(rgb: Pixels, rng: np.random.Generator) -> Pixels:
    shrink = rng.integers(16, 28)
    small = simplejpeg.decode_jpeg(
        encode_jpeg(resize(rgb, *(np.array(rgb.shape[1::-1]) // shrink)), 30)
    )
    return np.asarray(cv2.resize(small, rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST))


def _flicker(rgb: Pixels, rng: np.random.Generator) -> Pixels:
    """A lamp that is on for a fifth of the time, through a rolling shutter."""
    is_lit = (np.arange(rgb.shape[1]) / rng.uniform(60, 200) + rng.random()) % 1 < 0.2
    return np.asarray(rgb * np.where(is_lit, 1, 0.03)[:, None], np.uint8)


def _static(rgb: Pixels, rng: np.random.Generator) -> Pixels:
    dead = rng.random((*rgb.shape[:2], 1))
    return np.asarray(np.select([dead < 0.3, dead > 0.7], [0, 255], rgb.astype(int)), np.uint8)


UNSEEN_RUINS: tuple[Ruin, ...] = (_jolt, _lunge, _mud, _water, _blocks, _flicker, _static)

if __name__ == "__main__":
    typer.run(main)
