"""`vinescan replay` beside Ultralytics and the papers' networks, on the same JPEGs in one run.

python -m benchmarks.speed DATA [--everything]

--everything goes on to every other command, a whole night's map and the ROS paths.
"""

from __future__ import annotations

import json
import subprocess
import sys
import sysconfig
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any
from unittest import mock

import typer

from benchmarks.timing import run_command
from tests.support.environments import ROOT, in_private_network
from tests.support.row_drive import write_row_drive
from vinescan.bags import topics
from vinescan.bags.decode import decode
from vinescan.bags.reader import BagReader
from vinescan.perception import perceiver
from vinescan.perception.images import read_photo
from vinescan.perception.observation import VERDICTS
from vinescan.perception.perceiver import Frame, Perceiver
from vinescan.simulation.scenario import Scenario
from vinescan.simulation.simulate import simulate

PEER_VENV = ROOT / ".venv-peer"
REPEATS = 6  # of the 300 real frames, for each of two cameras: two minutes of a drive


def main(data: Path, everything: bool = False) -> None:
    real = sorted((data / "night_row").resolve().glob("*.jpg"), reverse=True)
    real += sorted((data / "night").resolve().rglob("*.jpg"))
    peer_python = _peer_python()
    with tempfile.TemporaryDirectory() as scratch:
        sets = {"real night frames": real, "simulated, with closure": _rendered(Path(scratch))}
        folders = {name: Path(scratch, str(number)) for number, name in enumerate(sets)}
        rates = [_replay(name, sets[name], folder) for name, folder in folders.items()]
        for folder, files in zip(folders.values(), sets.values()):
            (folder / "once").mkdir()
            for number, file in enumerate(files):
                (folder / f"once/{number:04}.jpg").symlink_to(file)
        peer = [peer_python, "-I", ROOT / "benchmarks/peer.py", PEER_VENV]
        command = in_private_network([*peer, *(folder / "once" for folder in folders.values())])
        said = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        results = [json.loads(line) for line in said.splitlines() if line.startswith('{"model"')]
        for result in results[:2]:
            trials = ", ".join(f"{label} {rate:.0f}" for label, rate in result["trials"].items())
            print(f"{result['model']}, frames/s in trials: {trials}")
            for name, ours, theirs in zip(sets, rates, result["rates"]):
                print(f"  {name}: {theirs:.1f} frames/s; replay is {ours / theirs:.2f} times that")
        _print_cost(sets, 1 / results[2]["trials"]["pytorch"])
    for name in ("commands", "night", "live", "soak") if everything else ():
        arguments: dict[str, list[object]] = {
            "commands": [data],
            "live": [data],
            "soak": ["--frames", data / "night_row"],
        }
        command = [sys.executable, "-m", f"benchmarks.{name}", *map(str, arguments.get(name, ()))]
        subprocess.run(command, check=True)


def _replay(name: str, images: list[Path], folder: Path) -> float:
    """Frames a second, with start-up, mapping and the report included."""
    sources = write_row_drive(images * REPEATS, folder)
    run_command("", "import", *sources, "--row-spacing", 3, "--out", folder / "bag")
    seconds = run_command(f"replay, {name}", "replay", folder / "bag", "--out", folder / "survey")
    summary = json.loads((folder / "survey/summary.json").read_text())
    count, tossed = (
        summary["frames_analyzed"],
        sum(summary["frames_left_out"][v] for v in VERDICTS[1:]),
    )
    print(
        f"  {count} of {summary['frames_total']} analysed, {tossed} tossed: "
        f"{count / seconds:.1f} frames/s"
    )
    return float(count / seconds)


def _rendered(folder: Path) -> list[Path]:
    simulate(Scenario(seed=8000, rows=2, row_length_m=25, alleys=(1,)), folder / "simulation")
    files = []
    for number, message in enumerate(BagReader(folder / "simulation/bag").messages(topics.IMAGES)):
        frame: Any = decode(message.topic, message.data)
        files.append(folder / f"{frame.side}{number:04}.jpg")
        files[-1].write_bytes(frame.jpeg)
    return sorted(files)


def _print_cost(sets: dict[str, list[Path]], yolov5s_s: float) -> None:
    from benchmarks.papers import chain_seconds, multiply_adds

    ours, scout = Perceiver(), multiply_adds("scout", (1, 864, 480, 3))
    for name, images in sets.items():
        frames = [Frame("left", 0, image.read_bytes()) for image in images]
        with mock.patch.object(ours.berry_network, "run", wraps=ours.berry_network.run) as run:
            gated = list(ours.observe_all(frames))
        shapes = Counter(call.args[0].shape for call in run.call_args_list)
        berry = sum(n * multiply_adds("berry", (1, *s)) for s, n in shapes.items()) / len(frames)
        with mock.patch.object(perceiver, "is_plainly_smeared", return_value=False):
            ungated = list(ours.observe_all(frames))
        closures = [
            [pct for seen in each for pct in seen.clusters["closure_pct"].tolist() if pct > 0]
            for each in (gated, ungated)
        ]
        with_gate, without = (f"{len(c)} of mean {sum(c) / max(len(c), 1):.2f}%" for c in closures)
        print(
            f"{name}: {run.call_count / len(frames):.2f} berry crops and {scout / 1e9:.2f} + "
            f"{berry / 1e9:.2f} G multiply-adds a frame. Closures: {with_gate}; with every smear "
            f"measured too, {without}"
        )
    chain = {"YOLOv5s": yolov5s_s, **chain_seconds(read_photo(sets["real night frames"][0]).rgb())}
    print("The papers' chain, s a frame:", ", ".join(f"{n} {s:.2f}" for n, s in chain.items()))
    print(f"  {sum(chain.values()):.1f} s in all")


def _peer_python() -> Path:
    """It borrows our PyTorch and runtimes, so that both sides have the same versions."""
    python, stamp = PEER_VENV / "bin/python", PEER_VENV / "installed"
    if not stamp.exists():
        subprocess.run([sys.executable, "-m", "venv", PEER_VENV], check=True)
        (packages,) = PEER_VENV.glob("lib/*/site-packages")
        (packages / "dev.pth").write_text(sysconfig.get_path("purelib"))
        install = [python, "-m", "pip", "install", "--quiet"]
        subprocess.run([*install, "nncf", "requests"], check=True)
        subprocess.run([*install, "--no-deps", "ultralytics==8.4.190"], check=True)
        stamp.touch()
    return Path(python)


if __name__ == "__main__":
    typer.run(main)
