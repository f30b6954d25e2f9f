"""The scout's network beside other detectors' ONNX files, on one core and one back end.

python -m benchmarks.cost yolo11n.onnx
"""

import time
from pathlib import Path
from typing import List

import numpy as np
import typer

from vinescan.engines import Backend, choose_backend, open_engine, read_signature
from vinescan.perception.models import MODELS_FOLDER

KIT_INPUT = (1, 864, 480, 3)


def main(peers: List[Path], backend: Backend = Backend.AUTO) -> None:
    inputs = {MODELS_FOLDER / "scout.onnx": np.zeros(KIT_INPUT, np.uint8)}
    for peer in peers:
        inputs[peer] = np.zeros(
            [side or 1 for side in read_signature(peer).input_shape], np.float32
        )
    engines = {model: open_engine(model, x.shape, backend) for model, x in inputs.items()}
    times_ms: dict[Path, list[float]] = {model: [] for model in inputs}
    for _ in range(200):
        for model, engine in engines.items():
            start_s = time.perf_counter()
            engine.run(inputs[model])
            times_ms[model].append(1000 * (time.perf_counter() - start_s))
    for model, times in times_ms.items():
        print(f"{choose_backend(backend).value}, {model.name} {inputs[model].shape}:", end=" ")
        print(f"{np.median(times):.1f} ms")


if __name__ == "__main__":
    typer.run(main)
