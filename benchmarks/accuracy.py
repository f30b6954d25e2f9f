"""The shipped networks on validation data, through the run-time code.

python -m benchmarks.accuracy DATA_FOLDER
"""

from __future__ import annotations

import json
from pathlib import Path

import cv2
import numpy as np
import typer

from vinescan.arrays import Floats
from vinescan.perception.berries import Crop, closure_pct, measure_berries
from vinescan.perception.images import read_photo
from vinescan.perception.perceiver import Perceiver
from vinescan.training.berry_subjects import white_board_labels
from vinescan.training.datasets import list_yolo_images
from vinescan.training.scoring import ap50, detect_folder, with_interval


def main(data: Path) -> None:
    perceiver = Perceiver()
    for name in ("night/val", "day/val"):
        _detection(perceiver, data, name)
    _white_board_closure(perceiver, data / "closure")
    _berry_counts(perceiver, data / "wgisd")
    for name in ("night/val", "day/val"):
        analyses = [perceiver.analyze(read_photo(path)) for path in list_yolo_images(data / name)]
        closures_pct = np.concatenate([analysis.clusters["closure_pct"] for analysis in analyses])
        measured = np.isfinite(closures_pct).sum()
        print(f"{name}: closure measured on {measured} of {len(closures_pct)} clusters")


def _detection(perceiver: Perceiver, data: Path, name: str) -> None:
    images = detect_folder(perceiver.scout, data / name)
    print(f"{name} AP50:", with_interval(lambda at: ap50([images[i] for i in at]), len(images)))


def _white_board_closure(perceiver: Perceiver, folder: Path) -> None:
    errors, given = [], 0
    for photo, mask, reference_pct in white_board_labels(folder, "val"):
        left, top, width, height = cv2.boundingRect(mask)
        rgb, box_px = read_photo(photo).rgb(), np.array([left, top, left + width, top + height])
        outline, berry, _ = perceiver.berry_network.run(Crop.around(box_px).cut(rgb))["maps"]
        errors.append(closure_pct(outline, berry) - reference_pct)
        given += measure_berries(perceiver.berry_network, rgb, box_px) is not None
    print("closure val, true boxes, mean absolute error in points:", _mean(np.abs(errors)))
    print(f"  {given} of them pass the limits on berry size and blur")


def _berry_counts(perceiver: Perceiver, folder: Path) -> None:
    from pycocotools import mask as coco_masks

    coco, errors_pct = json.loads((folder / "berries_val.json").read_bytes()), []
    names = {image["id"]: Path(image["file_name"]) for image in coco["images"]}
    labels = [label for label in coco["annotations"] if "segmentation" in label]
    for label in labels:
        name, (left, top, width, height) = names[label["image_id"]], label["bbox"]
        columns, rows = np.loadtxt(folder / "berries" / f"{name.stem}.txt").astype(int).T
        count = int(coco_masks.decode(label["segmentation"])[rows, columns].sum())
        rgb = read_photo(folder / "images" / name).rgb()
        box_px = np.array([left, top, left + width, top + height])
        if count and (berries := measure_berries(perceiver.berry_network, rgb, box_px)):
            errors_pct.append(100 * (len(berries.centres_px) / count - 1))
    print(f"WGISD val, true boxes of {len(labels)} masked clusters, berry count error in %:")
    print(
        f"  absolute: median {np.median(np.abs(errors_pct)):.0f}, mean", _mean(np.abs(errors_pct))
    )


def _mean(values: Floats) -> str:
    return with_interval(lambda at: float(values[at].mean()), len(values))


if __name__ == "__main__":
    typer.run(main)
