"""Every topic, with its type and delivery. Bags and nodes both follow this table."""

from __future__ import annotations

from typing import NamedTuple

from vinescan.settings import SIDES


class Topic(NamedTuple):
    name: str
    type: str
    depth: int  # all are reliable; this many messages may wait for a slow reader
    is_latched: bool = False
    side: str = ""


def _per_side(suffix: str, message_type: str, depth: int) -> dict[str, Topic]:
    return {
        side: Topic(f"/vinescan/{side}/{suffix}", message_type, depth, side=side) for side in SIDES
    }


SETTINGS = Topic("/vinescan/settings", "std_msgs/msg/String", 1, is_latched=True)
IMAGE = _per_side("image/compressed", "sensor_msgs/msg/CompressedImage", 60)
CAMERA_INFO = _per_side("camera_info", "sensor_msgs/msg/CameraInfo", 1000)
OBSERVATION = _per_side("observation", "vinescan_msgs/msg/Observation", 1000)
FIX = Topic("/vinescan/gnss/fix", "sensor_msgs/msg/NavSatFix", 1000)
VELOCITY = Topic("/vinescan/gnss/velocity", "geometry_msgs/msg/TwistStamped", 1000)
GNSS_STATUS = Topic("/vinescan/gnss/status", "vinescan_msgs/msg/GnssStatus", 1000)
YIELD = Topic("/vinescan/yield", "vinescan_msgs/msg/YieldWindow", 5000)
CLOSURE = Topic("/vinescan/closure", "vinescan_msgs/msg/ClosureWindow", 5000)

IMAGES, OBSERVATIONS = tuple(IMAGE.values()), tuple(OBSERVATION.values())
CONTEXT = (*CAMERA_INFO.values(), FIX, VELOCITY, GNSS_STATUS)  # what places a frame
MAPPER_INPUTS = (SETTINGS, *CONTEXT, *OBSERVATIONS)
ALL = (*MAPPER_INPUTS, *IMAGES, YIELD, CLOSURE)
BY_NAME = {topic.name: topic for topic in ALL}
