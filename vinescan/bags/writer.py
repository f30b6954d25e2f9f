"""Writing rosbag2 folders with MCAP storage."""

from __future__ import annotations

import json
import os
from collections import Counter
from pathlib import Path
from typing import Any, Iterable

from mcap.writer import CompressionType, Writer
from ruamel.yaml import YAML

from vinescan.bags.cdr import Message, typestore
from vinescan.bags.topics import Topic

BAG_FILES = ("vinescan_*.mcap", "metadata.yaml")
SPLIT_BYTES = 2**30  # also bounds the index that the writer holds in memory
METADATA_VERSION = 5  # Humble's; Jazzy reads it too
KEEP_LAST = RELIABLE = TRANSIENT_LOCAL = AUTOMATIC_LIVELINESS = 1  # as rmw numbers them
VOLATILE = 2


class BagWriter:
    """Writes into an existing, empty folder. Every split starts with the latched messages."""

    def __init__(self, folder: Path, split_bytes: int = SPLIT_BYTES) -> None:
        self._folder, self._split_bytes = folder, split_bytes
        self._splits = [_Split(folder / "vinescan_0.mcap")]
        self._latched: dict[Topic, Message] = {}

    def __enter__(self) -> BagWriter:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def write(self, message: Message) -> None:
        if self._splits[-1].size_bytes >= self._split_bytes:
            self._splits[-1].close()
            self._splits.append(_Split(self._folder / f"vinescan_{len(self._splits)}.mcap"))
            for latched in self._latched.values():
                self._splits[-1].write(latched._replace(stamp_ns=message.stamp_ns))
        if message.topic.is_latched:
            self._latched[message.topic] = message
        self._splits[-1].write(message)

    def write_all(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self.write(message)

    def flush(self) -> None:
        """Make everything so far survive a power cut."""
        self._splits[-1].flush()

    def close(self) -> None:
        self._splits[-1].close()
        counts: Counter[Topic] = sum((split.counts for split in self._splits), Counter())
        information = {
            "version": METADATA_VERSION,
            "storage_identifier": "mcap",
            **_extent(self._splits),
            "topics_with_message_count": [
                {"topic_metadata": _describe(topic), "message_count": count}
                for topic, count in counts.items()
            ],
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [split.name for split in self._splits],
            "files": [{"path": split.name, **_extent([split])} for split in self._splits],
        }
        yaml = YAML(typ="safe", pure=True)
        yaml.default_flow_style = False
        yaml.dump({"rosbag2_bagfile_information": information}, self._folder / "metadata.yaml")


class _Split:
    def __init__(self, path: Path) -> None:
        self.name, self.size_bytes = path.name, 0
        self.counts: Counter[Topic] = Counter()
        self.span_ns: list[int] = []
        self._file = path.open("xb")
        self._writer = Writer(self._file, compression=CompressionType.NONE)  # JPEGs do not shrink
        self._writer.start(profile="ros2", library="vinescan")
        self._schemas: dict[str, int] = {}
        self._channels: dict[Topic, int] = {}

    def write(self, message: Message) -> None:
        topic, stamp_ns, data = message
        if topic not in self._channels:
            self._add_channel(topic)
        self._writer.add_message(self._channels[topic], stamp_ns, data, stamp_ns)
        self.counts[topic] += 1
        self.size_bytes += len(data)
        self.span_ns = [min([stamp_ns, *self.span_ns]), max([stamp_ns, *self.span_ns])]

    def flush(self) -> None:
        self._writer.flush()  # type: ignore[no-untyped-call]
        os.fsync(self._file.fileno())

    def close(self) -> None:
        with self._file:
            self._writer.finish()  # type: ignore[no-untyped-call]
            self._file.flush()
            os.fsync(self._file.fileno())
        del self._writer

    def _add_channel(self, topic: Topic) -> None:
        if topic.type not in self._schemas:
            definition = (
                topic.definition
                or typestore().generate_msgdef(topic.type, ros_version=2)[0].encode()
            )
            self._schemas[topic.type] = self._writer.register_schema(
                topic.type, "ros2msg", definition
            )
        metadata = {"offered_qos_profiles": _offered_qos(topic)}
        schema = self._schemas[topic.type]
        self._channels[topic] = self._writer.register_channel(topic.name, "cdr", schema, metadata)


def _extent(splits: list[_Split]) -> dict[str, Any]:
    stamps_ns = [stamp_ns for split in splits for stamp_ns in split.span_ns] or [0]
    return {
        "starting_time": {"nanoseconds_since_epoch": min(stamps_ns)},
        "duration": {"nanoseconds": max(stamps_ns) - min(stamps_ns)},
        "message_count": sum(sum(split.counts.values()) for split in splits),
    }


def _describe(topic: Topic) -> dict[str, str]:
    return {
        "name": topic.name,
        "type": topic.type,
        "serialization_format": "cdr",
        "offered_qos_profiles": _offered_qos(topic),
    }


def _offered_qos(topic: Topic) -> str:
    """A YAML string inside the YAML, as rosbag2 has it up to version 8."""
    unset = {"sec": 0, "nsec": 0}
    profile = {
        "history": KEEP_LAST,
        "depth": topic.depth,
        "reliability": RELIABLE,
        "durability": TRANSIENT_LOCAL if topic.is_latched else VOLATILE,
        "deadline": unset,
        "lifespan": unset,
        "liveliness": AUTOMATIC_LIVELINESS,
        "liveliness_lease_duration": unset,
        "avoid_ros_namespace_conventions": False,
    }
    return json.dumps([profile])
