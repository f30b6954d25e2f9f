"""Message types and their wire format."""

from __future__ import annotations

import functools
import struct
from pathlib import Path
from typing import Any, NamedTuple

from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from vinescan.bags.topics import Topic

MESSAGES_FOLDER = Path(__file__).parents[1] / "msg"


class Message(NamedTuple):
    """Serialized, as it travels between nodes and lies in a bag."""

    topic: Topic
    stamp_ns: int
    data: bytes


@functools.lru_cache(maxsize=None)
def typestore() -> Any:
    store = get_typestore(Stores.ROS2_HUMBLE)
    for path in sorted(MESSAGES_FOLDER.glob("*.msg")):
        store.register(get_types_from_msg(path.read_text(), f"vinescan_msgs/msg/{path.stem}"))
    return store


def build(type_name: str, *values: Any, **fields: Any) -> Any:
    return typestore().types[type_name](*values, **fields)


def time_of(stamp_ns: int) -> Any:
    return build("builtin_interfaces/msg/Time", *divmod(stamp_ns, 10**9))


def nanoseconds_of(time: Any) -> int:
    return int(time.sec * 10**9 + time.nanosec)


def header_of(stamp_ns: int, frame_id: str) -> Any:
    return build("std_msgs/msg/Header", time_of(stamp_ns), frame_id)


def stamped(topic: Topic, stamp_ns: int, frame_id: str, /, **fields: Any) -> Message:
    return serialized(topic, stamp_ns, header=header_of(stamp_ns, frame_id), **fields)


def serialized(topic: Topic, stamp_ns: int, /, **fields: Any) -> Message:
    data = typestore().serialize_cdr(build(topic.type, **fields), topic.type)
    return Message(topic, stamp_ns, bytes(data))


def header_stamp_ns(data: bytes) -> int:
    """The stamp of a message that begins with a header, without decoding the rest."""
    seconds, nanoseconds = struct.unpack_from("<iI" if data[1] else ">iI", data, 4)
    return int(seconds * 10**9 + nanoseconds)
