"""Time and peak memory of each command, on a small and a large input.

python -m benchmarks.commands DATA_FOLDER
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import typer

from tests.support.row_drive import write_row_drive


def main(data: Path) -> None:
    frames = sorted((data / "night_row").resolve().glob("*.jpg"), reverse=True)
    log = (data / "gnss/swift-toolbox/piksi-relay-1min.sbp").read_bytes()
    with tempfile.TemporaryDirectory() as scratch:
        for repeats in (1, 15):
            folder, count = Path(scratch, str(repeats)), 2 * repeats * len(frames)
            sources, bag = write_row_drive(frames * repeats, folder), folder / "bag"
            _run(f"import, {count} frames", "import", *sources, "--row-spacing", 3, "--out", bag)
            _run(f"replay, {count} frames", "replay", bag, "--out", folder / "survey")
            _run(f"recover, {count} frames", "recover", bag)
            labelling = folder / "survey", "--bag", bag, "--out", folder / "labels"
            _run(f"prelabel, {count} frames", "prelabel", *labelling)
            table = folder / "closure.csv"
            rows = (
                f"2026-06-{day:02},{90 - 40 / day},{block}"
                for day in (1, 8, 15, 29)
                for block in range(4 * repeats - 3)
            )
            table.write_text("\n".join(["date,closure,block", *rows]))
            _run(f"season, {4 * repeats - 3} blocks", "season", table, "--out", folder / "season")
            (folder / "log.sbp").write_bytes(log * repeats)
            _run(f"gnss, {661 * repeats} epochs", "gnss", folder / "log.sbp")
        for images in (frames[:1], frames):
            _run(f"analyze, {len(images)} frames", "analyze", *images, "--json")
        for name in ("day/val", "night/train"):
            _run(f"score, {name}", "score", data / name)
        _run("simulate, 120 m of row", "simulate", "--out", Path(scratch, "small"))
        large = ["--rows", 20, "--row-length", 170, "--no-render", "--out", Path(scratch, "large")]
        _run("simulate --no-render, 1 ha", "simulate", *large)
        for name, size in (("small", "120 m of row"), ("large", "1 ha")):
            _weigh(Path(scratch, name), size)


def _weigh(folder: Path, size: str) -> None:
    survey, harvest, lines = folder / "survey", folder / "clean.csv", folder / "blocks.geojson"
    _run(f"replay, {size}", "replay", folder / "bag", "--blocks", lines, "--out", survey)
    _run(f"monitor, {size}", "monitor", folder / "yield_monitor.csv", "--lag", 8, "--out", harvest)
    for option, source in (("--samples", folder / "hand_samples.csv"), ("--monitor", harvest)):
        out = source.with_suffix(".yaml")
        _run(f"calibrate {option}, {size}", "calibrate", survey, option, source, "--out", out)
    _run(f"evaluate, {size}", "evaluate", survey, "--truth", harvest, "--out", folder / "scores")


def _run(name: str, *arguments: object) -> None:
    command, start_s = [sys.executable, "-m", "vinescan", *map(str, arguments)], time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{name} failed.")
    print(
        f"{name}: {time.perf_counter() - start_s:.1f} s, {usage.ru_maxrss / 1e3:.0f} MB", flush=True
    )


if __name__ == "__main__":
    typer.run(main)
