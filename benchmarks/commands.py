"""Time and peak memory of each command, on a small and a large input.

python -m benchmarks.commands DATA_FOLDER
"""

from __future__ import annotations

import json
import tempfile
import time
from pathlib import Path
from threading import Event, Thread

import typer

from benchmarks.timing import run_command
from tests.support import nmea
from tests.support.devices import Terminal
from tests.support.row_drive import write_row_drive
from vinescan.settings import SIDES


def main(data: Path) -> None:
    frames = sorted((data / "night_row").resolve().glob("*.jpg"), reverse=True)
    log = (data / "gnss/swift-toolbox/piksi-relay-1min.sbp").read_bytes()
    with tempfile.TemporaryDirectory() as scratch:
        for repeats in (1, 5):
            folder, count = Path(scratch, str(repeats)), 2 * repeats * len(frames)
            sources, bag = write_row_drive(frames * repeats, folder), folder / "bag"
            run_command(
                f"import, {count} frames", "import", *sources, "--row-spacing", 3, "--out", bag
            )
            run_command(f"replay, {count} frames", "replay", bag, "--out", folder / "survey")
            run_command(f"recover, {count} frames", "recover", bag)
            labelling = folder / "survey", "--bag", bag, "--out", folder / "labels"
            run_command(f"prelabel, {count} frames", "prelabel", *labelling)
            table = folder / "closure.csv"
            rows = (
                f"2026-06-{day:02},{90 - 40 / day},{block}"
                for day in (1, 8, 15, 29)
                for block in range(4 * repeats - 3)
            )
            table.write_text("\n".join(["date,closure,block", *rows]))
            run_command(
                f"season, {4 * repeats - 3} blocks", "season", table, "--out", folder / "season"
            )
            (folder / "log.sbp").write_bytes(log * repeats)
            run_command(f"gnss, {661 * repeats} epochs", "gnss", folder / "log.sbp")
        for images in (frames[:1], frames):
            run_command(f"analyze, {len(images)} frames", "analyze", *images, "--json")
        run_command("--help", "--help")
        for leaves in (min((data / "leaves/val/esca").iterdir()), data / "leaves/val"):
            run_command(f"leaf, {leaves.name}", "leaf", leaves, "--json")
        for source in (data / "night/val", data / "night_row"):
            run_command(f"engines, {source.name}", "engines", "--frames", source)
        for name in ("day/val", "night/train"):
            run_command(f"score, {name}", "score", data / name)
        run_command("simulate, 120 m of row", "simulate", "--out", Path(scratch, "small"))
        large = ["--rows", 20, "--row-length", 170, "--no-render", "--out", Path(scratch, "large")]
        run_command("simulate --no-render, 1 ha", "simulate", *large)
        for name, size in (("small", "120 m of row"), ("large", "1 ha")):
            _weigh(Path(scratch, name), size)
        run_command("demo", "demo", "--out", Path(scratch, "demo"))
        _check_kit(Path(scratch))
        for name, steps in (("day/train", 2), ("night/train", 20)):
            training = "--data", data / name, "--steps", steps, "--out", Path(scratch, name)
            run_command(f"train scout, {steps} steps on {name}", "train", "scout", *training)


def _check_kit(folder: Path) -> None:
    """On software cameras, and pseudo-terminals for the receiver and the relay."""
    receiver, relay, is_done = Terminal(folder / "gnss"), Terminal(folder / "relay"), Event()

    def send_fixes() -> None:
        while not is_done.wait(0.1):
            receiver.write(nmea.epoch(time.time(), 38.5, -121.7, quality=4))

    Thread(target=send_fixes, daemon=True).start()
    file = folder / "kit.yaml"
    for sides in (SIDES[:1], SIDES):
        kit = {
            "row_spacing_m": 3,
            "cameras": {side: {"serial": str(number)} for number, side in enumerate(sides)},
            "gnss": {"port": str(receiver.path)},
            "lights": {"driver": "relay", "port": str(relay.path), "left": 1},
            "recording": {"folder": str(folder), "reserve_gb": 1, "mode": "results"},
        }
        file.write_text(json.dumps(kit))
        name = f"doctor, {len(sides)} cameras"
        run_command(name, "doctor", "--kit", file, module="benchmarks.with_cameras")
    is_done.set()
    run_command("lights-off", "lights-off", "--kit", file)


def _weigh(folder: Path, size: str) -> None:
    survey, harvest, lines = folder / "survey", folder / "clean.csv", folder / "blocks.geojson"
    run_command(f"replay, {size}", "replay", folder / "bag", "--blocks", lines, "--out", survey)
    run_command(
        f"monitor, {size}", "monitor", folder / "yield_monitor.csv", "--lag", 8, "--out", harvest
    )
    run_command(f"report, {size}", "report", survey)
    run_command(f"export, {size}", "export", survey, "--out", folder / "gis")
    for option, source in (("--samples", folder / "hand_samples.csv"), ("--monitor", harvest)):
        out = source.with_suffix(".yaml")
        run_command(
            f"calibrate {option}, {size}", "calibrate", survey, option, source, "--out", out
        )
    run_command(
        f"evaluate, {size}", "evaluate", survey, "--truth", harvest, "--out", folder / "scores"
    )


if __name__ == "__main__":
    typer.run(main)
