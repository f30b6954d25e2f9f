"""One run of the kit: its folder, its frozen settings and its clock."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path
from typing import Iterator

from vinescan.bags import topics
from vinescan.bags.decode import DamagedMessageError, decode
from vinescan.bags.reader import BAG_PREFIX, RESULTS_PREFIX, BagReader
from vinescan.errors import VinescanError
from vinescan.kit.clock import KitClock
from vinescan.kit.recorder import Bags
from vinescan.mapping.mapper import Mapper
from vinescan.outputs import write_atomically
from vinescan.perception.models import Models
from vinescan.settings import Kit, Settings, validate

NIGHT_FILE = "night.json"


class Night:
    """A node that respawns reads this, so an edit of kit.yaml cannot change a night half-way."""

    def __init__(self, folder: Path) -> None:
        stored = json.loads((folder / NIGHT_FILE).read_bytes())
        self.folder = folder
        self.settings = validate(Settings, stored["settings"], folder / NIGHT_FILE)
        self.kit = self.settings.kit
        self.clock = KitClock(stored["clock_offset_ns"])

    @classmethod
    def start(cls, settings: Settings, folder: Path | None = None) -> Night:
        check_drivable(settings)
        folder = folder or new_night_folder(settings.kit)
        stored = {
            "clock_offset_ns": KitClock.from_wall_clock().offset_ns,
            "settings": settings.model_dump(mode="json"),
        }
        write_atomically(folder / NIGHT_FILE, json.dumps(stored).encode())
        return cls(folder)

    def new_bags(self) -> Bags:
        return Bags(*(new_numbered_folder(self.folder, p) for p in (BAG_PREFIX, RESULTS_PREFIX)))

    def recorded_results(self) -> Iterator[object]:
        """What a mapper took in and sent out so far tonight."""
        try:
            reader = BagReader(self.folder, RESULTS_PREFIX)
        except VinescanError:  # nothing has been recorded yet
            return
        for message in reader.messages([*topics.CONTEXT, *topics.OBSERVATIONS, topics.YIELD]):
            with contextlib.suppress(DamagedMessageError):
                yield decode(message.topic, message.data)


def check_drivable(settings: Settings) -> None:
    Mapper().add(settings)
    kit, calibration = settings.kit, settings.calibration
    models = Models(kit.models)
    if calibration:
        calibration.check_scout(models.scout_identity)
    if not kit.fitted_sides:
        raise VinescanError("No camera is set. Give cameras.left.serial and cameras.right.serial.")
    if not (kit.gnss.port or kit.gnss.host):
        raise VinescanError("No GNSS receiver is set. Give gnss.port or gnss.host.")


def new_night_folder(kit: Kit) -> Path:
    return new_numbered_folder(Path(kit.recording.folder).expanduser().resolve(), "night_")


def new_numbered_folder(parent: Path, prefix: str) -> Path:
    """Numbered, not dated, because a Jetson in a field may think that every night is in 1970."""
    try:
        parent.mkdir(parents=True, exist_ok=True)
        suffixes = (path.name[len(prefix) :] for path in parent.glob(f"{prefix}*"))
        last = max((int(suffix) for suffix in suffixes if suffix.isdecimal()), default=0)
        folder = parent / f"{prefix}{last + 1:04}"
        folder.mkdir()
    except OSError as error:
        raise VinescanError(f"Cannot record in {parent}: {error.strerror}.") from error
    return folder
