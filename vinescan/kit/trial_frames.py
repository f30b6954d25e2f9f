"""Frames to try the networks on: the user's own, or simulated ones."""

from __future__ import annotations

from pathlib import Path

from vinescan.bags import topics
from vinescan.bags.decode import decode
from vinescan.bags.reader import BagReader
from vinescan.errors import VinescanError
from vinescan.perception.image_files import images_in
from vinescan.perception.images import UnreadableImageError, encode_jpeg, read_photo
from vinescan.perception.perceiver import Frame
from vinescan.settings import Kit

MAX_FRAMES = 300


def own_frames(source: Path) -> list[Frame]:
    """Spread evenly over a folder of images, or a bag."""
    if files := images_in(source.rglob("*")):
        return [_frame_in(file) for file in files[:: -(-len(files) // MAX_FRAMES)]]
    reader, step = BagReader(source), 1
    frames: list[Frame] = []
    for number, message in enumerate(reader.messages(topics.IMAGES)):
        if number % step == 0 and isinstance(frame := decode(message.topic, message.data), Frame):
            frames.append(frame)
            if len(frames) > MAX_FRAMES:
                frames, step = frames[::2], 2 * step
    if not frames:
        raise VinescanError(reader.describe_lack("camera frames"))
    return frames


def simulated_frames(kit: Kit, count: int) -> list[Frame]:
    """A full workload, with closure, whatever the parked cameras happen to see."""
    from vinescan.simulation.drive import View
    from vinescan.simulation.render import Renderer
    from vinescan.simulation.scenario import Scenario
    from vinescan.simulation.vineyard import Vineyard

    renderer = Renderer(
        Vineyard(Scenario.model_validate({"image_width_px": kit.capture.size_px[1]}))
    )
    views = (View("left", 0, 1, 1, 10 + 0.4 * number, 1.1, 0.0, 0.0) for number in range(count))
    return [Frame("left", 0, encode_jpeg(renderer.render(view))) for view in views]


def _frame_in(file: Path) -> Frame:
    try:
        return Frame("left", 0, read_photo(file).jpeg())
    except UnreadableImageError as error:
        raise VinescanError(f"Cannot read {file}: {error}.") from error
