"""One camera: upright JPEGs and camera info, stamped at capture."""

from __future__ import annotations

from vinescan.bags import topics
from vinescan.bags.decode import decode
from vinescan.bags.topics import Topic
from vinescan.kit.camera import CameraRunner, Source
from vinescan.kit.sources import open_realsense
from vinescan.mapping.inputs import Velocity
from vinescan_nodes.shell import Shell, run


class CameraNode(Shell):
    def __init__(self) -> None:
        super().__init__("camera")
        night, side = self.kit_night(), self.parameter("side")
        self.is_hurried = bool(night.kit.camera(side).topic)
        self.advertise([topics.CAMERA_INFO[side], topics.IMAGE[side], topics.DEPTH[side]])
        self._runner = CameraRunner(side, self._source(side), night.kit, self.publish)
        self.subscribe([topics.VELOCITY], self._on_velocity)
        self.report(self._runner.statuses)
        self.drive(self._runner.step, self._runner.close)

    def _source(self, side: str) -> Source:
        night = self.kit_night()
        if night.settings.simulated:
            from vinescan.simulation.devices import SimulatedCamera

            return SimulatedCamera(side, night)
        if topic := night.kit.camera(side).topic:
            from vinescan_nodes.image_topic import ImageTopic

            return ImageTopic(self.node, topic, night.clock)
        return open_realsense(side, night.kit, night.clock)

    def _on_velocity(self, topic: Topic, data: bytes) -> None:
        if isinstance(velocity := decode(topic, data), Velocity):
            self._runner.speed_m_s = abs(velocity.east_north_m_s)


def main() -> None:
    run(CameraNode)
