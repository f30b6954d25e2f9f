"""A five-hour night of observations: the office's commands, and the live map at its start and end.

The track is simulated and every frame holds the same clusters, so this measures cost alone.

python -m benchmarks.night [--nights 1] [--rows 115] [--keep FOLDER]

Each night drives a block of its own, and all make one survey. --keep holds their bags for reuse.
"""

from __future__ import annotations

import dataclasses
import datetime
import itertools
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Iterator, Optional

import numpy as np
import typer

from benchmarks.timing import run_command
from vinescan.bags import encode
from vinescan.bags.cdr import Message
from vinescan.bags.decode import decode
from vinescan.bags.series import shifted
from vinescan.bags.writer import BagWriter
from vinescan.display.map_view import MapView
from vinescan.engines import usable_cores
from vinescan.kit.trial_frames import simulated_frames
from vinescan.mapping.live import WindowFeed
from vinescan.mapping.mapper import Mapper
from vinescan.outputs import new_folder
from vinescan.settings import SIDES, Settings
from vinescan.simulation.drive import Drive, View
from vinescan.simulation.observations import observe
from vinescan.simulation.receiver import simulate_fixes
from vinescan.simulation.scenario import Scenario
from vinescan.simulation.vineyard import Vineyard
from vinescan.survey.snapshots import SnapshotKeeper

UPDATE_MESSAGES, UPDATES = 45, 315  # half a second of the drive; and as many as make a pass


def main(nights: int = 1, rows: int = 115, keep: Optional[Path] = None) -> None:
    scenarios = [
        Scenario(
            seed=night,
            rows=rows,
            row_length_m=500,
            latitude=37.5 + 0.006 * night,
            date=datetime.date(2026, 9, 5) + datetime.timedelta(night),
        )
        for night in range(nights)
    ]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        survey, weights = folder / "survey", folder / "calibration.yaml"
        bags = [(keep or folder) / f"night_{night}_of_{rows}_rows" for night in range(nights)]
        with ProcessPoolExecutor(usable_cores()) as pool:
            list(pool.map(_record, scenarios, bags))
        run_command("replay", "replay", *bags, "--out", survey)
        totals = (f"{block + 1},{rows * 2},{(rows + 2) * 0.15}\n" for block in range(nights))
        (folder / "totals.csv").write_text("block,tonnes,area_ha\n" + "".join(totals))
        harvest = "--totals", folder / "totals.csv"
        run_command("calibrate", "calibrate", survey, *harvest, "--out", weights)
        page = folder / "report.html"
        run_command("report", "report", survey, "--calibration", weights, "--out", page)
        run_command("export", "export", survey, "--calibration", weights, "--out", folder / "gis")
        frames, windows = (
            sum(1 for _ in (survey / n).open()) - 1 for n in ("frames.csv", "windows.csv")
        )
        print(
            f"{frames} frames, {windows} windows;",
            f"report {page.stat().st_size / 1e6:.1f} MB",
        )
    if nights == 1:  # the kit starts afresh each night
        _time_live(_night(Vineyard(scenarios[0])), 3 * frames)


def _record(scenario: Scenario, bag: Path) -> None:
    if not bag.exists():
        with new_folder(bag, False, ()) as folder, BagWriter(folder) as writer:
            writer.write_all(_night(Vineyard(scenario)))


def _night(vineyard: Vineyard) -> Iterator[Message]:
    scenario = vineyard.scenario
    seen = observe(vineyard, View("left", 0, 1, 1, 10.0, 1.1, 0.0, 3.3))
    sides = [dataclasses.replace(seen, side=side) for side in SIDES]
    each_frame = [encode.observation_message(dataclasses.replace(s, stamp_ns=0)) for s in sides]
    each_frame += [encode.camera_info_message(side, 0, scenario.intrinsics) for side in SIDES]
    keeper, jpeg = SnapshotKeeper(), simulated_frames(scenario.kit, 1)[0].jpeg
    keeper.offer(jpeg, seen)
    (snapshot,) = keeper.snapshots
    yield encode.settings_message(Settings(simulated=True, kit=scenario.kit), scenario.start_ns)
    for number, (stamp_ns, fix) in enumerate(simulate_fixes(Drive(vineyard))):
        yield from encode.fix_messages(fix, stamp_ns)
        for frame_ns in stamp_ns + np.array([[0, 2], [1]][number % 2]) * 10**8 // 3:
            yield from (shifted(message, int(frame_ns)) for message in each_frame)
        if number % 16 == 0:
            yield encode.snapshot_message(snapshot._replace(stamp_ns=stamp_ns))


def _time_live(messages: Iterator[Message], count: int) -> None:
    mapper = Mapper()
    feed, view = WindowFeed(mapper), MapView(mapper)

    def take(number: int) -> None:
        for message in itertools.islice(messages, number):
            mapper.add(decode(message.topic, message.data))

    for name, share in (("a twentieth", 0.05), ("the end", 0.93)):
        take(int(share * count))
        feed.news()
        whole_map, times_s = view.messages(feed.windows, everything=True), []
        for _ in range(UPDATES):
            start_s = time.perf_counter()
            take(UPDATE_MESSAGES)
            feed.news()
            mapped_s = time.perf_counter()
            view.messages(feed.windows)
            times_s.append((mapped_s - start_s, time.perf_counter() - mapped_s))
        update_ms, redraw_ms = 1000 * np.mean(times_s, axis=0)
        print(
            f"Live, at {name} of the night: an update takes {update_ms:.0f} ms and its redraw "
            f"{redraw_ms:.0f} ms; a late viewer gets "
            f"{sum(len(m.data) for m in whole_map) / 1e6:.1f} MB"
        )


if __name__ == "__main__":
    typer.run(main)
