"""Perception and the mapper over whole bags."""

from __future__ import annotations

import logging
import tempfile
from collections import deque
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, Protocol, Sequence

from vinescan.bags import encode, topics
from vinescan.bags.cdr import Message
from vinescan.bags.decode import DamagedMessageError, decode
from vinescan.bags.foreign import TopicChoice
from vinescan.bags.series import BagSeries
from vinescan.bags.spool import Spool
from vinescan.bags.writer import BagWriter
from vinescan.engines import Backend
from vinescan.errors import VinescanError, needing_extra
from vinescan.mapping.inputs import Snapshot
from vinescan.mapping.mapper import Mapper
from vinescan.mapping.outlines import with_fitted_rows
from vinescan.outputs import new_folder
from vinescan.perception.models import Models
from vinescan.perception.observation import Observation
from vinescan.perception.perceiver import Frame, Perceiver
from vinescan.settings import SIDES, Settings
from vinescan.survey.files import SURVEY_FILES, write_survey
from vinescan.survey.journal import Journal
from vinescan.survey.options import Options
from vinescan.survey.snapshots import SnapshotKeeper

logger = logging.getLogger(__name__)

MOUNT_KEYS = {"forward_m", "left_m", "height_m", "tilt_deg"}
# What two bags must agree on to make one survey.
GEOMETRY: dict[str, Any] = {
    **dict.fromkeys(("simulated", "rows", "blocks"), True),
    "kit": {
        **dict.fromkeys(("row_spacing_m", "window_length_m", "fruit_zone_half_width_m"), True),
        **dict.fromkeys(("canopy", "antenna"), True),
        "cameras": dict.fromkeys(SIDES, MOUNT_KEYS),
    },
}


class Observer(Protocol):
    backend: Backend
    models: Models

    def observe_all(self, frames: Iterable[Frame]) -> Iterator[Observation]: ...


def replay(
    bags: Path | Sequence[Path],
    out: Path,
    options: Options = Options(),  # noqa: B008
    backend: Backend = Backend.AUTO,
    overwrite: bool = False,
    on_progress: Callable[[float], None] = lambda _: None,
    choice: TopicChoice = TopicChoice(),  # noqa: B008
    scheduler: str | None = None,
    units: str = "metric",
) -> dict[str, Any]:
    """Write the survey folder `out`, and return its summary. After an interruption, it resumes."""
    paths = [bags] if isinstance(bags, Path) else list(bags)
    series = BagSeries(paths, choice)
    settings = _common_settings(series, options)
    mapper = Mapper(backend, gets_images=True)
    mapper.add(settings)
    inputs = [*paths, options.kit, options.blocks, options.calibration]
    inputs += map(Path, settings.kit.models)
    observer = _observer(backend, settings, scheduler)
    networks = (
        observer.backend.value,
        observer.models.scout_identity,
        observer.models.berry_identity,
    )
    with Journal(out, " ".join(networks)) as journal, new_folder(
        out, overwrite, SURVEY_FILES, inputs
    ) as folder:
        (folder / "bag").mkdir()
        with BagWriter(folder / "bag") as results, tempfile.TemporaryFile(dir=folder) as file:
            start_ns = next((m.stamp_ns for m in series.readers[0].opening()), 0)
            results.write(encode.settings_message(settings, start_ns))
            run = _Run(series, mapper, results, Spool(file), on_progress)
            analysed = run.analyse_images(observer, journal)
            run.add_recorded_observations()
            windows = mapper.windows()
            if not any(len(mapper.frames[side].records) for side in SIDES):
                raise VinescanError(series.describe_lack("camera frames"))
            if mapper.track is None:
                raise VinescanError(series.describe_lack("GNSS fix to place its frames with"))
            if fitted := with_fitted_rows(mapper):
                mapper.add(fitted)
                windows = mapper.windows()
            snapshots = run.keeper.snapshots
            results.write_all(map(encode.snapshot_message, snapshots))
            results.write_all(m for window in windows for m in encode.window_messages(window))
        problems = series.problems + mapper.calibration_problems()
        if run.damaged_messages:
            problems.append(f"{run.damaged_messages} damaged messages were skipped.")
        for problem in problems:
            logger.warning(problem)
        origin = {
            "bag": ", ".join(reader.path.resolve().name for reader in series.readers),
            "topics": choice._asdict(),
            "backend": observer.backend.value if analysed else None,
            "frames_resumed": journal.resumed,
        }
        return write_survey(folder, mapper, windows, origin, problems, snapshots, units)


