"""A camera source that takes another driver's raw images."""

from __future__ import annotations

import contextlib
import queue
from typing import Any

from cv_bridge import CvBridge, CvBridgeError
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image

from vinescan.bags.cdr import nanoseconds_of
from vinescan.errors import DeviceError
from vinescan.kit.camera import Exposure
from vinescan.kit.clock import KitClock
from vinescan.optics import Intrinsics

QUEUED_FRAMES = 4


class ImageTopic:
    """Camera info is expected beside the images, as ROS drivers publish it."""

    def __init__(self, node: Any, topic: str, clock: KitClock) -> None:
        self._clock, self._bridge = clock, CvBridge()
        self._topic, self._info_topic = topic, topic.rpartition("/")[0] + "/camera_info"
        self._images: queue.Queue[tuple[Any, int]] = queue.Queue(QUEUED_FRAMES)
        self._optics: Intrinsics | None = None
        node.create_subscription(Image, topic, self._on_image, qos_profile_sensor_data)
        node.create_subscription(
            CameraInfo, self._info_topic, self._on_info, qos_profile_sensor_data
        )

    def open(self) -> None:
        pass

    def read(self, timeout_s: float) -> Exposure | None:
        try:
            image, arrival_ns = self._images.get(timeout=timeout_s)
            rgb = self._bridge.imgmsg_to_cv2(image, "rgb8")
        except queue.Empty as error:
            raise DeviceError(f"Nothing arrives on {self._topic}. Start its driver.") from error
        except CvBridgeError as error:
            raise DeviceError(f"{self._topic} is not a colour image: {error}") from error
        if self._optics is None or self._optics[:2] != (image.width, image.height):
            raise DeviceError(f"{self._info_topic} has no calibration for images of this size.")
        return Exposure(rgb, self._optics, nanoseconds_of(image.header.stamp), arrival_ns)

    def correct_settings(self) -> list[str]:
        return []

    def close(self) -> None:
        pass

    def _on_image(self, image: Any) -> None:
        with contextlib.suppress(queue.Full):
            self._images.put_nowait((image, self._clock.now_ns()))

    def _on_info(self, info: Any) -> None:
        if info.k[0] > 0:
            self._optics = Intrinsics(info.width, info.height, *info.k[[0, 4, 2, 5]].tolist())
