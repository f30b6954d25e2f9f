"""Reading MCAP bags from front to back, so that a cut-off file gives what it has."""

from __future__ import annotations

import itertools
import re
import struct
from pathlib import Path
from typing import Collection, Iterator

from mcap import records
from mcap.exceptions import McapError
from mcap.stream_reader import StreamReader
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from zstandard import ZstdError

from vinescan.bags import topics
from vinescan.bags.cdr import Message
from vinescan.bags.decode import decode
from vinescan.bags.topics import Topic
from vinescan.errors import VinescanError
from vinescan.settings import Settings

BAG_PREFIX, RESULTS_PREFIX = "bag_", "results_"
MCAP_MAGIC = b"\x89MCAP0\r\n"
MAX_RECORD_BYTES = 2**29
OPENING_MESSAGES = 2000


class BagReader:
    """`path` is a bag folder, one .mcap file, or a night's folder of bags with the given prefix."""

    def __init__(self, path: Path, prefix: str = BAG_PREFIX) -> None:
        self.path, self._prefix = path, prefix
        self.unread_bytes = 0  # in the last pass, behind damage
        self.problems: set[str] = set()  # damage that cost part of the bag
        self.topic_names: set[str] = set()  # of all the messages read so far
        self.read_bytes = 0
        self._files = self._find_files()
        self.size_bytes = sum(file.stat().st_size for file in self._files)

    def messages(self, wanted: Collection[Topic] | None) -> Iterator[Message]:
        """In file order, stamped with the time of recording. None wants even foreign topics."""
        self.read_bytes = self.unread_bytes = 0
        for file in self._files:
            yield from self._read_file(file, None if wanted is None else set(wanted))

    def opening(self) -> Iterator[Message]:
        """The first seconds of the bag."""
        return itertools.islice(self.messages(topics.RECORDED), OPENING_MESSAGES)

    def settings(self) -> Settings:
        """The settings that the bag was recorded with, or the defaults."""
        for message in self.opening():
            if message.topic == topics.SETTINGS:
                settings = decode(message.topic, message.data)
                assert isinstance(settings, Settings)
                return settings
        if not any(name.startswith("/vinescan/") for name in self.topic_names):
            raise VinescanError(self.describe_lack("Vinescan topics"))
        return Settings()

    def describe_lack(self, what: str) -> str:
        names = sorted(self.topic_names)
        holds = f"Its topics are {', '.join(names[:12])}." if names else "It holds no messages."
        return " ".join([f"{self.path} has no {what}.", holds, *sorted(self.problems)])

    def _find_files(self) -> list[Path]:
        path = self.path
        if not path.exists():
            raise VinescanError(f"There is no bag at {path}: it does not exist.")
        files = sorted(path.glob("*.mcap"), key=_natural_order) if path.is_dir() else [path]
        if not files:
            files = sorted(path.glob(f"{self._prefix}[0-9]*/*.mcap"), key=_natural_order)
        others = [path, *path.glob("*")]
        if not any(map(_is_mcap, files)):
            if any(other.suffix in (".db3", ".bag", ".zstd") for other in others):
                raise VinescanError(
                    f"{path} is not an MCAP bag, the only kind that Vinescan reads."
                )
            if files and not any(file.stat().st_size for file in files):
                raise VinescanError(f"{path} is empty: its .mcap file has no data.")
            if not path.is_dir() or files:
                raise VinescanError(f"{path} is not a bag: it does not begin like an MCAP file.")
            hint = f" Try {path / 'bag'}." if (path / "bag").is_dir() else ""
            raise VinescanError(f"{path} is empty or not a bag: it has no .mcap file.{hint}")
        for name in set(self._listed_files()) - {file.name for file in files}:
            self.problems.add(f"{name} is missing from the bag.")
        return files

    def _listed_files(self) -> list[str]:
        """Metadata is written only on a clean close, so a bag does not need any."""
        try:
            metadata = YAML(typ="safe", pure=True).load((self.path / "metadata.yaml").read_bytes())
            listed = metadata["rosbag2_bagfile_information"]["relative_file_paths"]
            return [Path(name).name for name in listed]
        except (OSError, YAMLError, KeyError, TypeError):
            return []

    def _read_file(self, path: Path, wanted: set[Topic] | None) -> Iterator[Message]:
        schemas: dict[int, records.Schema] = {}
        channels: dict[int, records.Channel] = {}
        earlier_bytes = self.read_bytes
        with path.open("rb") as file:
            try:
                for record in StreamReader(file, record_size_limit=MAX_RECORD_BYTES).records:
                    self.read_bytes = earlier_bytes + file.tell()
                    if isinstance(record, records.Schema):
                        schemas[record.id] = record
                    elif isinstance(record, records.Channel):
                        channels[record.id] = record
                    elif isinstance(record, records.Message):
                        channel = channels[record.channel_id]
                        self.topic_names.add(channel.topic)
                        topic = topics.BY_NAME.get(channel.topic)
                        schema = schemas[channel.schema_id]
                        if wanted is None and (topic is None or topic.type != schema.name):
                            topic = Topic(channel.topic, schema.name, 10, definition=schema.data)
                        if topic and (wanted is None or topic in wanted):
                            self._check_type(topic, schema.name)
                            yield Message(topic, record.log_time, record.data)
            except (McapError, struct.error, ZstdError, KeyError, ValueError, OverflowError):
                self.unread_bytes += earlier_bytes + path.stat().st_size - self.read_bytes
                name = path.relative_to(self.path) if self.path.is_dir() else path.name
                self.problems.add(
                    f"{name} is cut off or damaged; only the part before that point was read."
                )

    def _check_type(self, topic: Topic, found: str) -> None:
        if found != topic.type:
            raise VinescanError(f"{self.path} has {found} on {topic.name}, not {topic.type}.")


def _is_mcap(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MCAP_MAGIC)) == MCAP_MAGIC


def _natural_order(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), path.as_posix())
