"""Checks of the whole kit before a drive. Each failure says how to mend it."""

from __future__ import annotations

import datetime
import tempfile
import time
from pathlib import Path
from typing import Callable, Iterator

from vinescan.bags import topics
from vinescan.bags.cdr import Message
from vinescan.bags.decode import decode
from vinescan.engines import Backend, idle_gpu_fault
from vinescan.errors import DeviceError, VinescanError
from vinescan.health import ERROR, OK, WARN, Status
from vinescan.kit import recorder
from vinescan.kit.berry_check import FRUIT_SET_BERRY_MM, berry_status
from vinescan.kit.camera import CameraRunner, Source
from vinescan.kit.clock import KitClock
from vinescan.kit.night import check_drivable
from vinescan.kit.receiver import Receiver
from vinescan.kit.sources import open_realsense
from vinescan.kit.switches import HeaderPins, switch_all_off
from vinescan.kit.trial_frames import simulated_frames
from vinescan.kit.watch import temperature_status
from vinescan.mapping.mapper import Mapper
from vinescan.perception.perceiver import Frame, Perceiver
from vinescan.settings import SIDES, Kit, Settings
from vinescan.settings.devices import FRAME_RATE_HZ
from vinescan.survey.options import Options

LISTEN_S, CAMERA_PATIENCE_S = 3.0, 20.0
NIGHT_H = 5
USUAL_BYTES_PER_PIXEL = 0.15


def examine(
    options: Options,
    speed_m_s: float = 3.3,
    backend: Backend = Backend.AUTO,
    open_source: Callable[[str, Kit, KitClock], Source] = open_realsense,
    berry_mm: float | None = None,
) -> Iterator[Status]:
    try:
        settings = options.applied_to(Settings())
    except VinescanError as error:
        yield Status("settings", ERROR, str(error))
        return
    try:
        check_drivable(settings)
        yield Status("settings", OK, "complete")
    except VinescanError as error:
        yield Status("settings", ERROR, str(error))
    kit, clock = settings.kit, KitClock.from_wall_clock()
    frames: list[Frame] = []
    for side in SIDES:
        yield from _camera(side, kit, speed_m_s, lambda s: open_source(s, kit, clock), frames)
    yield from _perception(kit, backend, frames)
    if berry_mm or kit.capture.preset == "closure":
        for side in kit.fitted_sides or SIDES:
            yield berry_status(settings, side, berry_mm or FRUIT_SET_BERRY_MM, speed_m_s)
    if kit.gnss.port or kit.gnss.host:
        yield from _gnss(settings, clock)
    yield _lights(kit)
    yield _disk(kit)
    temperature = temperature_status()
    yield temperature._replace(message=temperature.message or "this computer has no sensor")
    if datetime.date.today().year < 2020:
        yield Status("clock", OK, "not set, which does no harm: surveys take their date from GNSS")


def _camera(
    side: str, kit: Kit, speed_m_s: float, open_source: Callable[[str], Source], frames: list[Frame]
) -> Iterator[Status]:
    name, camera = f"{side} camera", kit.camera(side)
    if not camera.serial:
        advice = f"Not set. Give cameras.{side}.serial; any number will list those connected."
        unchecked = f"Not checked: another driver sends it on {camera.topic}."
        yield Status(name, WARN, unchecked if camera.topic else advice)
        return
    messages: list[Message] = []
    try:
        runner = CameraRunner(side, open_source(side), kit, messages.append)
    except VinescanError as error:
        yield Status(name, ERROR, str(error))
        return
    runner.speed_m_s, start_s = speed_m_s, time.monotonic()
    while time.monotonic() - start_s < (LISTEN_S if messages else CAMERA_PATIENCE_S):
        runner.step()
        if "not connected" in runner.statuses()[0].message:
            break
    status, blur = runner.statuses()
    runner.close()
    yield status
    if messages:
        yield blur._replace(
            message=blur.message or f"{blur.values['blur_px']} px at {speed_m_s} m/s"
        )
        last = decode(
            topics.IMAGE[side], [m for m in messages if m.topic in topics.IMAGES][-1].data
        )
        assert isinstance(last, Frame)
        frames.append(last)


def _perception(kit: Kit, backend: Backend, frames: list[Frame]) -> Iterator[Status]:
    try:
        perceiver = Perceiver(backend, kit.models)
        perceiver.warm_up()  # on a Jetson this builds the engines, so that the drive need not
    except VinescanError as error:
        yield Status("perception", ERROR, str(error))
        return
    for seen in map(perceiver.observe, frames):
        name, reason = f"{seen.side} view", seen.unusable_reason
        if seen.width_px > seen.height_px:
            yield Status(name, WARN, "The picture is wider than tall. Check rotation_deg.")
        elif reason:
            yield Status(name, WARN, f"It is unusable ({reason}). Check lens, lights and exposure.")
    workload = simulated_frames(kit, 1) * 30
    start_s = time.perf_counter()
    list(perceiver.observe_all(workload))
    rate_hz, needed_hz = len(workload) / (time.perf_counter() - start_s), 2 * FRAME_RATE_HZ
    level, message = OK, f"{rate_hz:.0f} frames/s on {perceiver.backend.value}"
    if fault := idle_gpu_fault(perceiver.backend):
        level, message = WARN, f"{message}. {fault}"
    elif rate_hz < needed_hz:
        level, message = WARN, f"{message}, under the {needed_hz} needed. Raise the power mode."
    yield Status("perception", level, message)


def _gnss(settings: Settings, clock: KitClock) -> Iterator[Status]:
    messages: list[Message] = []
    receiver, start_s = Receiver(settings.kit.gnss, clock, messages.append), time.monotonic()
    while time.monotonic() - start_s < LISTEN_S:
        receiver.step()
    yield from receiver.statuses()
    receiver.close()
    if settings.rows:
        mapper = Mapper()
        try:
            for item in (settings, *(decode(message.topic, message.data) for message in messages)):
                mapper.add(item)
        except VinescanError as error:
            yield Status("rows", ERROR, str(error))


def _lights(kit: Kit) -> Status:
    lights = kit.lights
    if not lights.outputs:
        return Status("lights", WARN, "Not set, so they must be switched by hand.")
    try:
        switch_all_off(lights)
        if lights.keep_alive_pin:
            HeaderPins().set({lights.keep_alive_pin: False})
    except DeviceError as error:
        return Status("lights", ERROR, str(error))
    return Status("lights", OK, f"{lights.driver} opened, and switched off")


def _disk(kit: Kit) -> Status:
    recording = kit.recording
    folder = Path(recording.folder).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder):
            spare_bytes = recorder.free_bytes(folder) - recording.reserve_gb * recorder.GIGABYTE
    except OSError as error:
        return Status(
            "disk", ERROR, f"Cannot write in {folder}: {error.strerror}. Set recording.folder."
        )
    width_px, height_px = kit.capture.size_px
    frame_bytes = (
        width_px * height_px * USUAL_BYTES_PER_PIXEL * (recording.mode != "results") + 3000
    )
    frame_bytes += 400_000 * kit.capture.depth
    hours = max(spare_bytes, 0) / (frame_bytes * 2 * FRAME_RATE_HZ * 3600)
    level = OK if hours >= NIGHT_H else WARN if hours > 0.1 else ERROR
    advice = ". Free some space, or change recording.folder or recording.mode." * (level > OK)
    return Status("disk", level, f"room for about {hours:.1f} h in {folder}{advice}")
