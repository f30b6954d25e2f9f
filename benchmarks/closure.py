"""Closure off the white board, and where it stops being measurable.

python -m benchmarks.closure DATA_FOLDER
"""

from __future__ import annotations

from pathlib import Path
from typing import Callable, Iterable, List, Optional

import cv2
import numpy as np
import typer

from vinescan.arrays import Floats, Pixels
from vinescan.labels import read_set
from vinescan.labels.example import Example, decode
from vinescan.perception.berries import MIN_BERRY_PX, closure_pct, read_cluster
from vinescan.perception.boxes import areas
from vinescan.perception.images import DecodedPicture, JpegPicture, encode_jpeg, resize
from vinescan.perception.perceiver import Perceiver
from vinescan.scoring.figures import mean_of

Change = Callable[[Pixels, float], Pixels]  # given the berries' width in pixels


def main(data: Path, model: Optional[List[Path]] = None) -> None:
    perceiver, examples = Perceiver(stand_ins=model or ()), read_set(data / "closure/val")
    truths_pct = np.array([_true_closure_pct(example) for example in examples])
    photos = [example.picture().rgb() for example in examples]
    scenes = [example.picture().rgb() for example in read_set(data / "day/val")]
    on_foliage = [_on_foliage(e, scenes[at % len(scenes)]) for at, e in enumerate(examples)]
    boxes_px = [np.asarray(example.boxes_px)[0] for example in examples]
    network = perceiver.berry_network
    widths_px = [read_cluster(network, *pair).diameter_px for pair in zip(photos, boxes_px)]

    def report(title: str, found_pct: Floats, clear_pct: Floats | None = None) -> None:
        given = np.isfinite(found_pct)
        line = f"{title}: {given.sum()} of {len(given)} measured"
        if given.any():
            line += f", error {mean_of(np.abs(found_pct - truths_pct)[given])}"
        if clear_pct is not None and np.isfinite(found_pct - clear_pct).any():
            rises_pct = found_pct - clear_pct
            line += f", rise: mean {np.nanmean(rises_pct):+.1f}, most {np.nanmax(rises_pct):+.1f}"
        print(line)

    def from_boxes(images: Iterable[Pixels], change: Change) -> Floats:
        found_pct = []
        for rgb, box_px, width_px in zip(images, boxes_px, widths_px):
            changed = JpegPicture(encode_jpeg(change(rgb, width_px))).rgb()
            reading = read_cluster(network, changed, box_px * len(changed) / len(rgb))
            found_pct.append(
                np.nan if reading.withheld_reason else closure_pct(reading.outline, reading.berry)
            )
        return np.array(found_pct)

    print("From the photo alone")
    report("  on foliage", _from_photos(perceiver, on_foliage))
    smallest = map(_shrunk_to(MIN_BERRY_PX + 1), photos, widths_px)
    report(f"  berries {MIN_BERRY_PX + 1} px wide", _from_photos(perceiver, smallest))
    for title, images in (("board", photos), ("foliage", on_foliage)):
        print(f"From the labelled box, on {title}")
        clear_pct = from_boxes(images, lambda rgb, _: rgb)
        changes = {f"berries {px} px wide": _shrunk_to(px) for px in (12, 8, 7, 6, 5, 4)}
        changes.update({f"smear of {b} berries": _smeared(b) for b in (0.2, 0.3, 0.4, 0.5, 0.7, 1)})
        changes.update({f"defocus of {b} berries": _defocused(b) for b in (0.05, 0.1, 0.15, 0.25)})
        changes.update({f"haze of {share}": _hazed(share) for share in (0.2, 0.4, 0.6, 0.8)})
        report("  clear", clear_pct)
        for name, change in changes.items():
            report(f"  {name}", from_boxes(images, change), clear_pct)


def _true_closure_pct(example: Example) -> float:
    assert example.filled
    assert example.masks
    assert example.masks[0]
    return 100 * float(decode(example.filled).sum() / decode(example.masks[0]).sum())


def _on_foliage(example: Example, scene: Pixels) -> Pixels:
    """The leaves above the fruit in a frame that no network was trained on."""
    assert example.filled
    rgb = example.picture().rgb()
    alpha = cv2.blur(decode(example.filled).astype(np.float32), (2, 2))
    return cv2.blendLinear(rgb, resize(scene[:300, 200:500], *rgb.shape[1::-1]), alpha, 1 - alpha)


def _from_photos(perceiver: Perceiver, images: Iterable[Pixels]) -> Floats:
    found_pct = []
    for rgb in images:
        clusters = perceiver.analyze(DecodedPicture(rgb)).findings.clusters
        clusters = clusters[np.isfinite(clusters["closure_pct"])]
        found_pct.append(
            clusters["closure_pct"][areas(clusters["box_px"]).argmax()] if len(clusters) else np.nan
        )
    return np.array(found_pct)


def _shrunk_to(berry_px: float) -> Change:
    def change(rgb: Pixels, width_px: float) -> Pixels:
        return resize(rgb, *np.rint(np.array(rgb.shape[1::-1]) * berry_px / width_px).astype(int))

    return change


def _smeared(berries: float) -> Change:
    return lambda rgb, width_px: cv2.blur(rgb, (max(1, round(berries * width_px)), 1))


def _defocused(berries: float) -> Change:
    return lambda rgb, width_px: cv2.GaussianBlur(rgb, (0, 0), berries * width_px)


def _hazed(share: float) -> Change:
    return lambda rgb, _: cv2.convertScaleAbs(rgb, alpha=1 - share, beta=170 * share)


if __name__ == "__main__":
    typer.run(main)
