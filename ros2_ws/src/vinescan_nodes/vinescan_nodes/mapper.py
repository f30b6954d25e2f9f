"""Observations and fixes in; windows, the map's markers and the vehicle's pose out."""

from __future__ import annotations

import itertools
import os
import time
from typing import Any, Iterator

from std_srvs.srv import Trigger

from vinescan.bags import encode, topics
from vinescan.bags.decode import decode
from vinescan.bags.topics import Topic
from vinescan.display.map_view import MapView
from vinescan.display.transforms import mounts_message, pose_message
from vinescan.health import OK, WARN, Status
from vinescan.mapping.inputs import Position, PublishedWindow
from vinescan.mapping.live import WindowFeed
from vinescan.mapping.mapper import Mapper
from vinescan.settings import Settings
from vinescan_nodes.shell import SETTLE_SERVICE, Shell, run

UPDATE_PERIOD_S = 0.5
MAX_BUSY_SHARE = 0.1
IDLE_S = 2.0
IDLE_NICENESS = 19
RECALL_DELAY_S = 3.0  # until the recorder has flushed all that came before our subscriptions
RECALL_PERIOD_S, RECALL_BATCH = 0.02, 2000


class MapperNode(Shell):
    drain_quiet_s = 0.5

    def __init__(self) -> None:
        super().__init__("mapper")
        self._mapper = Mapper(self.backend_parameter())
        self._feed, self._view = WindowFeed(self._mapper), MapView(self._mapper)
        self._received = self._settled = 0
        self._next_update_s, self._update_ms = 0.0, 0
        self._viewers: set[bytes] = set()
        self._owes_whole_map, self._heading_rad = False, 0.0
        self._history: Iterator[object] | None = None
        self.advertise([*topics.WINDOWS, topics.MARKERS, topics.TF, topics.TF_STATIC])
        self.subscribe(topics.MAPPER_INPUTS, self._on_input)
        self.every(UPDATE_PERIOD_S, self._on_timer)
        self.node.create_service(Trigger, SETTLE_SERVICE, self._on_settle)
        self.report(self._statuses)
        if self.night:
            os.nice(IDLE_NICENESS)  # its updates come in bursts, which would hold frames up
            self._take(self.night.settings)
            self._history = self.night.recorded_results()
            self._recall_from_s = time.monotonic() + RECALL_DELAY_S
            self._recall_timer = self.every(RECALL_PERIOD_S, self._recall)

    def close(self) -> None:
        self._settle()

    def _recall(self) -> None:
        """After a restart, read the night so far back in slices, between live messages."""
        if self._history is None or time.monotonic() < self._recall_from_s:
            return
        items = list(itertools.islice(self._history, RECALL_BATCH))
        for item in items:
            if isinstance(item, PublishedWindow):
                self._feed.inherit(item)
            self._mapper.add(item)
        if not items:
            self._history = None
            self._recall_timer.cancel()

    def _on_input(self, topic: Topic, data: bytes) -> None:
        self._received += 1
        self._take(decode(topic, data))

    def _take(self, item: object) -> None:
        mapper = self._mapper
        mapper.add(item)
        if isinstance(item, Settings):
            self.publish(mounts_message(item.kit))
        elif isinstance(item, Position) and mapper.plane and mapper.settings:
            antenna = mapper.plane.point_m(item.longitude, item.latitude)
            self.publish(
                pose_message(item.stamp_ns, antenna, self._heading_rad, mapper.settings.kit)
            )

    def _on_timer(self) -> None:
        start_s = time.monotonic()
        if self._history is not None or start_s < self._next_update_s:
            return
        if start_s - self.last_message_s > IDLE_S:
            self._settle()
        else:
            self._publish_news(settle=False)
        self._draw()
        # Late in a long night an update takes longer, so updates come less often.
        busy_s = time.monotonic() - start_s
        self._next_update_s, self._update_ms = (
            start_s + busy_s / MAX_BUSY_SHARE,
            round(1000 * busy_s),
        )

    def _on_settle(self, _request: Any, response: Any) -> Any:
        self._settle()
        self._draw()
        response.success, response.message = True, str(self._received)
        return response

    def _settle(self) -> None:
        """Half a night's data would give wrong windows, so nothing goes out while recalling."""
        if self._settled < self._received and self._history is None:
            self._settled = self._received
            self._publish_news(settle=True)
            self.wait_for_delivery()

    def _publish_news(self, settle: bool) -> None:
        for window in self._feed.news(settle):
            for message in encode.window_messages(window):
                self.publish(message)
        self._heading_rad = self._mapper.heading_rad()

    def _draw(self) -> None:
        readers = self.node.get_subscriptions_info_by_topic(topics.MARKERS.name)
        viewers = {bytes(reader.endpoint_gid) for reader in readers}
        if viewers:
            for message in self._view.messages(self._feed.windows, self._owes_whole_map):
                self.publish(message)
        # At the next update, by when the newcomer will have been matched.
        self._owes_whole_map, self._viewers = bool(viewers - self._viewers), viewers

    def _statuses(self) -> list[Status]:
        count, plane = len(self._feed.windows), self._mapper.plane
        values: dict[str, object] = {
            "windows": count,
            "update_ms": self._update_ms,
            "origin": plane and plane.origin,
        }
        values["sides_without_row"] = " ".join(self._mapper.sides_without_row())
        message = f"{count} windows" if self._history is None else "reading the night back"
        if problems := self._mapper.calibration_problems():
            values["calibration"] = " ".join(problems)
            message += ", some without a calibration"
        return [Status("mapper", WARN if problems else OK, message, values)]


def main() -> None:
    run(MapperNode)
