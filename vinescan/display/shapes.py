"""RViz markers, built from plain values."""

from __future__ import annotations

import functools
from typing import Any, Iterable, Sequence

import numpy as np

from vinescan.arrays import Points
from vinescan.bags import topics
from vinescan.bags.cdr import Message, build, header_of, serialized

MAP_FRAME, VEHICLE_FRAME = "map", "base_link"
VIEW_FRAME = "vinescan_view"  # follows the vehicle with north up; RViz's fixed frame
ARROW, CUBE, LINE_STRIP, LINE_LIST, TEXT = 0, 1, 4, 5, 9
ADD, DELETE = 0, 2
WHITE = "#ffffff"


@functools.lru_cache(maxsize=None)
def rgba(colour: str) -> Any:
    return build(
        "std_msgs/msg/ColorRGBA", *(level / 255 for level in bytes.fromhex(colour[1:])), 1.0
    )


def marker(
    key: tuple[str, int],
    kind: int,
    frame: str = MAP_FRAME,
    place: complex = 0j,
    height_m: float = 0.0,
    size_m: tuple[float, float, float] = (1.0, 1.0, 1.0),
    colour: str = WHITE,
    points: Points | Sequence[complex] = (),
    colours: Iterable[str] = (),
    text: str = "",
    lifetime_s: int = 0,
    action: int = ADD,
) -> Any:
    """`key` is the namespace and id. Markers have no stamp, so RViz uses the newest transform."""
    nothing = np.empty(0, np.uint8)
    position = build("geometry_msgs/msg/Point", place.real, place.imag, height_m)
    upright = build("geometry_msgs/msg/Quaternion", 0.0, 0.0, 0.0, 1.0)
    point = type(position)
    return build(
        "visualization_msgs/msg/Marker",
        header=header_of(0, frame),
        ns=key[0],
        id=key[1],
        type=kind,
        action=action,
        pose=build("geometry_msgs/msg/Pose", position, upright),
        scale=build("geometry_msgs/msg/Vector3", *size_m),
        color=rgba(colour),
        lifetime=build("builtin_interfaces/msg/Duration", lifetime_s, 0),
        frame_locked=True,
        points=[point(p.real, p.imag, 0.0) for p in np.asarray(points, complex).tolist()],
        colors=[rgba(each) for each in colours],
        texture_resource="",
        texture=build("sensor_msgs/msg/CompressedImage", header_of(0, ""), "", nothing),
        uv_coordinates=[],
        text=text,
        mesh_resource="",
        mesh_file=build("visualization_msgs/msg/MeshFile", "", nothing),
        mesh_use_embedded_materials=False,
    )


def lines(key: tuple[str, int], kind: int, points: Points, width_m: float, **look: Any) -> Any:
    """RViz rejects a line without points, so an empty one is a deletion."""
    action = ADD if len(points) > 1 else DELETE
    return marker(key, kind, size_m=(width_m, 0.0, 0.0), points=points, action=action, **look)


def label(key: tuple[str, int], text: str, place: complex, size_m: float, **look: Any) -> Any:
    """Text that keeps its place on the screen. Empty text is a deletion."""
    action = ADD if text else DELETE
    size = (0.35 * size_m, 0.0, size_m)  # rviz2 takes x as the width of a space
    return marker(key, TEXT, VIEW_FRAME, place, 6.0, size, text=text, action=action, **look)


def panel(key: tuple[str, int], place: complex, size: complex, height_m: float, **look: Any) -> Any:
    return marker(key, CUBE, VIEW_FRAME, place, height_m, (size.real, size.imag, 0.1), **look)


def marker_message(markers: list[Any]) -> Message:
    return serialized(topics.MARKERS, 0, markers=markers)
