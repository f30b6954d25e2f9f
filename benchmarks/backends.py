"""Speed and agreement of the installed back ends, side by side.

python -m benchmarks.backends FOLDER_OF_FRAMES
"""

import time
from pathlib import Path

import numpy as np
import typer

from vinescan.engines import Backend, choose_backend
from vinescan.errors import VinescanError
from vinescan.mapping.closure import CLOSURE_PCT
from vinescan.mapping.frames import FRAME, summarise
from vinescan.parallel import ordered_map
from vinescan.perception.perceiver import Frame, Perceiver


def main(folder: Path) -> None:
    frames = [Frame("left", 0, path.read_bytes()) for path in sorted(folder.glob("*.jpg"))]
    for backend in (Backend.ONNXRUNTIME, Backend.OPENVINO, Backend.TENSORRT):
        try:
            perceiver = Perceiver(choose_backend(backend))
        except VinescanError as error:
            print(error)
            continue
        perceiver.warm_up()
        seconds = []
        for _ in range(3):
            start_s = time.perf_counter()
            observations = list(ordered_map(perceiver.observe, frames))
            seconds.append(time.perf_counter() - start_s)
        totals = np.array([summarise(observation) for observation in observations], FRAME)
        readings = totals["readings"][..., CLOSURE_PCT]
        count = np.isfinite(readings).sum()
        print(
            f"{backend.value}: {len(frames) / np.median(seconds):.0f} frames/s; per frame "
            f"{totals['area_px2'].mean():.0f} px2 of fruit and {totals['clusters'].mean():.2f} "
            f"clusters; closure {np.nansum(readings) / max(count, 1):.2f}% "
            f"from {count} readings"
        )


if __name__ == "__main__":
    typer.run(main)
