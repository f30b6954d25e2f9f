"""Perception and the mapper over a whole bag."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator

from vinescan.bags import encode, topics
from vinescan.bags.cdr import Message
from vinescan.bags.decode import DamagedMessageError, decode
from vinescan.bags.reader import BagReader
from vinescan.bags.writer import BagWriter
from vinescan.engines import Backend
from vinescan.errors import VinescanError
from vinescan.mapping.mapper import Mapper
from vinescan.outputs import new_folder
from vinescan.parallel import ordered_map
from vinescan.perception.observation import Observation
from vinescan.perception.perceiver import Frame, Perceiver
from vinescan.settings import SIDES
from vinescan.survey.files import SURVEY_FILES, write_survey
from vinescan.survey.options import Options

logger = logging.getLogger(__name__)


def replay(
    bag: Path,
    out: Path,
    options: Options = Options(),  # noqa: B008
    backend: Backend = Backend.AUTO,
    overwrite: bool = False,
    on_progress: Callable[[float], None] = lambda _: None,
) -> dict[str, Any]:
    """Write the survey folder `out`, and return its summary."""
    reader = BagReader(bag)
    settings = options.applied_to(reader.settings())
    mapper = Mapper(backend, gets_images=True)
    mapper.add(settings)
    inputs = [
        bag,
        options.kit,
        options.blocks,
        options.calibration,
        *map(Path, settings.kit.models),
    ]
    with new_folder(out, overwrite, SURVEY_FILES, inputs) as folder:
        (folder / "bag").mkdir()
        with BagWriter(folder / "bag") as results:
            start_ns = next(reader.messages(topics.RECORDED)).stamp_ns
            results.write(encode.settings_message(settings, start_ns))
            run = _Run(reader, mapper, results, on_progress)
            perceiver = Perceiver(backend, settings.kit.models)
            analysed = run.analyse_images(perceiver)
            run.add_recorded_observations()
            windows = mapper.windows()
            if not any(len(mapper.frames[side].records) for side in SIDES):
                raise VinescanError(reader.describe_lack("camera frames"))
            if mapper.track is None:
                raise VinescanError(reader.describe_lack("GNSS fix to place its frames with"))
            results.write_all(m for window in windows for m in encode.window_messages(window))
        problems = sorted(reader.problems) + mapper.calibration_problems()
        if run.damaged_messages:
            problems.append(f"{run.damaged_messages} damaged messages were skipped.")
        for problem in problems:
            logger.warning(problem)
        origin = {
            "bag": bag.resolve().name,
            "backend": perceiver.backend.value if analysed else None,
        }
        return write_survey(folder, mapper, windows, origin, problems)


class _Run:
    """Passes each input to the mapper and to the survey's own bag."""

    def __init__(
        self,
        reader: BagReader,
        mapper: Mapper,
        results: BagWriter,
        on_progress: Callable[[float], None],
    ) -> None:
        self._reader, self._mapper, self._results = reader, mapper, results
        self._on_progress = on_progress
        self.damaged_messages = 0

    def analyse_images(self, perceiver: Perceiver) -> int:
        count = 0
        for observation in ordered_map(perceiver.observe, self._frames()):
            self._mapper.add(observation)
            self._results.write(encode.observation_message(observation))
            count += 1
        return count

    def add_recorded_observations(self) -> None:
        """For the frames whose images are not in the bag."""
        if not self._reader.topic_names & {topic.name for topic in topics.OBSERVATIONS}:
            return
        analysed = {side: self._mapper.frames[side].records["stamp_ns"].copy() for side in SIDES}
        for message, item in self._decoded(topics.OBSERVATIONS):
            assert isinstance(item, Observation)
            stamps_ns = analysed[item.side]
            if item.stamp_ns not in stamps_ns[stamps_ns.searchsorted(item.stamp_ns) :][:1]:
                self._mapper.add(item)
                self._results.write(message)

    def _frames(self) -> Iterator[Frame]:
        for message, item in self._decoded((*topics.IMAGES, *topics.CONTEXT)):
            self._mapper.add(item)
            if isinstance(item, Frame):
                yield item
                continue
            self._results.write(message)
            if item is self._mapper.first_clock_reading:  # before hours are spent on the frames
                self._mapper.weigher.check_date(self._mapper.date)

    def _decoded(self, wanted: Iterable[topics.Topic]) -> Iterator[tuple[Message, object]]:
        for message in self._reader.messages(tuple(wanted)):
            self._on_progress(self._reader.read_bytes / self._reader.size_bytes)
            try:
                yield message, decode(message.topic, message.data)
            except DamagedMessageError:
                self.damaged_messages += 1
