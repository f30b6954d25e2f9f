"""A diagnosis as every interface reports it, and as a picture."""

from __future__ import annotations

from typing import Any

import cv2

from vinescan.arrays import Flags, Pixels
from vinescan.leaf import UNKNOWN
from vinescan.leaf.advice import Advice
from vinescan.leaf.colours import Descriptors, describe
from vinescan.leaf.diagnosis import Diagnosis
from vinescan.perception.images import resize
from vinescan.perception.overlay import BOX_RGB, CANOPY_RGB, MASK_RGB

OVERLAY_SIDE_PX, CAPTION_PX = 800, 44
FIELDS = ("disease", "confidence", "severity_pct", "grade", "unknown_reason", "canopy_pct")


def result_of(diagnosis: Diagnosis, canopy: Flags, advice: Advice) -> dict[str, Any]:
    disease, reason, confidence, _, leaf = diagnosis
    severity_pct, canopy_pct = diagnosis.severity_pct, round(100 * float(canopy.mean()), 1)
    descriptors = dict.fromkeys(Descriptors._fields)
    if leaf and disease != UNKNOWN:
        descriptors = describe(leaf.rgb, leaf.outline, leaf.symptoms)._asdict()
    values = (
        disease,
        round(confidence, 3),
        None if severity_pct is None else round(severity_pct, 1),
        diagnosis.grade,
        reason or None,
        canopy_pct,
    )
    return {
        **dict(zip(FIELDS, values)),
        "descriptors": descriptors,
        "advice": advice.for_leaf(disease, diagnosis.grade, reason, canopy_pct),
    }


def caption_of(result: dict[str, Any]) -> str:
    words = result["disease"]
    if result["grade"]:
        words += f", {result['grade']} ({result['severity_pct']:.0f}% of the leaf)"
    elif result["unknown_reason"]:
        words += f" ({result['unknown_reason']})"
    return f"{words.replace('_', ' ')}; canopy {result['canopy_pct']:.0f}%"


def draw_diagnosis(diagnosis: Diagnosis, canopy: Flags, caption: str) -> Pixels:
    rgb, leaf, layers = diagnosis.rgb, diagnosis.leaf, [(canopy, CANOPY_RGB)]
    if leaf:
        layers.append((leaf.in_picture(leaf.outline, rgb.shape), BOX_RGB))
        layers.append((leaf.in_picture(leaf.symptoms, rgb.shape), MASK_RGB))
    scale = OVERLAY_SIDE_PX / max(rgb.shape[:2])
    overlay = resize(rgb, round(rgb.shape[1] * scale), round(rgb.shape[0] * scale))
    for mask, colour in layers:
        inside = cv2.resize(mask.view("u1") * 255, overlay.shape[1::-1]) // 128
        edges = cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        cv2.drawContours(overlay, edges, -1, colour, 2, cv2.LINE_AA)
    overlay = cv2.copyMakeBorder(overlay, 0, CAPTION_PX, 0, 0, cv2.BORDER_CONSTANT)
    corner, size = (10, len(overlay) - 15), min(0.7, overlay.shape[1] / 1000)
    white = (255, 255, 255)
    return cv2.putText(
        overlay, caption, corner, cv2.FONT_HERSHEY_SIMPLEX, size, white, 1, cv2.LINE_AA
    )
