"""Real frames through the real nodes at real time, checked against `vinescan replay`.

python -m benchmarks.live FOLDER_OF_FRAMES [--repeats 5]
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import typer

from tests.support import environments, results
from tests.support.row_drive import write_row_drive


def main(frames: Path, repeats: int = 1) -> None:
    images = sorted(frames.glob("*.jpg"), reverse=True) * repeats  # they face right
    environments.build_workspace().check_returncode()
    with tempfile.TemporaryDirectory() as scratch:
        folder, vinescan = Path(scratch), [environments.ROS_VENV / "bin/python", "-m", "vinescan"]
        sources = write_row_drive(images, folder)
        bag, survey = folder / "bag", folder / "survey"
        subprocess.run(
            [*vinescan, "import", *sources, "--row-spacing", "3", "--out", bag], check=True
        )
        subprocess.run([*vinescan, "replay", bag, "--out", survey], check=True)
        heard, log = environments.run_graph(bag, folder)
        print(*(line for line in log.splitlines() if "Played" in line))

        # Camera info is published just before its image.
        sent_s = {info["stamp_ns"]: info["heard_s"] for info in heard["camera_info"]}
        delays_ms = [1000 * (o["heard_s"] - sent_s[o["stamp_ns"]]) for o in heard["observation"]]
        print(f"Observations: {len(delays_ms)} of {2 * len(images)}")
        print("Image to observation, ms (median, 99%):", np.percentile(delays_ms, [50, 99]).round())
        for topic, fields in results.WINDOW_FIELDS.items():
            live, replayed = (
                results.final_values(results.read_topic(source, f"/vinescan/{topic}"), fields)
                for source in (folder / "recorded", survey / "bag")
            )
            print(f"Recorded {topic}: {len(live)} windows, equal to replay's: {live == replayed}")


if __name__ == "__main__":
    typer.run(main)
