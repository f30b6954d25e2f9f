"""YOLO folders: boxes or polygons, one text file for each image."""

from __future__ import annotations

from pathlib import Path
from typing import Dict, List, Union

import numpy as np
from pydantic import BaseModel

from vinescan.errors import VinescanError
from vinescan.labels.example import from_polygons, open_image
from vinescan.labels.shapes import Shape, Sheet
from vinescan.perception.image_files import images_in, is_visible
from vinescan.settings import read_yaml


class _Description(BaseModel):
    names: Union[Dict[int, str], List[str]] = []


def yolo_folders(folder: Path) -> tuple[Path, Path] | None:
    """Where the images and the labels are, in each of the usual layouts."""
    folder = folder.absolute()
    if (folder / "images").is_dir() and (folder / "labels").is_dir():
        return folder / "images", folder / "labels"
    if folder.name == "images" and (folder.parent / "labels").is_dir():
        return folder, folder.parent / "labels"
    if folder.parent.name == "images" and (folder.parents[1] / "labels" / folder.name).is_dir():
        return folder, folder.parents[1] / "labels" / folder.name
    if any(image.with_suffix(".txt").exists() for image in images_in(folder.iterdir())):
        return folder, folder
    return None


def read_yolo(images: Path, labels: Path) -> list[Sheet]:
    """An image without a text file holds no clusters, as in every YOLO trainer."""
    paths, names = images_in(images.iterdir()), _class_names(labels)
    if not paths and (parts := [p for p in sorted(images.iterdir()) if p.is_dir()]):
        raise VinescanError(f"{images} is split into parts. Name one, such as {parts[0]}.")
    files = {p.stem: p for p in labels.iterdir() if p.suffix.lower() == ".txt" and is_visible(p)}
    if strays := files.keys() - {path.stem for path in paths} - {"classes"}:
        raise VinescanError(f"{files[min(strays)]} has no image of the same name in {images}.")
    sheets = []
    for path in paths:
        picture = open_image(path)
        size_px = picture.width_px, picture.height_px
        shapes = _shapes(files[path.stem], names, *size_px) if path.stem in files else []
        sheets.append(Sheet(path, *size_px, shapes))
    return sheets


def _shapes(file: Path, names: dict[int, str], width_px: int, height_px: int) -> list[Shape]:
    shapes = []
    for number, line in enumerate(file.read_text("utf-8-sig", "replace").splitlines(), start=1):
        if not line.strip():
            continue
        try:
            class_id, *shares = map(float, line.split())
            if len(shares) < 4 or len(shares) % 2 or not all(-0.5 < s < 1.5 for s in shares):
                raise ValueError
            name = names.get(int(class_id), str(int(class_id)))
        except (ValueError, OverflowError) as error:
            raise VinescanError(
                f"{file}, line {number}: expected a class, then a box or a polygon as shares of "
                f"the image from 0 to 1, but found {line[:60]!r}."
            ) from error
        points_px = np.reshape(shares, (-1, 2)) * [width_px, height_px]
        if len(points_px) == 2:
            centre, size = points_px
            shapes.append(Shape(name, np.hstack([centre - size / 2, centre + size / 2])))
        else:
            mask = from_polygons([points_px.ravel().tolist()], width_px, height_px)
            shapes.append(Shape(name, np.hstack([points_px.min(0), points_px.max(0)]), mask))
    return shapes


def _class_names(labels: Path) -> dict[int, str]:
    for folder in (labels, *list(labels.parents)[:2]):
        if (folder / "classes.txt").exists():
            lines = (folder / "classes.txt").read_text("utf-8-sig", "replace").splitlines()
            return dict(enumerate(line.strip() for line in lines if line.strip()))
        if (folder / "data.yaml").exists():
            names = read_yaml(_Description, folder / "data.yaml").names
            return names if isinstance(names, dict) else dict(enumerate(names))
    return {}
