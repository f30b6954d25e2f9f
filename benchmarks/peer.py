"""Ultralytics' `predict` on folders of JPEGs. It runs in its own environment, without a network.

peer.py WORK_FOLDER IMAGES...    prints one line of JSON for each model, format and batch
"""

from __future__ import annotations

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

SIZE_PX = [640, 384]  # what its default of 640 makes of an upright frame
TRIAL_FRAMES = 40
FORMATS: dict[str, dict[str, Any]] = {
    "onnx": {"format": "onnx", "simplify": False},
    "openvino": {"format": "openvino"},
    "openvino int8": {"format": "openvino", "int8": True},
    "openvino int8, batch 8": {"format": "openvino", "int8": True, "batch": 8, "dynamic": True},
}


def main(work: Path, folders: list[Path]) -> None:
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_CONFIG_DIR=str(work))
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    from ultralytics import YOLO, settings

    settings.update(sync=False)
    images = sorted(folders[0].glob("*.jpg"))
    (work / "images").mkdir(exist_ok=True)
    for image in images[:8]:
        (work / "images" / image.name).write_bytes(image.read_bytes())
    data = {"path": str(work), "train": "images", "val": "images", "names": ["cluster"]}
    (work / "data.yaml").write_text(json.dumps(data))
    (work / "trial.txt").write_text("\n".join(map(str, images[:TRIAL_FRAMES])))
    for name, task in (("yolo11n-seg", "segment"), ("yolo11n", "detect"), ("yolov5s", "detect")):
        models = {"pytorch": (YOLO(f"{name}.yaml"), 1)}
        for label, options in FORMATS.items() if "11" in name else ():
            folder = work / f"{name} {label}"
            if not (exported := [*folder.glob("*_model"), *folder.glob("*.onnx")]):
                folder.mkdir(exist_ok=True)
                models["pytorch"][0].save(folder / f"{name}.pt")
                untrained = YOLO(folder / f"{name}.pt")
                calibration = {"data": str(work / "data.yaml")} if "int8" in options else {}
                exported = [untrained.export(imgsz=SIZE_PX, **options, **calibration)]
            models[label] = YOLO(exported[0], task), options.get("batch", 1)
        trials = {label: _rate(*model, work / "trial.txt") for label, model in models.items()}
        best = max(trials, key=trials.__getitem__)
        rates = [_rate(*models[best], folder) for folder in folders] if "11" in name else []
        print(
            json.dumps({"model": name, "trials": trials, "best": best, "rates": rates}), flush=True
        )


def _rate(model: Any, batch: int, source: Path) -> float:
    """Frames a second once it is loaded and warm, from file to result."""
    options = {"stream": True, "imgsz": SIZE_PX, "batch": batch, "verbose": False}
    if model.predictor is None:
        model.predict([np.zeros((1280, 720, 3), np.uint8)] * batch, **{**options, "stream": False})
    start_s = time.perf_counter()
    count = sum(1 for _ in model.predict(source, **options))
    return count / (time.perf_counter() - start_s)


if __name__ == "__main__":
    main(Path(sys.argv[1]), list(map(Path, sys.argv[2:])))
