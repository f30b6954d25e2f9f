"""From named shapes, as labelling programs export them, to examples."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Collection, NamedTuple, Sequence

import numpy as np

from vinescan.arrays import Floats
from vinescan.errors import VinescanError
from vinescan.labels.example import Example, Rle, box_of, encode, union
from vinescan.perception.observation import CLUSTER_NAMES

CLUSTER, BERRY, CANOPY = "cluster", "berry", "canopy"
_KIND_PATTERNS = (
    (CLUSTER, CLUSTER_NAMES),
    (CANOPY, "canopy|foliage|leaf|leaves"),
    (BERRY, "berry|berries"),
)


class Shape(NamedTuple):
    name: str
    box_px: Floats | None = None
    mask: Rle | None = None
    points_px: Floats | None = None

    @property
    def bounds_px(self) -> Floats:
        if self.box_px is not None:
            return self.box_px
        assert self.mask
        return box_of(self.mask)

    @property
    def is_stray(self) -> bool:
        """A box or a mask without area, which is what a stray click leaves."""
        return self.points_px is None and bool((self.bounds_px[:2] == self.bounds_px[2:]).any())


class Sheet(NamedTuple):
    image: Path
    width_px: int
    height_px: int
    shapes: Sequence[Shape]
    class_name: str | None = None


def to_examples(
    sheets: Sequence[Sheet], cluster_names: Collection[str], source: Path
) -> list[Example]:
    """A kind of label counts as given, for every image, if the set has any of it."""
    shapes = [shape for sheet in sheets for shape in sheet.shapes]
    kinds = _kinds({s.name for s in shapes if s.points_px is None}, cluster_names, source)

    def kind_of(shape: Shape) -> str:
        return kinds[shape.name] if shape.points_px is None else BERRY

    given = {kind_of(shape) for shape in shapes if shape.mask or kind_of(shape) != CANOPY}
    if not shapes and not any(sheet.class_name for sheet in sheets):
        given = {CLUSTER}  # a set of frames without fruit
    has_masks = any(shape.mask for shape in shapes if kind_of(shape) == CLUSTER)
    examples = []
    for sheet in sheets:
        clusters, berries, leaves = (
            [shape for shape in sheet.shapes if kind_of(shape) == kind and not shape.is_stray]
            for kind in (CLUSTER, BERRY, CANOPY)
        )
        size_px = [sheet.width_px, sheet.height_px]
        boxes_px = np.reshape([shape.bounds_px for shape in clusters], (-1, 4))
        points_px = np.vstack([np.empty((0, 2)), *map(_points_px, berries)])
        if not (np.isfinite(boxes_px).all() and np.isfinite(points_px).all()):
            raise VinescanError(f"{source}: a label of {sheet.image.name} is not a number.")
        boxes_px = np.clip(boxes_px, 0, size_px * 2)
        if (boxes_px[:, 2:] <= boxes_px[:, :2]).any():
            raise VinescanError(f"{source}: a box of {sheet.image.name} is inside out or off it.")
        canopy = None
        if CANOPY in given:
            nothing = encode(np.zeros(size_px[::-1], bool))
            canopy = union([nothing, *(shape.mask for shape in leaves if shape.mask)])
        examples.append(
            Example(
                sheet.image,
                boxes_px if CLUSTER in given else None,
                [shape.mask for shape in clusters] if has_masks else None,
                points_px if BERRY in given else None,
                canopy,
                class_name=sheet.class_name,
            )
        )
    return examples


def _points_px(berry: Shape) -> Floats:
    if berry.points_px is not None:
        return berry.points_px
    return np.asarray(berry.bounds_px.reshape(2, 2).mean(axis=0, keepdims=True))


def _kinds(names: set[str], cluster_names: Collection[str], source: Path) -> dict[str, str]:
    kinds = {
        name: next((kind for kind, words in _KIND_PATTERNS if re.search(words, name, re.I)), "")
        for name in names
    }
    chosen = {name.casefold() for name in cluster_names}
    if named := {name for name in names if name.casefold() in chosen}:
        others = {name: "" if kind == CLUSTER else kind for name, kind in kinds.items()}
        return {**others, **dict.fromkeys(named, CLUSTER)}
    unknown = sorted(name for name, kind in kinds.items() if not kind)
    if unknown and not {CLUSTER, CANOPY} & set(kinds.values()):
        if len(names) > 1:
            raise VinescanError(
                f"{source} has the classes {', '.join(sorted(names))}. Say which are clusters "
                "with --cluster-class."
            )
        return dict.fromkeys(names, CLUSTER)
    return kinds
