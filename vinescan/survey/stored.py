"""A survey's frames as they were placed on its rows, so that office work needs no replay."""

from __future__ import annotations

import datetime
import functools
import json
import zipfile
from pathlib import Path
from typing import Any, Iterable, NamedTuple

import numpy as np
from mcap.reader import make_reader

from vinescan.arrays import Records
from vinescan.bags import topics
from vinescan.bags.decode import DamagedMessageError, decode
from vinescan.bags.foreign import TopicChoice
from vinescan.bags.reader import BagReader
from vinescan.bags.storage import DAMAGE
from vinescan.errors import VinescanError
from vinescan.geodesy import LocalPlane
from vinescan.mapping.frames import PLACED, Sweep
from vinescan.mapping.inputs import Snapshot
from vinescan.mapping.lines import Line
from vinescan.mapping.mapper import Mapper
from vinescan.mapping.profile import Profile
from vinescan.mapping.rows import Row
from vinescan.mapping.weight.frame_store import FrameStore
from vinescan.mapping.weight.networks import Design
from vinescan.mapping.weight.weigher import Weigher
from vinescan.mapping.windows import Division, Window, measure_windows
from vinescan.perception.observation import Observation
from vinescan.perception.perceiver import Frame
from vinescan.settings import Settings, validate

SURVEY_FORMAT = 1
ROWS_FILE = "rows.npz"


class StoredRow(NamedTuple):
    row: Row
    division: Division
    sweeps: list[Sweep]


class Survey:
    """`rows` include those that were not seen; `profiles` has the others, by their index."""

    def __init__(
        self,
        settings: Settings,
        date: datetime.date,
        scouts: list[str],
        plane: LocalPlane,
        rows: list[StoredRow],
        folder: Path = Path(),
    ) -> None:
        self.settings, self.date, self.scouts, self.plane = settings, date, scouts, plane
        self.stored_rows, self.rows, self.folder = rows, [stored.row for stored in rows], folder
        self.store = FrameStore()
        self._loaded: set[int] = set()

    @classmethod
    def of(cls, mapper: Mapper) -> Survey:
        """As of the last call of `mapper.windows()`."""
        assert mapper.settings
        assert mapper.plane
        assert mapper.date
        rows = [StoredRow(row, Division(np.empty(0), []), []) for row in mapper.layout.rows]
        for at, mapped in mapper.rows.items():
            rows[at] = StoredRow(mapped.row, mapped.division, mapped.sweeps)
        scouts = sorted({scout for scout, _ in mapper.networks})
        return cls(mapper.settings, mapper.date, scouts, mapper.plane, rows)

    @classmethod
    def read(cls, folder: Path) -> Survey:
        about, frames = json.loads(_stored(folder, "about").tobytes()), _stored(folder, "frames")
        if about["format"] != SURVEY_FORMAT:
            raise VinescanError(f"{folder} is of format {about['format']}. Upgrade Vinescan.")
        counts = [count for row in about["rows"] for *_, count in row["sweeps"]]
        pieces = iter(np.split(frames, np.cumsum(counts, dtype=int)))
        rows = []
        for at, row in enumerate(about["rows"]):
            line = Line(np.array(row["points_m"]) @ [1, 1j], row["start_m"])
            shape = line, row["spacing_m"], np.array(row["is_exact"]), row["number"]
            sweeps = [Sweep(side, at, face, next(pieces)) for side, face, _ in row["sweeps"]]
            division = Division(np.array(row["edges_m"]), row["ids"])
            rows.append(StoredRow(Row(row["block"], row["name"], *shape), division, sweeps))
        settings = validate(Settings, about["settings"], folder / ROWS_FILE)
        date, plane = datetime.date.fromisoformat(about["date"]), LocalPlane(*about["origin"])
        survey = cls(settings, date, about["scouts"], plane, rows, folder)
        if not survey.profiles:
            raise VinescanError(f"{folder} has no frame on any row.")
        return survey

    def write(self, folder: Path, windows: list[Window]) -> None:
        about = {
            "format": SURVEY_FORMAT,
            "settings": self.settings.model_dump(mode="json"),
            "date": str(self.date),
            "scouts": self.scouts,
            "origin": self.plane.origin,
            "rows": [_described(*stored) for stored in self.stored_rows],
        }
        frames = [sweep.frames for stored in self.stored_rows for sweep in stored.sweeps]
        np.savez(
            folder / ROWS_FILE,
            about=np.frombuffer(json.dumps(about).encode(), np.uint8),
            frames=np.concatenate([np.empty(0, PLACED), *frames]),
            windows=np.frombuffer(json.dumps([Window._fields, *windows]).encode(), np.uint8),
        )

    @functools.cached_property
    def profiles(self) -> dict[int, Profile]:
        found = (Profile.of(row, division.edges_m, s) for row, division, s in self.stored_rows)
        return {at: profile for at, profile in enumerate(found) if profile}

    @property
    def blocks(self) -> list[str]:
        """Those that were seen."""
        return list(dict.fromkeys(profile.row.block for profile in self.profiles.values()))

    def windows(self, weigher: Weigher) -> list[Window]:
        return [
            window
            for at, profile in self.profiles.items()
            for window in measure_windows(
                profile, self.stored_rows[at].division, self.settings, self.plane, weigher
            )
        ]

    def observations(self) -> Iterable[Observation]:
        return _read(BagReader(self.folder / "bag"), topics.OBSERVATIONS)

    def load_frames(self, design: Design, bag: Path | None) -> None:
        """Put what a network reads in the store."""
        if design.scout and not design.image_px and [design.scout] != self.scouts:
            raise VinescanError(
                f"The {design.arch} estimator was trained on the outputs of {design.scout}, but "
                f"{self.folder} was made with {', '.join(self.scouts)}. Train it again."
            )
        if design.image_px in self._loaded or not (design.image_px or design.reads_features):
            return
        if design.reads_features:
            for observation in self.observations():
                self.store.add_features(observation)
        elif bag is None:
            raise VinescanError(f"The {design.arch} estimator reads images. Give their --bag.")
        else:
            frames: Iterable[Frame] = _read(images_of(self.folder, bag), topics.IMAGES)
            for frame in frames:
                self.store.add_thumbnail(frame, design.image_px)
        self._loaded.add(design.image_px)


