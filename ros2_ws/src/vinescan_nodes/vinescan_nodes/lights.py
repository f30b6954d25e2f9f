"""The lights and the buzzer."""

from __future__ import annotations

from typing import Any

from vinescan_msgs.srv import SetLights

from vinescan.bags import topics
from vinescan.bags.decode import decode
from vinescan.bags.topics import Topic
from vinescan.errors import VinescanError
from vinescan.health import Alert
from vinescan.kit.lights import LightsController
from vinescan.mapping.inputs import Velocity
from vinescan_nodes.shell import Shell, run

TICK_S = 0.1


class LightsNode(Shell):
    def __init__(self) -> None:
        super().__init__("lights")
        self._controller = LightsController(self.kit_night().kit.lights)
        self._controller.tick()  # off, in case a killed predecessor left them on
        self.subscribe(topics.CAMERA_INFO.values(), self._on_heartbeat)
        self.subscribe([topics.VELOCITY, topics.ALERTS], self._on_message)
        self.node.create_service(SetLights, "/vinescan/lights/set", self._on_request)
        self.every(TICK_S, self._controller.tick)
        self.report(self._controller.statuses)

    def close(self) -> None:
        self._controller.close()

    def _on_heartbeat(self, topic: Topic, _data: bytes) -> None:
        self._controller.on_heartbeat(topic.side)

    def _on_message(self, topic: Topic, data: bytes) -> None:
        item = decode(topic, data)
        if isinstance(item, Velocity):
            self._controller.on_speed(abs(item.east_north_m_s))
        elif isinstance(item, Alert):
            self._controller.on_alert(item)

    def _on_request(self, request: Any, response: Any) -> Any:
        try:
            self._controller.set_mode(request.side, request.mode)
        except VinescanError as error:
            response.message = str(error)
            return response
        self._controller.tick()
        (status,) = self._controller.statuses()
        response.success, response.message = not status.level, status.message
        return response


def main() -> None:
    run(LightsNode)
