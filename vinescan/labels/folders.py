"""Sets whose labels are folder names or mask images."""

from __future__ import annotations

import csv
from pathlib import Path

import numpy as np

from vinescan.arrays import Pixels
from vinescan.errors import VinescanError
from vinescan.labels.example import (
    Example,
    box_of,
    encode,
    open_image,
    patches_of,
)
from vinescan.perception.image_files import images_in, is_visible

# Background, leaves, bunches, wood and posts.
CANOPY_PALETTE = np.array([(0, 0, 0), (0, 255, 0), (255, 255, 255), (0, 0, 255), (255, 0, 0)])
MIN_BUNCH_AREA_PX = 60


def read_class_folders(folder: Path) -> list[Example]:
    return [
        Example(image, class_name=class_name_of(part.name))
        for part in sorted(folder.iterdir())
        if part.is_dir() and is_visible(part)
        for image in images_in(part.rglob("*"))
    ]


def class_name_of(typed: str) -> str:
    return "_".join(typed.lower().replace("-", " ").split())


def read_canopy_masks(folder: Path) -> list[Example]:
    """Grey masks mark canopy as non-zero; coloured ones follow the palette."""
    images = images_in((folder / "images").iterdir())
    is_coloured = any(np.ptp(_mask_of(image), axis=2).max() > 127 for image in images)
    examples = []
    for image in images:
        mask = _mask_of(image)
        if not is_coloured:
            examples.append(Example(image, canopy=encode(mask[..., 0] > mask.max() // 2)))
            continue
        colours = CANOPY_PALETTE.astype(np.float32)
        nearest = ((colours**2).sum(axis=1) - 2 * (mask @ colours.T)).argmin(axis=2)
        bunches = patches_of(nearest == 2, MIN_BUNCH_AREA_PX)
        boxes_px = np.reshape([box_of(bunch) for bunch in bunches], (-1, 4))
        examples.append(Example(image, boxes_px, bunches, canopy=encode(nearest == 1)))
    return examples


def read_closure_masks(folder: Path, split: str | None) -> list[Example]:
    """One cluster in each photo: 0 outside, 128 gap, 255 filled."""
    with (folder / "closure.csv").open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    if not all(row.get("image") for row in rows):
        raise VinescanError(f"{folder / 'closure.csv'} needs an 'image' in every row.")
    splits = sorted({row.get("split") or "" for row in rows})
    if split not in splits and (split or len(splits) > 1):
        choices = " or ".join(str(folder / name) for name in splits)
        raise VinescanError(f"{folder} is split by its closure.csv. Name {choices}.")
    examples = []
    for row in rows:
        if split in (None, row.get("split")):
            image = folder / "images" / row["image"]
            levels = _mask_of(image)[..., 0]
            outline, filled = encode(levels > 64), encode(levels > 192)
            examples.append(Example(image, box_of(outline)[None], [outline], filled=filled))
    return examples


def _mask_of(image: Path) -> Pixels:
    path = image.parent.with_name("masks") / f"{image.stem}.png"
    mask, picture = open_image(path).rgb(), open_image(image)
    if mask.shape[:2] != (picture.height_px, picture.width_px):
        raise VinescanError(f"{path} is not the size of {image.name}.")
    return mask
