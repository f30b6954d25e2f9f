"""Single clusters from each source, at one size and with whichever labels the source has."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterator

import cv2
import numpy as np

from vinescan.arrays import Flags, Floats, Pixels
from vinescan.labels.example import Example, box_of, decode, patches_of
from vinescan.perception.images import resize
from vinescan.simulation import fruit
from vinescan.simulation.sprites import draw_cluster

CANVAS_PX = 400
CLUSTER_PX = 240  # along its longer side
USUAL_BERRIES_IN_VIEW = 55
MIN_POINTS = 4
UNKNOWN = 128
BERRY_COLOURS = (fruit.GREEN_RGB, fruit.RIPE_RGB, (170, 175, 90), (60, 60, 90), (140, 75, 100))


@dataclass(frozen=True, eq=False)
class Subject:
    rgb: Pixels
    outline: Pixels  # its box, filled, where there is no mask
    has_mask: bool = True
    berries: Pixels | None = None  # 255 or 0; model-labelled ones are UNKNOWN in places
    centres_px: Floats | None = None  # of every berry on the canvas, from pixel corners
    diameter_px: float = np.nan
    can_be_cut_out: bool = False
    has_background: bool = True

    @property
    def rough_diameter_px(self) -> float:
        """Enough to say how much blur is too much."""
        if np.isfinite(self.diameter_px):
            return self.diameter_px
        area_px = np.count_nonzero(self.outline if self.berries is None else self.berries)
        return float(np.sqrt(4 / np.pi * area_px / USUAL_BERRIES_IN_VIEW))


def subjects_of(example: Example) -> Iterator[Subject]:
    rgb = example.picture().rgb()
    filled = decode(example.filled) if example.filled else None
    for outline, has_mask in _outlines(example, rgb.shape[:2]):
        points_px, diameter_px = example.berries_px, np.nan
        if points_px is not None:
            columns, rows = np.clip(points_px, 0, np.subtract(rgb.shape[1::-1], 1)).astype(int).T
            own_px = points_px[outline[rows, columns]]
            if len(own_px) < MIN_POINTS:
                continue
            diameter_px = _diameter_px(own_px)
        elif not has_mask:
            continue
        berries = None if filled is None else filled & outline
        labels = has_mask, berries, points_px, diameter_px
        yield _centred(Subject(rgb, outline, *labels, can_be_cut_out=filled is not None))


def simulated_subjects(rng: np.random.Generator, count: int) -> list[Subject]:
    subjects, berry_px = [], 24
    for _ in range(count):
        berries = int(np.exp(rng.uniform(np.log(15), np.log(150))))
        shape = fruit.ClusterShape.random(rng, berries, 99 - 62 * rng.random() ** 1.3)
        colour = np.array(BERRY_COLOURS[rng.choice(5, p=[0.45, 0.3, 0.1, 0.08, 0.07])], float)
        rgb = draw_cluster(shape, berry_px, colour * rng.uniform(0.7, 1.25), rng).pixels
        outline, filled = shape.masks(berry_px)
        labels = filled, shape.in_pixels(berry_px)[0] + 0.5, berry_px
        subject = Subject(rgb, outline, True, *labels, can_be_cut_out=True, has_background=False)
        subjects.append(_centred(subject))
    return subjects


def _outlines(example: Example, shape: tuple[int, ...]) -> Iterator[tuple[Flags, bool]]:
    boxes_px, points_px = example.boxes_px, example.berries_px
    if boxes_px is None and points_px is not None and len(points_px) >= MIN_POINTS:
        near = np.zeros(shape, np.uint8)  # points alone: berries that touch make one cluster
        radius_px = round(_diameter_px(points_px))
        for point_px in points_px.astype(int).tolist():
            cv2.circle(near, point_px, radius_px, (1,), cv2.FILLED)
        boxes_px = np.reshape([box_of(patch) for patch in patches_of(near, 1)], (-1, 4))
    for index, box_px in enumerate(() if boxes_px is None else boxes_px):
        mask = example.masks[index] if example.masks else None
        outline = decode(mask) if mask else np.zeros(shape, bool)
        if not mask:
            x1, y1, x2, y2 = box_px.round().astype(int)
            outline[y1:y2, x1:x2] = True
        if outline.any():
            yield outline, bool(mask)


def _diameter_px(points_px: Floats) -> float:
    """Berries mostly touch, so the second nearest is about one diameter away."""
    distances_px = np.linalg.norm(points_px[:300, None] - points_px, axis=-1)
    return max(2.0, float(np.median(np.sort(distances_px)[:, 2])))


def _centred(subject: Subject) -> Subject:
    left, top, width, height = cv2.boundingRect(subject.outline.astype(np.uint8))
    side_px = round(CANVAS_PX / CLUSTER_PX * max(width, height))
    corner = np.array([left + (width - side_px) // 2, top + (height - side_px) // 2])
    shift, scale = np.column_stack([np.eye(2), -corner]), CANVAS_PX / side_px

    def moved(image: Pixels) -> Pixels:
        return resize(cv2.warpAffine(image, shift, (side_px, side_px)), CANVAS_PX, CANVAS_PX)

    def moved_mask(mask: Pixels) -> Pixels:
        return moved(mask.astype(np.uint8) * 255)

    return Subject(
        moved(subject.rgb),
        moved_mask(subject.outline),
        subject.has_mask,
        None if subject.berries is None else moved_mask(subject.berries),
        None if subject.centres_px is None else (subject.centres_px - corner) * scale,
        subject.diameter_px * scale,
        subject.can_be_cut_out,
        subject.has_background,
    )
