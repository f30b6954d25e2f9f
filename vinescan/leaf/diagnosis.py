"""One photo to a disease, its severity and the canopy around it."""

from __future__ import annotations

import bisect
from pathlib import Path
from typing import Iterable, NamedTuple

import cv2
import numpy as np

from vinescan.arrays import Flags, Floats, Pixels
from vinescan.engines import Backend
from vinescan.leaf import (
    CLASSES,
    DISEASES,
    GRADES,
    HEALTHY,
    NO_LEAF,
    REFERENCE_SIDE_PX,
    SIDE_PX,
    UNFAMILIAR,
    UNKNOWN,
    UNSURE,
    colours,
)
from vinescan.leaf.views import close_window, square_view
from vinescan.perception import models
from vinescan.perception.images import DecodedPicture, Picture, resize
from vinescan.perception.perceiver import Perceiver

GRADE_STEPS_PCT = (20, 40, 60)
WORKING_SIDE_PX = 1000  # leaves a leaf that is a quarter of the photo wide its full detail
MIN_PHOTO_SIDE_PX = 96
MIN_LEAF_SHARE = 0.03  # of the square that holds the photo
MIN_CONFIDENCE, MAX_NO_LEAF_CHANCE = 0.7, 0.5
MAX_STRANGENESS = 1.7
MAX_HEALTHY_SEVERITY_PCT = 1.0
CLOSE_UP_ZOOM = 0.3  # brings leaves nearer to the size that the scout knows


class SeenLeaf(NamedTuple):
    window_px: tuple[int, int, int, int]  # in the working picture
    rgb: Pixels  # the window's square view, which the masks cover
    outline: Flags
    symptoms: Flags

    @property
    def severity_pct(self) -> float:
        return 100 * float(self.symptoms.sum() / max(self.outline.sum(), 1))

    def in_picture(self, mask: Flags, shape: tuple[int, ...]) -> Flags:
        left, top, right, bottom = self.window_px
        side_px, whole = max(right - left, bottom - top), np.zeros(shape[:2], bool)
        enlarged = cv2.resize(mask * np.uint8(255), (side_px, side_px)) > 127
        whole[top:bottom, left:right] = enlarged[: bottom - top, : right - left]
        return whole


class Diagnosis(NamedTuple):
    disease: str
    unknown_reason: str
    confidence: float  # the chance of the likeliest class, which may be a reason for `unknown`
    rgb: Pixels  # the working picture
    leaf: SeenLeaf | None

    @property
    def severity_pct(self) -> float | None:
        return self.leaf.severity_pct if self.leaf and self.disease != UNKNOWN else None

    @property
    def grade(self) -> str | None:
        if self.severity_pct is None or self.disease == HEALTHY:
            return None
        return GRADES[bisect.bisect(GRADE_STEPS_PCT, round(self.severity_pct, 1))]


class Diagnoser:
    """Keeps no state between pictures, so threads may share one."""

    def __init__(
        self,
        backend: Backend = Backend.AUTO,
        stand_ins: Iterable[Path | str] = (),
        blend_colours: bool = False,
    ) -> None:
        self._perceiver, self._blend_colours = Perceiver(backend, stand_ins), blend_colours
        # The blend can give the network's answer no more than its weight.
        self._least_confidence = MIN_CONFIDENCE * (colours.NETWORK_WEIGHT if blend_colours else 1)
        self._network = self._perceiver.networks[models.LEAF]
        self._classifier = self._perceiver.networks.get(models.LEAF_CLASSIFIER)

    def diagnose(self, picture: Picture) -> Diagnosis:
        """Find the leaf in the whole photo, and then look at it closely."""
        rgb = working_picture(picture)
        whole = self._network.run(square_view(rgb, SIDE_PX))
        outline, no_leaf_chance = (
            _largest(whole["leaf"][0]),
            whole["classes"][CLASSES.index(NO_LEAF)],
        )
        is_tiny = min(rgb.shape[:2]) < MIN_PHOTO_SIDE_PX
        if is_tiny or no_leaf_chance > MAX_NO_LEAF_CHANCE or outline.mean() < MIN_LEAF_SHARE:
            return Diagnosis(UNKNOWN, NO_LEAF, float(whole["classes"].max()), rgb, None)
        left, top, right, bottom = window_px = close_window(outline, *rgb.shape[1::-1])
        view = square_view(rgb[top:bottom, left:right], SIDE_PX)
        close = self._network.run(view)
        outline = _largest(close["leaf"][0])
        if outline.mean() < MIN_LEAF_SHARE or CLASSES[close["classes"].argmax()] == NO_LEAF:
            return Diagnosis(UNKNOWN, NO_LEAF, float(close["classes"].max()), rgb, None)
        leaf = SeenLeaf(window_px, view, outline, outline & _above_half(close["symptoms"][0]))
        chances = self._chances(close["classes"], rgb[top:bottom, left:right], leaf)
        reason = _doubt(chances, close["strangeness"], leaf.severity_pct, self._least_confidence)
        disease = UNKNOWN if reason else CLASSES[chances.argmax()]
        return Diagnosis(disease, reason, float(chances.max()), rgb, leaf)

    def canopy_mask(self, diagnosis: Diagnosis) -> Flags:
        """Over the working picture. The leaf itself is canopy too."""
        picture, leaf = DecodedPicture(diagnosis.rgb), diagnosis.leaf
        canopy = self._perceiver.finder.look(picture, CLOSE_UP_ZOOM if leaf else 1).canopy_mask()
        return canopy | leaf.in_picture(leaf.outline, canopy.shape) if leaf else canopy

    def _chances(self, classes: Floats, window_rgb: Pixels, leaf: SeenLeaf) -> Floats:
        chances, others = np.split(classes, [len(DISEASES)])
        if self._classifier:
            view = square_view(window_rgb, REFERENCE_SIDE_PX)
            chances = chances.sum() * self._classifier.run(view)["diseases"]
        if self._blend_colours:
            chances = colours.blended(chances, colours.heuristic_chances(leaf.rgb, leaf.outline))
        return np.concatenate([chances, others])


def working_picture(picture: Picture) -> Pixels:
    scale = min(1, WORKING_SIDE_PX / max(picture.width_px, picture.height_px))
    size_px = max(1, round(picture.width_px * scale)), round(picture.height_px * scale)
    rgb = picture.rgb(size_px[0])
    return rgb if rgb.shape[1] < 1.5 * size_px[0] else resize(rgb, *size_px)


def _doubt(chances: Floats, strangeness: Floats, severity_pct: float, least: float) -> str:
    best = int(chances.argmax())
    if CLASSES[best] not in DISEASES:
        return CLASSES[best]
    is_marked = CLASSES[best] == HEALTHY and severity_pct > MAX_HEALTHY_SEVERITY_PCT
    if is_marked or strangeness[best] > MAX_STRANGENESS:
        return UNFAMILIAR
    return UNSURE if chances[best] < least else ""


def _above_half(chances: Floats) -> Flags:
    return np.asarray(cv2.resize(chances, (SIDE_PX, SIDE_PX)) > 0.5)


def _largest(chances: Floats) -> Flags:
    count, numbers, stats, _ = cv2.connectedComponentsWithStats(_above_half(chances).view(np.uint8))
    return np.asarray(
        numbers == 1 + stats[1:, cv2.CC_STAT_AREA].argmax() if count > 1 else numbers > 0
    )
