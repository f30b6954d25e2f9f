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
    definition: bytes = b""  # only on topics that are not ours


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
CANOPY = Topic("/vinescan/canopy", "vinescan_msgs/msg/CanopyWindow", 5000)

DEPTH = _per_side("depth/compressed", "sensor_msgs/msg/CompressedImage", 60)
SNAPSHOT = _per_side("snapshot/compressed", "sensor_msgs/msg/CompressedImage", 1)  # in surveys
PREVIEW = _per_side("preview", "sensor_msgs/msg/Image", 1)
ALERTS = Topic("/vinescan/alerts", "vinescan_msgs/msg/Alert", 100)
MARKERS = Topic("/vinescan/markers", "visualization_msgs/msg/MarkerArray", 500)
DIAGNOSTICS = Topic("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray", 100)
TF = Topic("/tf", "tf2_msgs/msg/TFMessage", 100)
TF_STATIC = Topic("/tf_static", "tf2_msgs/msg/TFMessage", 1, is_latched=True)

IMAGES, OBSERVATIONS = tuple(IMAGE.values()), tuple(OBSERVATION.values())
CONTEXT = (*CAMERA_INFO.values(), FIX, VELOCITY, GNSS_STATUS, ALERTS)  # what places a frame
MAPPER_INPUTS = (SETTINGS, *CONTEXT, *OBSERVATIONS)
PICTURES = (*IMAGES, *DEPTH.values())
WINDOWS = (YIELD, CLOSURE, CANOPY)
RECORDED = (*MAPPER_INPUTS, *PICTURES, *WINDOWS, DIAGNOSTICS, TF, TF_STATIC)
BY_NAME = {topic.name: topic for topic in RECORDED}
OWN_NAMES = {topic.name for topic in (SETTINGS, *IMAGES, *OBSERVATIONS)}  # mark a bag as ours
