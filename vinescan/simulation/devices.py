"""The simulated drive as live devices: two cameras, a Piksi and a relay board.

The receiver and the relay are pseudo-terminals, so the kit's own drivers talk to them. To unplug
a device, create `simulator/unplug_NAME` in the night's folder; delete it to plug the device back.
If `simulator/footage.npy` holds frames as a sensor gives them, the cameras loop those instead.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import struct
import time
import tty
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
from sbp.msg import SBP

from vinescan.arrays import Pixels
from vinescan.errors import DeviceError
from vinescan.gnss import sbp_decoder
from vinescan.gnss.fix import DAY_NS, Fix
from vinescan.kit.camera import Exposure, upright
from vinescan.kit.frame_queue import BACKGROUND_NICENESS
from vinescan.kit.night import Night, new_night_folder
from vinescan.outputs import write_atomically
from vinescan.settings import SIDES, Kit, Settings, read_yaml, validate
from vinescan.simulation.drive import Drive, View
from vinescan.simulation.receiver import simulate_fixes
from vinescan.simulation.render import Renderer
from vinescan.simulation.scenario import Scenario
from vinescan.simulation.truth import row_lines
from vinescan.simulation.vineyard import Vineyard
from vinescan.survey.options import Options

START_DELAY_S = 8  # for the nodes to come up
SENDER = 42
RENDERED_AHEAD = 8
LIGHTS = {"driver": "relay", "left": 1, "right": 2, "buzzer": 3}


def start_simulated_night(options: Options, scenario_file: Path | None) -> Night:
    """A kit file still sets recording and capture, but the devices are the simulator's."""
    scenario = (
        read_yaml(Scenario, scenario_file) if scenario_file else Scenario(rows=12, row_length_m=100)
    )
    settings = options.applied_to(Settings(simulated=True, kit=scenario.kit))
    capture = settings.kit.capture
    optics = {"image_width_px": capture.size_px[1], "exposure_s": capture.locked[0] / 1e6}
    scenario = scenario.model_copy(update=optics)
    values = scenario.kit.model_dump()
    for side in SIDES:
        values["cameras"][side]["serial"] = f"simulated {side}"
    folder = new_night_folder(settings.kit)
    values.update(capture=capture, recording=settings.kit.recording)
    values["lights"] = {**LIGHTS, "port": str(folder / "simulator/relay")}
    values["gnss"] = {"port": str(folder / "simulator/gnss")}
    rows = settings.rows or row_lines(Vineyard(scenario))
    night = Night.start(
        settings.model_copy(update={"kit": validate(Kit, values, "sim"), "rows": rows}), folder
    )
    plan = {
        "start_ns": night.clock.now_ns() + START_DELAY_S * 10**9,
        "scenario": scenario.model_dump(mode="json"),
    }
    write_atomically(night.folder / "simulator/plan.json", json.dumps(plan).encode())
    return night


class World:
    """The drive on the kit's clock. Every process works out the same one from the night's plan."""

    def __init__(self, night: Night) -> None:
        self.night, self.folder = night, night.folder / "simulator"
        plan = json.loads((self.folder / "plan.json").read_bytes())
        self.drive = Drive(Vineyard(Scenario.model_validate(plan["scenario"])))
        self.offset_ns: int = plan["start_ns"] - self.drive.scenario.start_ns

    def is_plugged(self, device: str) -> bool:
        return not (self.folder / f"unplug_{device}").exists()

    def seconds_until(self, scenario_ns: int) -> float:
        return (scenario_ns + self.offset_ns - self.night.clock.now_ns()) / 1e9


