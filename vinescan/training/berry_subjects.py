"""Single clusters from each source, at one size and with whichever labels the source has."""

from __future__ import annotations

import csv
import json
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from pycocotools import mask as coco_masks

from vinescan.arrays import Floats, Pixels
from vinescan.perception.images import read_photo, resize
from vinescan.simulation import fruit
from vinescan.simulation.sprites import draw_cluster

CANVAS_PX = 288
CLUSTER_HEIGHT_PX, CLUSTER_WIDTH_PX = 170, 115
BERRY_COLOURS = (fruit.GREEN_RGB, fruit.RIPE_RGB, (170, 175, 90), (60, 60, 90), (140, 75, 100))


@dataclass(frozen=True)
class Subject:
    rgb: Pixels
    outline: Pixels
    berries: Pixels | None
    centres_px: Floats | None
    diameter_px: float  # NaN if unknown
    has_background: bool


def white_board_labels(folder: Path, split: str) -> list[tuple[Path, Pixels, float]]:
    """Each photo with its mask (0 outside, 128 gap, 255 filled) and its reference closure."""
    with (folder / "closure.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == split]
    photos = [folder / "images" / row["image"] for row in rows]
    masks = [read_photo(folder / "masks" / f"{photo.stem}.png").rgb()[..., 0] for photo in photos]
    return list(zip(photos, masks, (float(row["closure_pct"]) for row in rows)))


def white_board_subjects(folder: Path) -> list[Subject]:
    return [
        _centred(Subject(read_photo(photo).rgb(), mask > 64, mask > 192, None, np.nan, True))
        for photo, mask, _ in white_board_labels(folder, "train")
    ]


def wgisd_subjects(coco_file: Path) -> list[Subject]:
    """Clusters that have a mask, with the berry points that lie inside it."""
    coco, subjects = json.loads(coco_file.read_bytes()), []
    for image in coco["images"]:
        path = coco_file.parent / "images" / image["file_name"]
        rgb = read_photo(path).rgb()
        points = np.loadtxt(coco_file.parent / "berries" / f"{path.stem}.txt", ndmin=2)
        columns, rows = points.astype(int).T
        for label in coco["annotations"]:
            if label["image_id"] != image["id"] or "segmentation" not in label:
                continue
            outline = coco_masks.decode(label["segmentation"])
            centres = points[outline[rows, columns] > 0]
            if len(centres) >= 10:
                distances = np.linalg.norm(centres[:, None] - centres, axis=-1)
                # Berries mostly touch, so the second nearest is about one diameter away.
                diameter_px = float(np.median(np.sort(distances)[:, 2]))
                subjects.append(_centred(Subject(rgb, outline, None, centres, diameter_px, True)))
    return subjects


def simulated_subjects(rng: np.random.Generator, count: int) -> list[Subject]:
    subjects, berry_px = [], 20
    for _ in range(count):
        berries = int(np.exp(rng.uniform(np.log(15), np.log(150))))
        shape = fruit.ClusterShape.random(rng, berries, 99 - 57 * rng.random() ** 1.5)
        colour = np.array(BERRY_COLOURS[rng.choice(5, p=[0.35, 0.35, 0.1, 0.1, 0.1])], float)
        rgb = draw_cluster(shape, berry_px, colour * rng.uniform(0.7, 1.25), rng).pixels
        centres_px = shape.in_pixels(berry_px)[0]
        subject = Subject(rgb, *shape.masks(berry_px), centres_px, berry_px, False)
        subjects.append(_centred(subject))
    return subjects


def _centred(subject: Subject) -> Subject:
    left, top, width, height = cv2.boundingRect(subject.outline.astype(np.uint8))
    scale = min(CLUSTER_HEIGHT_PX / height, CLUSTER_WIDTH_PX / width)
    side_px = round(CANVAS_PX / scale)
    corner = np.array([left + (width - side_px) // 2, top + (height - side_px) // 2])
    shift = np.column_stack([np.eye(2), -corner])

    def moved(image: Pixels) -> Pixels:
        return resize(cv2.warpAffine(image, shift, (side_px, side_px)), CANVAS_PX, CANVAS_PX)

    def moved_mask(mask: Pixels) -> Pixels:
        return moved(mask.astype(np.uint8) * 255)

    scale = CANVAS_PX / side_px
    return Subject(
        moved(subject.rgb),
        moved_mask(subject.outline),
        None if subject.berries is None else moved_mask(subject.berries),
        None if subject.centres_px is None else (subject.centres_px - corner + 0.5) * scale - 0.5,
        subject.diameter_px * scale,
        subject.has_background,
    )
