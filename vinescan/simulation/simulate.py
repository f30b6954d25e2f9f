"""A simulated night's work on disk."""

from __future__ import annotations

import heapq
import json
from pathlib import Path
from typing import Any, Callable, Iterator

from vinescan.bags import encode
from vinescan.bags.cdr import Message
from vinescan.bags.writer import BagWriter
from vinescan.outputs import new_folder, write_csv
from vinescan.parallel import ordered_map
from vinescan.perception.images import encode_jpeg
from vinescan.perception.perceiver import Frame
from vinescan.settings import SIDES, Settings
from vinescan.simulation import harvester, picker, truth
from vinescan.simulation.drive import Drive, View
from vinescan.simulation.observations import observe
from vinescan.simulation.receiver import simulate_fixes
from vinescan.simulation.render import Renderer
from vinescan.simulation.scenario import Scenario
from vinescan.simulation.vineyard import Vineyard

SIMULATION_FILES = (
    "truth.json",
    "bag",
    "blocks.geojson",
    "yield_monitor.csv",
    "hand_samples.csv",
    "truth_windows.csv",
    "truth_frames.csv",
)
FRAME_COLUMNS = ("camera", "stamp_ns", "block", "row", "row_face", "station_m", "range_m")
JPEG_QUALITY = 85


def simulate(
    scenario: Scenario,
    out: Path,
    render: bool = True,
    overwrite: bool = False,
    on_progress: Callable[[float], None] = lambda _: None,
) -> dict[str, Any]:
    """Write the bag, blocks, weighed fruit and truth. Returns what truth.json holds."""
    with new_folder(out, overwrite, SIMULATION_FILES) as folder:
        vineyard = Vineyard(scenario)
        drive = Drive(vineyard)
        (folder / "bag").mkdir()
        with BagWriter(folder / "bag") as bag:
            for message in drive_messages(drive, render):
                bag.write(message)
                on_progress((message.stamp_ns - scenario.start_ns) / 1e9 / drive.duration_s)
        windows = truth.true_windows(vineyard)
        hectares_per_m = scenario.row_spacing_m / 10_000
        totals = {
            "simulated": True,
            "tonnes": sum(w.yield_t_ha * w.length_m for w in windows) * hectares_per_m,
            "harvest_tonnes": sum(w.harvest_yield_t_ha * w.length_m for w in windows)
            * hectares_per_m,
            "fruit_area_m2": sum(w.fruit_area_m2_per_m * w.length_m for w in windows),
            "closure_pct": float(vineyard.closures_pct.mean()),
            "berry_diameter_mm": vineyard.berry_diameter_m * 1000,
            "harvester_lag_s": harvester.LAG_S,
            "scenario": scenario.model_dump(mode="json"),
        }
        (folder / "truth.json").write_text(json.dumps(totals, indent=2) + "\n")
        (folder / "blocks.geojson").write_text(json.dumps(truth.blocks_geojson(vineyard)) + "\n")
        write_csv(folder / "truth_windows.csv", truth.TrueWindow._fields, windows)
        write_csv(folder / "truth_frames.csv", FRAME_COLUMNS, map(_frame_row, drive.views()))
        write_csv(folder / "yield_monitor.csv", harvester.COLUMNS, harvester.harvest(vineyard))
        samples = picker.pick(vineyard, picker.random_places(vineyard))
        write_csv(folder / "hand_samples.csv", picker.COLUMNS, samples)
    return totals


def drive_messages(drive: Drive, render: bool) -> Iterator[Message]:
    """What the kit would publish, in time order: images, or else their observations."""
    scenario, optics = drive.scenario, drive.scenario.intrinsics
    yield encode.settings_message(Settings(simulated=True, kit=scenario.kit), scenario.start_ns)
    if render:
        renderer = Renderer(drive.vineyard)

        def photograph(view: View) -> Message:
            jpeg = encode_jpeg(renderer.render(view), JPEG_QUALITY)
            return encode.frame_message(Frame(view.side, view.stamp_ns, jpeg))

        frames = ordered_map(photograph, drive.views())
    else:
        frames = (encode.observation_message(observe(drive.vineyard, v)) for v in drive.views())
    yield from heapq.merge(
        (message for ns, fix in simulate_fixes(drive) for message in encode.fix_messages(fix, ns)),
        (encode.camera_info_message(view.side, view.stamp_ns, optics) for view in drive.views()),
        frames,
        key=lambda message: message.stamp_ns,
    )


def _frame_row(view: View) -> list[object]:
    place = [view.row, SIDES[view.face], round(view.station_m, 4), round(view.range_m, 4)]
    return [view.side, view.stamp_ns, truth.BLOCK_NAME, *(place if view.row else [None] * 4)]
