"""One bag's messages, whatever recorded it and however it is stored."""

from __future__ import annotations

import functools
import itertools
import re
from pathlib import Path
from typing import Collection, Iterator

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from vinescan.bags import storage, topics
from vinescan.bags.cdr import Message, typestore
from vinescan.bags.decode import decode
from vinescan.bags.foreign import TopicChoice, Translator
from vinescan.bags.topics import Topic
from vinescan.errors import VinescanError
from vinescan.settings import SIDES, Kit, Settings

BAG_PREFIX, RESULTS_PREFIX = "bag_", "results_"
OPENING_MESSAGES = 2000


class BagReader:
    """`path` is a bag folder, one of its files, or a night's folder of bags with this prefix."""

    def __init__(
        self,
        path: Path,
        prefix: str = BAG_PREFIX,
        choice: TopicChoice = TopicChoice(),  # noqa: B008
    ) -> None:
        self.path, self._prefix, self._choice = path, prefix, choice
        self.unread_bytes = 0  # in the last pass, behind damage
        self._damage: set[str] = set()
        self.topic_names: set[str] = set()  # of all the messages read so far
        self.read_bytes = 0
        self._files = self._find_files()
        self.size_bytes = sum(file.stat().st_size for file in self._files)

    @property
    def problems(self) -> set[str]:
        """Damage that cost part of the bag, and what was assumed of another recorder's."""
        translator = vars(self).get("_translator")
        return self._damage | (translator.notes if translator else set())

    def messages(self, wanted: Collection[Topic]) -> Iterator[Message]:
        """In file order, stamped with the time of recording."""
        translator, by_name = self._translator, {topic.name: topic for topic in wanted}
        for record in self._records():
            if translator:
                yield from translator.messages(record, wanted)
            elif topic := by_name.get(record.channel.name):
                if record.channel.type != topic.type:
                    found = f"{record.channel.type} on {topic.name}"
                    raise VinescanError(f"{self.path} has {found}, not {topic.type}.")
                yield Message(topic, record.recorded_ns, record.data)

    def all_messages(self) -> Iterator[Message]:
        """As they were recorded, on any topic."""
        for (name, kind, definition, is_ros1), recorded_ns, data, _ in self._records():
            if is_ros1 or not (definition or kind in typestore().types):
                raise VinescanError(f"{self.path} does not define {name} as a ROS 2 message.")
            topic = topics.BY_NAME.get(name)
            if topic is None or topic.type != kind:
                topic = Topic(name, kind, 10, definition=definition)
            yield Message(topic, recorded_ns, data)

    def opening(self) -> Iterator[Message]:
        """The first seconds of the bag."""
        count = 20 if self._translator else OPENING_MESSAGES  # converting images takes time
        return itertools.islice(self.messages(topics.RECORDED), count)

    def settings(self) -> Settings:
        """The settings that the bag was recorded with, or the defaults."""
        for message in () if self._translator else self.opening():
            if message.topic == topics.SETTINGS:
                settings = decode(message.topic, message.data)
                assert isinstance(settings, Settings)
                return settings
        if not (self._translator.topics if self._translator else self.topic_names):
            raise VinescanError(self.describe_lack("camera images and no NavSatFix"))
        return Settings()

    def assume(self, kit: Kit) -> None:
        """These are the lenses of any camera that the bag has no calibration for."""
        if self._translator:
            views_deg = {side: kit.camera(side).field_of_view_deg for side in SIDES}
            self._translator.field_of_view_deg = views_deg

    def describe_lack(self, what: str) -> str:
        names = sorted(self.topic_names)
        holds = f"Its topics are {', '.join(names[:12])}." if names else "It holds no messages."
        return " ".join([f"{self.path} has no {what}.", holds, *sorted(self._damage)])

    @functools.cached_property
    def _translator(self) -> Translator | None:
        """A topic may begin late, so only a whole pass shows what another recorder's bag holds."""
        channels = set()
        for record in self._records():
            if record.channel.name in topics.OWN_NAMES:
                if any(self._choice):
                    raise VinescanError(
                        f"{self.path} is Vinescan's own: name no topics or rotation."
                    )
                return None
            channels.add(record.channel)
        return Translator(channels, self._choice)

    def _records(self) -> Iterator[storage.Record]:
        self.read_bytes = self.unread_bytes = earlier_bytes = 0
        for file in self._files:
            size_bytes = file.stat().st_size
            try:
                for record in storage.read_records(file):
                    self.read_bytes = earlier_bytes + round(record.share_read * size_bytes)
                    self.topic_names.add(record.channel.name)
                    yield record
            except storage.DAMAGE:
                self.unread_bytes += earlier_bytes + size_bytes - self.read_bytes
                name = file.relative_to(self.path) if self.path.is_dir() else file.name
                self._damage.add(
                    f"{name} is cut off or damaged; only the part before that point was read."
                    + " Run `rosbag reindex` on a copy." * (file.suffix == ".bag")
                )
            self.read_bytes = earlier_bytes = earlier_bytes + size_bytes

    def _find_files(self) -> list[Path]:
        path = self.path
        if not path.exists():
            raise VinescanError(f"There is no bag at {path}: it does not exist.")
        files = [path]
        if path.is_dir():
            files = _storage_in(path, "[!.]*") or _storage_in(path, f"{self._prefix}[0-9]*/[!.]*")
        if not any(map(storage.is_storage, files)):
            if files and not any(file.stat().st_size for file in files):
                raise VinescanError(f"{path} is empty: {files[0].name} has no data.")
            if files:
                raise VinescanError(f"{path} is not a bag in MCAP, SQLite or ROS 1's format.")
            hint = f" Try {path / 'bag'}." if (path / "bag").is_dir() else ""
            raise VinescanError(
                f"{path} is empty or not a bag: it has no .mcap, .db3 or .bag file.{hint}"
            )
        for name in set(self._listed_files()) - {_unpacked(file.name) for file in files}:
            self._damage.add(f"{name} is missing from the bag.")
        return files

    def _listed_files(self) -> list[str]:
        """Metadata is written only on a clean close and may be wrong, so it only warns."""
        try:
            metadata = YAML(typ="safe", pure=True).load((self.path / "metadata.yaml").read_bytes())
            listed = metadata["rosbag2_bagfile_information"]["relative_file_paths"]
            return [_unpacked(Path(name).name) for name in listed]
        except (OSError, YAMLError, KeyError, TypeError):
            return []


def _storage_in(folder: Path, pattern: str) -> list[Path]:
    """rosbag2's player leaves an unpacked copy beside each compressed file."""
    files = {file for file in folder.glob(pattern) if file.suffix in storage.SUFFIXES}
    files -= {file.with_suffix("") for file in files if file.suffix == ".zstd"}
    return sorted(filter(Path.is_file, files), key=_natural_order)


def _unpacked(name: str) -> str:
    return re.sub(r"\.zstd$", "", name)


def _natural_order(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), path.as_posix())
