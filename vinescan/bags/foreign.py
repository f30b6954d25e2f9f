"""Another recorder's images and fixes, as the messages that the kit would have sent."""

from __future__ import annotations

import contextlib
import functools
import re
import struct
from typing import Any, Collection, Iterable, Iterator, NamedTuple

import cv2
import numpy as np
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from vinescan.arrays import Pixels
from vinescan.bags import encode, topics
from vinescan.bags.cdr import Message, nanoseconds_of, stamped, typestore
from vinescan.bags.storage import Channel, Record
from vinescan.bags.topics import Topic
from vinescan.errors import VinescanError
from vinescan.optics import Intrinsics
from vinescan.perception.images import (
    DecodedPicture,
    Picture,
    TurnedPicture,
    UnreadableImageError,
    open_photo,
)
from vinescan.perception.perceiver import Frame
from vinescan.settings import SIDES, Camera

COMPRESSED, RAW, INFO = topics.IMAGES[0].type, "sensor_msgs/msg/Image", "sensor_msgs/msg/CameraInfo"
FIX_FIELDS = (
    "latitude",
    "longitude",
    "altitude",
    "position_covariance",
    "position_covariance_type",
)
# Bytes in a pixel, and the way to RGB. OpenCV names Bayer patterns by their second row.
ENCODINGS = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
    "yuv422": (2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUY2),
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2RGB),
}


class TopicChoice(NamedTuple):
    """Whatever is left empty is found by its type."""

    left: str = ""
    right: str = ""
    fix: str = ""
    left_rotation_deg: int = 0  # clockwise, to make the image upright
    right_rotation_deg: int = 0


class Translator:
    def __init__(self, channels: Collection[Channel], choice: TopicChoice) -> None:
        self.notes: set[str] = set()  # what was assumed
        self._choice, cameras = choice, _cameras(channels, choice)
        fixes = sorted(channel.name for channel in channels if channel.type == topics.FIX.type)
        fixes = [_named(choice.fix, fixes, "NavSatFix")] if choice.fix else fixes
        if len(fixes) > 1:
            raise VinescanError(f"The bag has fixes on {_listed(fixes)}. Choose with --fix-topic.")
        self.topics: dict[str, Topic] = dict.fromkeys(fixes, topics.FIX)
        self.field_of_view_deg: dict[str, float] = {}
        self._lacking_info = set(cameras)
        for side, name in cameras.items():
            self.topics[name] = topics.IMAGE[side]
            if not getattr(choice, side):
                self.notes.add(f"{name} was taken for the camera that faces {side}.")
            if info := _info_beside(name, channels):
                self.topics[info] = topics.CAMERA_INFO[side]
                self._lacking_info.remove(side)

    def messages(self, record: Record, wanted: Collection[Topic]) -> Iterator[Message]:
        topic = self.topics.get(record.channel.name)
        lacks_info = topic in topics.IMAGES and topic and topic.side in self._lacking_info
        if not topic or not (
            topic in wanted or (lacks_info and topics.CAMERA_INFO[topic.side] in wanted)
        ):
            return
        try:
            message = _deserialized(record)
        except (SerdeError, struct.error, AssertionError, IndexError, ValueError):
            self.notes.add(f"Damaged messages on {record.channel.name} were skipped.")
            return
        stamp_ns = nanoseconds_of(message.header.stamp) or record.recorded_ns
        if topic == topics.FIX:
            status = typestore().types[message.status.__msgtype__](message.status.status, 0)
            fields = {name: getattr(message, name) for name in FIX_FIELDS}
            yield stamped(topic, stamp_ns, "gnss", status=status, **fields)
        elif topic.type == INFO:
            yield from self._camera_info(message, topic.side, stamp_ns)
        else:
            yield from (m for m in self._frame(message, topic.side, stamp_ns) if m.topic in wanted)

    def _camera_info(self, message: Any, side: str, stamp_ns: int) -> Iterator[Message]:
        lens = (message.K if hasattr(message, "K") else message.k)[[0, 4, 2, 5]].tolist()
        if min(lens[:2]) > 0:
            optics = Intrinsics(message.width, message.height, *lens).rotated(self._rotation(side))
            yield encode.camera_info_message(side, stamp_ns, optics)
        else:  # the driver was never calibrated
            self._lacking_info.add(side)

    def _frame(self, message: Any, side: str, stamp_ns: int) -> Iterator[Message]:
        jpeg = b""  # which is counted as a corrupt frame
        with contextlib.suppress(UnreadableImageError):
            is_raw = hasattr(message, "encoding")
            picture: Picture = (
                DecodedPicture(_rgb(message)) if is_raw else open_photo(message.data.tobytes())
            )
            if turns := self._rotation(side) // 90:
                picture = TurnedPicture(picture, turns)
            size_px, jpeg = (picture.width_px, picture.height_px), picture.jpeg()
            if side in self._lacking_info:
                view_deg = self.field_of_view_deg.get(side, Camera().field_of_view_deg)
                self.notes.add(
                    f"The {side} camera has no calibration in the bag, so it was taken to see "
                    f"{view_deg:g} degrees. If not, set its field_of_view_deg in a --kit file."
                )
                optics = Intrinsics.from_field_of_view(*size_px, view_deg)
                yield encode.camera_info_message(side, stamp_ns, optics)
        yield encode.frame_message(Frame(side, stamp_ns, jpeg))

    def _rotation(self, side: str) -> int:
        return self._choice.left_rotation_deg if side == "left" else self._choice.right_rotation_deg


