"""Labelled images on disk, in the formats that people keep them in."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Collection, Sequence

from vinescan.errors import VinescanError
from vinescan.labels import folders
from vinescan.labels.coco import read_coco
from vinescan.labels.cvat import read_cvat
from vinescan.labels.example import Example
from vinescan.labels.shapes import to_examples
from vinescan.labels.yolo import read_yolo, yolo_folders
from vinescan.perception.image_files import images_in, is_visible

_FILE_READERS = {".json": read_coco, ".xml": read_cvat}
_SPLIT_NAMES = {"train", "val", "valid", "test"}


def read_sets(paths: Sequence[Path], cluster_names: Collection[str] = ()) -> list[list[Example]]:
    """Berry points that come in a file of their own join the same images' other labels."""
    sets = [read_set(path, cluster_names) for path in paths]
    points_px = {
        example.image.resolve(): example.berries_px
        for examples in sets
        for example in examples
        if example.berries_px is not None
    }
    return [
        [
            replace(example, berries_px=points_px.get(example.image.resolve()))
            for example in examples
        ]
        for examples in sets
    ]


def read_set(path: Path, cluster_names: Collection[str] = ()) -> list[Example]:
    """The format is told from the layout. Images without labels make an unlabelled set."""
    if examples := _read(path, cluster_names):
        return examples
    raise VinescanError(f"{path} holds no images.")


def _read(path: Path, cluster_names: Collection[str]) -> list[Example]:
    if not path.exists():
        if (path.parent / "closure.csv").exists():
            return folders.read_closure_masks(path.parent, path.name)
        raise VinescanError(f"{path} does not exist.")
    if path.is_file():
        if path.suffix.lower() not in _FILE_READERS:
            raise VinescanError(f"{path} is not a folder, a COCO .json or a CVAT .xml file.")
        return to_examples(_FILE_READERS[path.suffix.lower()](path), cluster_names, path)
    if (path / "closure.csv").exists():
        return folders.read_closure_masks(path, None)
    if (path / "masks").is_dir() and (path / "images").is_dir():
        return folders.read_canopy_masks(path)
    if layout := yolo_folders(path):
        return to_examples(read_yolo(*layout), cluster_names, path)
    entries = [entry for entry in sorted(path.iterdir()) if is_visible(entry)]
    files = [entry for entry in entries if entry.suffix.lower() in _FILE_READERS]
    files += sorted(filter(is_visible, path.glob("annotations/*.json")))
    if len(files) == 1:
        return _read(files[0], cluster_names)
    if parts := files or [entry for entry in entries if entry.name.lower() in _SPLIT_NAMES]:
        raise VinescanError(f"{path} is split into parts. Name one, such as {parts[0]}.")
    images = images_in(entries) or images_in(path.glob("images/*"))
    return [Example(image) for image in images] or folders.read_class_folders(path)