def read_summary(folder: Path) -> dict[str, Any]:
    try:
        summary: dict[str, Any] = json.loads((folder / "summary.json").read_bytes())
    except (OSError, ValueError) as error:
        raise VinescanError(f"{folder} is not a survey: it has no whole summary.json.") from error
    if summary.get("format") != SURVEY_FORMAT:
        raise VinescanError(f"{folder} is of format {summary.get('format')}. Upgrade Vinescan.")
    return summary


def read_windows(folder: Path) -> list[Window]:
    """As the replay wrote them, whatever a spreadsheet has since done to windows.csv."""
    names, *rows = json.loads(_stored(folder, "windows").tobytes())
    return [Window(**dict(zip(names, row))) for row in rows]


def read_snapshots(folder: Path) -> list[Snapshot]:
    """Through the bag's index, since they are a small part of it."""
    wanted, snapshots = {topic.name: topic for topic in topics.SNAPSHOT.values()}, []
    for path in sorted((folder / "bag").glob("*.mcap")):
        try:
            with path.open("rb") as file:
                for _, channel, message in make_reader(file).iter_messages(list(wanted)):
                    snapshots.append(decode(wanted[channel.topic], message.data))
        except DAMAGE as error:
            raise VinescanError(f"{path} is damaged. Replay the survey.") from error
    return [snapshot for snapshot in snapshots if isinstance(snapshot, Snapshot)]


def _stored(folder: Path, name: str) -> Records:
    try:
        with np.load(folder / ROWS_FILE) as file:
            return np.asarray(file[name])
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise VinescanError(
            f"{folder} is not a survey: it has no whole {ROWS_FILE}. Run `vinescan replay`."
        ) from error


def _described(row: Row, division: Division, sweeps: list[Sweep]) -> dict[str, Any]:
    return {
        **{key: getattr(row, key) for key in ("block", "name", "spacing_m", "number")},
        "points_m": np.column_stack([row.line.points.real, row.line.points.imag]).tolist(),
        "start_m": float(row.line.start_m),
        "is_exact": row.is_exact.tolist(),
        "edges_m": division.edges_m.tolist(),
        "ids": division.ids,
        "sweeps": [(sweep.side, sweep.face, len(sweep.frames)) for sweep in sweeps],
    }


def images_of(folder: Path, bag: Path) -> BagReader:
    """The bag that a survey was made from, with its topics chosen as they were then."""
    return BagReader(bag, choice=TopicChoice(**read_summary(folder).get("topics", {})))


def _read(reader: BagReader, wanted: tuple[topics.Topic, ...]) -> Iterable[Any]:
    for message in reader.messages(wanted):
        try:
            yield decode(message.topic, message.data)
        except DamagedMessageError:  # the replay passed over it too
            continue
