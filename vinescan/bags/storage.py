"""The files of a bag, read from front to back so that a cut-off one gives what it has."""

from __future__ import annotations

import contextlib
import shutil
import sqlite3
import struct
import tempfile
from pathlib import Path
from typing import Callable, Iterator, NamedTuple

import zstandard
from mcap import records
from mcap.exceptions import McapError
from mcap.stream_reader import StreamReader
from rosbags import rosbag1

from vinescan.errors import VinescanError

MAX_RECORD_BYTES = 2**29
MAX_UNPACKED_RATIO = 200  # of a compressed file. Pictures shrink to about a half
SUFFIXES = (".mcap", ".db3", ".bag", ".zstd")
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
DAMAGE = (
    McapError,
    sqlite3.DatabaseError,
    rosbag1.ReaderError,
    zstandard.ZstdError,
    struct.error,
    KeyError,
    ValueError,
    OverflowError,
)


class Channel(NamedTuple):
    name: str
    type: str
    definition: bytes = b""
    is_ros1: bool = False


class Record(NamedTuple):
    channel: Channel
    recorded_ns: int
    data: bytes
    share_read: float  # of its file


def is_storage(path: Path) -> bool:
    return _reader_of(path) is not None


def read_records(path: Path) -> Iterator[Record]:
    """Raises one of DAMAGE where the file stops making sense."""
    if (read := _reader_of(path)) is None:
        raise ValueError("It begins like no kind of bag.")
    for record in read(path):
        # rosbag2 can compress each message alone. No ROS 2 message begins like that.
        if record.data[:4] == ZSTD_MAGIC and not record.channel.is_ros1:
            data = zstandard.ZstdDecompressor().stream_reader(record.data).read(MAX_RECORD_BYTES)
            record = record._replace(data=data)
        yield record


def _reader_of(path: Path) -> Callable[[Path], Iterator[Record]] | None:
    readers = {
        b"\x89MCAP0\r\n": _mcap,
        b"SQLite format 3": _sqlite,
        b"#ROSBAG V2.0": _ros1,
        ZSTD_MAGIC: _compressed,
    }
    with path.open("rb") as file:
        start = file.read(16)
    return next((read for magic, read in readers.items() if start.startswith(magic)), None)


def _mcap(path: Path) -> Iterator[Record]:
    schemas: dict[int, records.Schema] = {}
    channels: dict[int, Channel] = {}
    size_bytes = path.stat().st_size
    with path.open("rb") as file:
        for record in StreamReader(file, record_size_limit=MAX_RECORD_BYTES).records:
            if isinstance(record, records.Message):
                channel = channels[record.channel_id]
                yield Record(channel, record.log_time, record.data, file.tell() / size_bytes)
            elif isinstance(record, records.Schema):
                schemas[record.id] = record
            elif isinstance(record, records.Channel):
                schema = schemas.get(record.schema_id) or records.Schema(0, b"", "", "")
                is_ros1 = record.message_encoding == "ros1"
                kind = schema.name.replace("/", "/msg/") if is_ros1 else schema.name
                channels[record.id] = Channel(record.topic, kind, schema.data, is_ros1)


def _sqlite(path: Path) -> Iterator[Record]:
    # A recorder that was cut off leaves its last messages in a log beside the file.
    has_log = path.with_name(f"{path.name}-wal").exists()
    address = f"{path.resolve().as_uri()}?{'mode=ro' if has_log else 'immutable=1'}"
    with contextlib.closing(sqlite3.connect(address, uri=True)) as database:
        topics = database.execute("SELECT id, name, type FROM topics")
        channels = {number: Channel(name, kind) for number, name, kind in topics}
        read_bytes, size_bytes = 0, path.stat().st_size
        for topic, stamp_ns, data in database.execute(
            "SELECT topic_id, timestamp, data FROM messages ORDER BY id"
        ):
            read_bytes += len(data)
            yield Record(channels[topic], stamp_ns, data, min(read_bytes / size_bytes, 1))


def _ros1(path: Path) -> Iterator[Record]:
    with rosbag1.Reader(path) as reader:
        count = reader.message_count
        for number, (connection, stamp_ns, data) in enumerate(reader.messages(), start=1):
            channel = Channel(connection.topic, connection.msgtype, is_ros1=True)
            yield Record(channel, stamp_ns, bytes(data), number / count)


def _compressed(path: Path) -> Iterator[Record]:
    """SQLite cannot be read as a stream, so each file is unpacked in its turn."""
    with tempfile.TemporaryDirectory() as scratch:
        unpacked = Path(scratch, "storage")
        room_bytes = min(MAX_UNPACKED_RATIO * path.stat().st_size, shutil.disk_usage(scratch).free)
        with path.open("rb") as source, unpacked.open("wb") as target:
            for piece in zstandard.ZstdDecompressor().read_to_iter(source):
                if target.write(piece) and target.tell() > max(room_bytes, MAX_RECORD_BYTES // 8):
                    raise VinescanError(
                        f"{path} unpacks to more than {room_bytes / 1e6:.0f} MB: over "
                        f"{MAX_UNPACKED_RATIO} times its size, or more than {scratch} has room for."
                    )

        if (read := _reader_of(unpacked)) is None or read is _compressed:
            raise ValueError("It holds no bag.")
        yield from read(unpacked)
