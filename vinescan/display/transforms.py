"""The frames on /tf and /tf_static."""

from __future__ import annotations

import cmath
import math
from typing import Any

from vinescan.bags import topics
from vinescan.bags.cdr import Message, build, header_of, serialized
from vinescan.bags.encode import optical_frame
from vinescan.display.shapes import MAP_FRAME, VEHICLE_FRAME, VIEW_FRAME
from vinescan.settings import Kit, Mount

HALF = math.sqrt(0.5)
UNTURNED = (0.0, 0.0, 0.0, 1.0)
# Quaternions from forward-left-up to right-down-forward, looking out to each side.
OPTICAL = {"left": (-HALF, 0.0, 0.0, HALF), "right": (0.0, HALF, -HALF, 0.0)}


def mounts_message(kit: Kit) -> Message:
    frames = [("gnss", kit.antenna, UNTURNED)]
    frames += [(optical_frame(side), kit.camera(side), turn) for side, turn in OPTICAL.items()]
    transforms = [
        _transform(0, VEHICLE_FRAME, child, _offset(mount), turn) for child, mount, turn in frames
    ]
    return serialized(topics.TF_STATIC, 0, transforms=transforms)


def pose_message(stamp_ns: int, antenna: complex, heading_rad: float, kit: Kit) -> Message:
    vehicle = antenna - cmath.exp(1j * heading_rad) * _offset(kit.antenna)
    turn = (0.0, 0.0, math.sin(heading_rad / 2), math.cos(heading_rad / 2))
    transforms = [
        _transform(stamp_ns, MAP_FRAME, VEHICLE_FRAME, vehicle, turn),
        _transform(stamp_ns, MAP_FRAME, VIEW_FRAME, vehicle, UNTURNED),
    ]
    return serialized(topics.TF, stamp_ns, transforms=transforms)


def _offset(mount: Mount) -> complex:
    return complex(mount.forward_m, mount.left_m)


def _transform(
    stamp_ns: int, parent: str, child: str, place: complex, turn: tuple[float, ...]
) -> Any:
    translation = build("geometry_msgs/msg/Vector3", place.real, place.imag, 0.0)
    motion = build(
        "geometry_msgs/msg/Transform", translation, build("geometry_msgs/msg/Quaternion", *turn)
    )
    return build("geometry_msgs/msg/TransformStamped", header_of(stamp_ns, parent), child, motion)
