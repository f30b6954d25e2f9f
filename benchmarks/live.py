"""The ROS paths beside the kit's own, each on a small and a large input, with peak memory.

python -m benchmarks.live DATA
"""

from __future__ import annotations

import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import typer
from PIL import Image

from tests.support import environments, results
from tests.support.row_drive import write_row_drive

LEAF_CALLS = 20


def main(data: Path) -> None:
    frames = sorted((data / "night_row").resolve().glob("*.jpg"), reverse=True)  # they face right
    leaves = sorted((data / "leaves/val").resolve().glob("*/*"))[::12][:LEAF_CALLS]
    environments.build_workspace().check_returncode()
    for repeats, leaf_px, frame_width_px in ((1, (256, 256), 1280), (5, (4000, 3000), 1920)):
        with tempfile.TemporaryDirectory() as scratch:
            _play(frames * repeats, Path(scratch))
            _diagnose(leaves, leaf_px, Path(scratch))
            if environments.CV_BRIDGE.exists():
                heard, _ = environments.run_other_camera(Path(scratch), frame_width_px)
                _report(f"Raw image to JPEG, {frame_width_px} px", heard["took_s"], heard)
            else:
                print("Raw images are not timed without cv_bridge: see docs/development.md.")


def _play(images: list[Path], folder: Path) -> None:
    """Through the real nodes at real time, and checked against `vinescan replay`."""
    vinescan = [environments.ROS_VENV / "bin/python", "-m", "vinescan"]
    sources = write_row_drive(images, folder)
    bag, survey = folder / "bag", folder / "survey"
    subprocess.run(
        [*vinescan, "import", *sources, "--row-spacing", "3", "--out", bag],
        check=True,
        capture_output=True,
    )
    subprocess.run([*vinescan, "replay", bag, "--out", survey], check=True, capture_output=True)
    heard, log = environments.run_graph(bag, folder)
    print(*(line for line in log.splitlines() if "Played" in line))

    # Camera info is published just before its image. The listener may join after the first.
    sent_s = {info["stamp_ns"]: info["heard_s"] for info in heard["camera_info"]}
    timed = [seen for seen in heard["observation"] if seen["stamp_ns"] in sent_s]
    delays_s = [seen["heard_s"] - sent_s[seen["stamp_ns"]] for seen in timed]
    _report(f"Image to observation, {len(delays_s)} of {2 * len(images)} frames", delays_s, heard)
    for topic, fields in results.WINDOW_FIELDS.items():
        live, replayed = (
            results.final_values(results.read_topic(source, f"/vinescan/{topic}"), fields)
            for source in (folder / "recorded", survey / "bag")
        )
        print(f"Recorded {topic}: {len(live)} windows, equal to replay's: {live == replayed}")


def _diagnose(leaves: list[Path], size_px: tuple[int, int], folder: Path) -> None:
    photos = [folder / f"leaf_{number}.jpg" for number in range(len(leaves))]
    for leaf, photo in zip(leaves, photos):
        Image.open(leaf).resize(size_px).save(photo, quality=90)
    heard, _ = environments.run_in_ros("leaf_client.py", folder, *photos)
    if not all(answer["success"] for answer in heard["answers"]):
        raise SystemExit(f"The leaf service failed: {heard['answers']}")
    _report(f"Leaf service, {size_px[0]} px", [each["took_s"] for each in heard["answers"]], heard)


def _report(name: str, times_s: list[float], heard: dict[str, Any]) -> None:
    median_ms, slow_ms = 1000 * np.percentile(times_s, [50, 99])
    peaks = ", ".join(f"{node} {peak_mb} MB" for node, peak_mb in heard["peak_mb"].items())
    print(f"{name}: {median_ms:.0f} ms (99%: {slow_ms:.0f}); {peaks}", flush=True)


if __name__ == "__main__":
    typer.run(main)