def _cameras(channels: Collection[Channel], choice: TopicChoice) -> dict[str, str]:
    """Which way a camera faces decides its row, so that is never guessed without a word for it."""
    images = sorted(channel.name for channel in channels if channel.type in (COMPRESSED, RAW))
    named = {s: _named(name, images, "image") for s, name in zip(SIDES, choice[:2]) if name}
    if len(set(named.values())) < len(named):
        raise VinescanError("--left-topic and --right-topic are the same topic.")
    if named:
        return named
    colour = [
        name
        for name in images
        if not re.search("depth|infra|disparity", name, re.IGNORECASE)
        and f"{name}/compressed" not in images
    ]
    found = {s: [n for n in colour if s in re.findall("[a-z]+", n.lower())] for s in SIDES}
    chosen = {side: names[0] for side, names in found.items() if len(names) == 1}
    if sorted(chosen.values()) != colour:
        raise VinescanError(
            f"The bag has images on {_listed(colour)}. Say which way each camera faced, with "
            "--left-topic, --right-topic or both."
        )
    return chosen


def _info_beside(image: str, channels: Iterable[Channel]) -> str:
    names = {channel.name for channel in channels if channel.type == INFO}
    folder = re.sub("/compressed$", "", image).rpartition("/")[0]
    beside = f"{folder}/camera_info", f"{folder.rpartition('/')[0]}/info/camera_info"
    return next((name for name in beside if name in names), "")


def _named(typed: str, names: list[str], kind: str) -> str:
    for name in names:
        if name.strip("/") == typed.strip("/ "):
            return name
    raise VinescanError(f"The bag has no {kind} topic {typed}. It has {_listed(names) or 'none'}.")


def _listed(names: list[str]) -> str:
    return ", ".join(names[:12])


@functools.lru_cache(maxsize=None)
def _ros1_types() -> Any:
    return get_typestore(Stores.ROS1_NOETIC)


def _deserialized(record: Record) -> Any:
    if record.channel.is_ros1:
        return _ros1_types().deserialize_ros1(record.data, record.channel.type)
    return typestore().deserialize_cdr(record.data, record.channel.type)


def _rgb(image: Any) -> Pixels:
    if image.encoding not in ENCODINGS:
        raise VinescanError(
            f"The images are {image.encoding!r}, not one of {', '.join(ENCODINGS)}."
        )
    depth, conversion = ENCODINGS[image.encoding]
    if not 0 < image.width * depth * image.height <= image.step * image.height == len(image.data):
        raise UnreadableImageError("its size and its bytes disagree")
    rows = image.data.reshape(image.height, image.step)[:, : image.width * depth]
    pixels = np.ascontiguousarray(rows).reshape(image.height, image.width, depth)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
