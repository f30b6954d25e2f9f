"""The mapper, the live map and the report at the end of a five-hour night.

The track is simulated and every frame holds the same clusters, so this measures cost alone.

python -m benchmarks.night [--rows 110]
"""

from __future__ import annotations

import dataclasses
import resource
import tempfile
import time
from pathlib import Path
from typing import Callable, TypeVar

import typer

from vinescan.display.map_view import MapView
from vinescan.mapping.inputs import CameraInfo, Position, Velocity
from vinescan.mapping.live import WindowFeed
from vinescan.mapping.mapper import Mapper
from vinescan.settings import SIDES, Settings
from vinescan.simulation.drive import Drive, View
from vinescan.simulation.observations import observe
from vinescan.simulation.receiver import simulate_fixes
from vinescan.simulation.scenario import Scenario
from vinescan.simulation.vineyard import Vineyard
from vinescan.survey.files import write_survey

Result = TypeVar("Result")


def main(rows: int = 110) -> None:
    scenario = Scenario(rows=rows, row_length_m=500)
    vineyard, mapper = Vineyard(scenario), Mapper()
    fixes = list(simulate_fixes(Drive(vineyard)))
    seen = observe(vineyard, View("left", 0, 1, 1, 10.0, 1.1, 0.0, 3.3))
    mapper.add(Settings(kit=scenario.kit.model_copy(update={"window_length_m": 2.7})))
    for side in SIDES:
        mapper.add(CameraInfo(side, 0, scenario.intrinsics))

    def add(span: slice) -> None:
        for stamp_ns, fix in fixes[span]:
            mapper.add(Position(stamp_ns, fix.longitude, fix.latitude, fix.sigma_m))
            mapper.add(Velocity(stamp_ns, fix.velocity_m_s or 0j))
            first_ns = -stamp_ns // 10**8 % 2 * 10**8 // 3
            for offset_ns in range(first_ns, 10**8, 2 * 10**8 // 3 + 1):
                for side in SIDES:
                    mapper.add(dataclasses.replace(seen, side=side, stamp_ns=stamp_ns + offset_ns))

    feed, view = WindowFeed(mapper), MapView(mapper)
    _timed("Taking in the night", lambda: add(slice(-300)))
    _timed("Mapping it", feed.news)
    whole_map = _timed("Drawing it", lambda: view.messages(feed.windows))
    add(slice(-300, -280))
    _timed("One live update", feed.news)
    changes = _timed("Redrawing after it", lambda: view.messages(feed.windows))
    for name, messages in (("The whole map", whole_map), ("The redraw", changes)):
        print(
            f"{name}: {len(messages)} messages, {sum(len(m.data) for m in messages) / 1e6:.2f} MB"
        )
    with tempfile.TemporaryDirectory() as scratch:
        folder, origin = Path(scratch), {"bag": "none"}
        summary = _timed(
            "Writing the survey", lambda: write_survey(folder, mapper, feed.windows, origin, [])
        )
        print(f"Report: {(folder / 'report.html').stat().st_size / 1e6:.1f} MB")
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    print(f"{summary['frames_total']} frames, {summary['windows']} windows; peak {peak_mb:.0f} MB")


def _timed(name: str, work: Callable[[], Result]) -> Result:
    start_s = time.perf_counter()
    result = work()
    print(f"{name}: {time.perf_counter() - start_s:.2f} s", flush=True)
    return result


if __name__ == "__main__":
    typer.run(main)