class SimulatedCamera:
    def __init__(self, side: str, night: Night) -> None:
        self._world, self._name = World(night), f"{side}_camera"
        self._latency_s = night.kit.capture.latency_s
        self._unturn_deg = -night.kit.camera(side).rotation_deg % 360
        self._renderer = Renderer(self._world.drive.vineyard)
        footage = self._world.folder / "footage.npy"
        self._footage = itertools.cycle(np.load(footage, "r")) if footage.exists() else None
        self._views = self._world.drive.camera_views(side)
        self._ahead: deque[tuple[View, Future[Pixels]]] = deque()
        # Rendering is not the kit's work, so it runs ahead and yields to capture and recording.
        self._pool = ThreadPoolExecutor(1, initializer=os.nice, initargs=(BACKGROUND_NICENESS,))

    def open(self) -> None:
        if not self._world.is_plugged(self._name):
            raise DeviceError("It is not connected.")

    def read(self, timeout_s: float) -> Exposure | None:
        self.open()
        while self._ahead and self._world.seconds_until(self._ahead[0][0].stamp_ns) < -0.3:
            self._ahead.popleft()[1].cancel()
        while len(self._ahead) < RENDERED_AHEAD and (view := next(self._views, None)):
            if self._world.seconds_until(view.stamp_ns) > 0:
                self._ahead.append((view, self._pool.submit(self._render, view)))
        wait_s = self._world.seconds_until(self._ahead[0][0].stamp_ns) if self._ahead else timeout_s
        if wait_s >= timeout_s:
            time.sleep(timeout_s / 4)
            return None
        view, pixels = self._ahead.popleft()
        rgb = pixels.result()
        time.sleep(max(self._world.seconds_until(view.stamp_ns) + self._latency_s, 0))
        optics = self._world.drive.scenario.intrinsics.rotated(self._unturn_deg)
        return Exposure(rgb, optics, view.stamp_ns, self._world.night.clock.now_ns())

    def correct_settings(self) -> list[str]:
        return []

    def close(self) -> None:
        while (self._world.folder / f"hang_{self._name}").exists():  # as librealsense can
            time.sleep(0.1)

    def _render(self, view: View) -> Pixels:
        if self._footage:
            return np.asarray(next(self._footage))
        return upright(self._renderer.render(view), self._unturn_deg)


class SerialDevices:
    """The receiver and the relay. The relay's channels appear in `simulator/relay.json`."""

    def __init__(self, night: Night) -> None:
        self._world, self._latency_s = World(night), night.kit.gnss.latency_s
        self._fixes = simulate_fixes(self._world.drive)
        self._terminals: dict[str, tuple[int, int]] = {}
        self._commands = b""
        self._channels: dict[int, bool] = {}

    def step(self) -> None:
        """Wait for the next fix and send it."""
        due = (pair for pair in self._fixes if self._world.seconds_until(pair[0]) > -0.2)
        stamp_ns, fix = next(due, (0, None))
        while True:
            self._follow_plugs()
            self.read_relay()
            wait_s = self._world.seconds_until(stamp_ns) + self._latency_s if fix else 0.1
            time.sleep(min(max(wait_s, 0), 0.1))
            if wait_s <= 0.1:
                break
        if fix and "gnss" in self._terminals:
            with contextlib.suppress(BlockingIOError):  # nobody is reading
                os.write(self._terminals["gnss"][0], sbp_epoch(fix))

    def read_relay(self) -> None:
        if "relay" in self._terminals:
            with contextlib.suppress(BlockingIOError):
                self._commands += os.read(self._terminals["relay"][0], 4096)
        channels = dict(self._channels)
        while len(self._commands) >= 4:
            (_, channel, state, _), self._commands = self._commands[:4], self._commands[4:]
            channels[channel] = bool(state)
        if channels != self._channels:
            self._channels = channels
            write_atomically(self._world.folder / "relay.json", json.dumps(channels).encode())

    def _follow_plugs(self) -> None:
        for name in ("gnss", "relay"):
            link, is_plugged = self._world.folder / name, self._world.is_plugged(name)
            if is_plugged == (name in self._terminals):
                continue
            link.unlink(missing_ok=True)
            if is_plugged:
                self._terminals[name] = near, far = os.openpty()
                tty.setraw(far)
                os.set_blocking(near, False)
                link.symlink_to(os.ttyname(far))
            else:
                for end in self._terminals.pop(name):
                    os.close(end)


def sbp_epoch(fix: Fix) -> bytes:
    """Time, position and velocity, which a Piksi sends with its factory settings."""
    gps_ns = (fix.utc_ns or 0) + sbp_decoder.GPS_MINUS_UTC_NS - sbp_decoder.GPS_EPOCH_DAY * DAY_NS
    week, week_ms = divmod(gps_ns // 10**6, 7 * DAY_NS // 10**6)
    mode = next(number for number, mode in sbp_decoder.MODES.items() if mode is fix.mode)
    sigma_mm, velocity_mm_s = round(fix.sigma_m * 1000), 1000 * (fix.velocity_m_s or 0j)
    north_mm_s, east_mm_s = round(velocity_mm_s.imag), round(velocity_mm_s.real)
    place = fix.latitude, fix.longitude, fix.height_m
    payloads = {
        258: struct.pack("<HIiB", week, week_ms, 0, 1),
        522: struct.pack("<IdddHHBB", week_ms, *place, sigma_mm, 2 * sigma_mm, 12, mode),
        526: struct.pack("<IiiiHHBB", week_ms, north_mm_s, east_mm_s, 0, 30, 30, 12, 1),
    }
    return b"".join(
        SBP(kind, SENDER, len(data), data).to_binary() for kind, data in payloads.items()
    )