def _common_settings(series: BagSeries, options: Options) -> Settings:
    first, *others = (options.applied_to(reader.settings()) for reader in series.readers)
    for reader, other in zip(series.readers[1:], others):
        if other.model_dump(include=GEOMETRY) != first.model_dump(include=GEOMETRY):
            raise VinescanError(
                f"{series.readers[0].path} and {reader.path} were recorded with different mounts, "
                "spacings or rows. Give the --kit and --blocks that hold for both."
            )
    for reader in series.readers:
        reader.assume(first.kit)
    return first


def _observer(backend: Backend, settings: Settings, scheduler: str | None) -> Observer:
    if not scheduler:
        return Perceiver(backend, settings.kit.models)
    with needing_extra("cluster"):
        from vinescan.survey.cluster import Cluster

    return Cluster(scheduler, backend, settings.kit.models)


class _Run:
    """Passes each input to the mapper and to the survey's own bag."""

    def __init__(
        self,
        series: BagSeries,
        mapper: Mapper,
        results: BagWriter,
        recorded: Spool,
        on_progress: Callable[[float], None],
    ) -> None:
        self._series, self._mapper, self._results = series, mapper, results
        self._on_progress, self._told_share = on_progress, 0.0
        self.keeper, self._recorded = SnapshotKeeper(), recorded
        self.damaged_messages = self._analysed = 0

    def analyse_images(self, observer: Observer, journal: Journal) -> int:
        sent: deque[Frame] = deque()

        def new_frames() -> Iterator[Frame]:
            for frame in self._frames():
                if known := journal.recall(frame):
                    seen = decode(known.topic, known.data)
                    assert isinstance(seen, Observation)
                    self._take(frame, seen, known)
                else:
                    sent.append(frame)
                    yield frame

        for seen in observer.observe_all(new_frames()):
            frame, message = sent.popleft(), encode.observation_message(seen)
            journal.keep(frame, message)
            self._take(frame, seen, message)
        return self._analysed

    def add_recorded_observations(self) -> None:
        """For the frames whose images are not in the bag."""
        analysed = {side: self._mapper.frames[side].records["stamp_ns"].copy() for side in SIDES}
        for message in self._recorded:
            if not isinstance(seen := self._decoded(message), Observation):
                continue
            stamps_ns = analysed[seen.side]
            if not (
                len(stamps_ns)
                and seen.stamp_ns in stamps_ns[stamps_ns.searchsorted(seen.stamp_ns) :][:1]
            ):
                self._mapper.add(seen)
                self._results.write(message)

    def _take(self, frame: Frame, seen: Observation, message: Message) -> None:
        self._mapper.add(seen)
        self._results.write(message)
        self.keeper.offer(frame.jpeg, seen)
        self._analysed += 1

    def _frames(self) -> Iterator[Frame]:
        for message in self._news():
            item = self._decoded(message)
            self._mapper.add(item)
            if isinstance(item, Frame):
                yield item
            elif isinstance(item, Snapshot):
                self.keeper.add(item)
            else:
                self._results.write(message)
            if item and item is self._mapper.first_clock_reading:  # before hours are spent
                self._mapper.weigher.check_date(self._mapper.date)

    def _news(self) -> Iterator[Message]:
        """Camera info comes with every frame, and mostly says the same after its stamp."""
        lenses: dict[str, bytes] = {}
        wanted = (*topics.IMAGES, *topics.CONTEXT, *topics.OBSERVATIONS, *topics.SNAPSHOT.values())
        for message in self._series.messages(wanted):
            topic = message.topic
            if self._series.share_read > self._told_share + 0.001:
                self._told_share = self._series.share_read
                self._on_progress(self._told_share)
            if topic is topics.OBSERVATION.get(topic.side):
                self._recorded.add(message)
            elif topic is not topics.CAMERA_INFO.get(topic.side):
                yield message
            elif lenses.get(topic.side) != message.data[12:]:
                lenses[topic.side] = message.data[12:]
                yield message

    def _decoded(self, message: Message) -> object:
        try:
            return decode(message.topic, message.data)
        except DamagedMessageError:
            self.damaged_messages += 1
            return None
