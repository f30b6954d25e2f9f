"""The whole kit on simulated devices, with a viewer attached: latency, drops and memory.

python -m benchmarks.soak [--minutes 30] [--frames FOLDER]

With --frames the cameras loop those. Without, the simulator renders on the cores being measured.
"""

import math
import tempfile
from pathlib import Path
from typing import Optional

import numpy as np
import typer

from tests.support import environments
from vinescan.perception.image_files import images_in
from vinescan.perception.images import read_photo

WARM_UP_S = 60


def main(minutes: float = 30, frames: Optional[Path] = None) -> None:
    duration_s = round(minutes * 60)
    rows = math.ceil(duration_s / 60) + 2
    scenario = {"seed": 6000, "rows": rows, "row_length_m": 200, "alleys": list(range(1, rows))}
    samples_s = np.linspace(min(WARM_UP_S, duration_s / 4), duration_s, 7).tolist()
    events = [
        (0, "view_from_afar", ""),
        *((s, "note_memory", "") for s in samples_s),
        (duration_s, "end", ""),
    ]
    environments.build_workspace().check_returncode()
    with tempfile.TemporaryDirectory() as scratch:
        if frames:
            files = images_in(frames.iterdir())
            np.save(Path(scratch, "footage.npy"), [np.rot90(read_photo(f).rgb()) for f in files])
        heard, _ = environments.run_kit(Path(scratch), scenario, events)
        recorded_gb = sum(path.stat().st_size for path in Path(scratch).rglob("*.mcap")) / 1e9

    seen = [o for o in heard["observation"] if o["stamp_ns"] > heard["start_ns"] + 5e9]
    delays_ms = [
        (o["heard_s"] * 1e9 + heard["clock_offset_ns"] - o["stamp_ns"]) / 1e6 for o in seen
    ]
    span_s = (seen[-1]["stamp_ns"] - seen[0]["stamp_ns"]) / 1e9
    print(
        f"{len(seen)} observations in {span_s:.0f} s; the cameras exposed {30 * span_s:.0f} frames"
    )
    print(
        "Capture to observation, ms (median, 99%, most):",
        np.percentile(delays_ms, [50, 99, 100]).round(),
    )
    print("Perception:", heard["diagnostics"]["vinescan: perception"])
    print("Mapper:", heard["diagnostics"]["vinescan: mapper"])
    print(f"Recorded {recorded_gb:.1f} GB. Deaths: {heard.get('deaths', 'none')}.")
    print("Alerts:", sorted({alert["kind"] for alert in heard.get("alerts", [])}) or "none")
    print(" Own MB, at minute...", *(f"{time_s / 60:5.0f}" for time_s in samples_s))
    for name in heard["memory_mb"][0]:
        print(f"{name:>21}", *(f"{sample[name]:5.0f}" for sample in heard["memory_mb"]))
    totals = (sum(sample.values()) - sample["simulator"] for sample in heard["memory_mb"])
    print("all but the simulator", *(f"{total:5.0f}" for total in totals))


if __name__ == "__main__":
    typer.run(main)
