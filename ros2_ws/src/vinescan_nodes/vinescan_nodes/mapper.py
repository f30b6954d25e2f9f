"""Observations and fixes in, yield and closure windows out."""

from __future__ import annotations

import time
from typing import Any

from std_srvs.srv import Trigger

from vinescan.bags import encode, topics
from vinescan.bags.decode import decode
from vinescan.bags.topics import Topic
from vinescan.mapping.live import WindowFeed
from vinescan.mapping.mapper import Mapper
from vinescan_nodes.shell import SETTLE_SERVICE, Shell, run

UPDATE_PERIOD_S = 0.5
MAX_BUSY_SHARE = 0.2
IDLE_S = 2.0


class MapperNode(Shell):
    drain_quiet_s = 0.5

    def __init__(self) -> None:
        super().__init__("mapper")
        self._mapper = Mapper()
        self._feed = WindowFeed(self._mapper)
        self._received = self._settled = 0
        self._next_update_s = 0.0
        self.advertise([topics.YIELD, topics.CLOSURE])
        self.subscribe(topics.MAPPER_INPUTS, self._on_input)
        self.node.create_timer(UPDATE_PERIOD_S, self._on_timer)
        self.node.create_service(Trigger, SETTLE_SERVICE, self._on_settle)

    def close(self) -> None:
        self._settle()

    def _on_input(self, topic: Topic, data: bytes) -> None:
        self._received += 1
        self._mapper.add(decode(topic, data))

    def _on_timer(self) -> None:
        start_s = time.monotonic()
        if start_s - self.last_message_s > IDLE_S:
            self._settle()
        elif start_s >= self._next_update_s:
            self._publish_news(settle=False)
            # Late in a long night an update takes longer, so updates come less often.
            self._next_update_s = start_s + (time.monotonic() - start_s) / MAX_BUSY_SHARE

    def _on_settle(self, _request: Any, response: Any) -> Any:
        self._settle()
        response.success, response.message = True, str(self._received)
        return response

    def _settle(self) -> None:
        if self._settled < self._received:
            self._settled = self._received
            self._publish_news(settle=True)
            self.wait_for_delivery()

    def _publish_news(self, settle: bool) -> None:
        for window in self._feed.news(settle):
            for message in encode.window_messages(window):
                self.publish(message)


def main() -> None:
    run(MapperNode)
