"""The night's settings, the line of status and the alerts."""

from __future__ import annotations

from vinescan.bags import encode, topics
from vinescan.bags.decode import decode
from vinescan.bags.topics import Topic
from vinescan.display.status_view import status_message
from vinescan.kit.watch import Watch, temperature_status
from vinescan_nodes.shell import Shell, run

UPDATE_PERIOD_S = 0.5


class MonitorNode(Shell):
    def __init__(self) -> None:
        super().__init__("monitor")
        night = self.kit_night()
        self._clock = night.clock
        self._watch = Watch(night.kit, self._clock.now_ns())
        self._logged: set[tuple[str, int]] = set()
        self.advertise([topics.SETTINGS, topics.ALERTS, topics.MARKERS])
        self.publish(encode.settings_message(night.settings, 0))
        self.subscribe(
            [topics.DIAGNOSTICS, topics.VELOCITY, *topics.OBSERVATIONS], self._on_message
        )
        self.every(UPDATE_PERIOD_S, self._update)
        self.report(lambda: [temperature_status()])
        self.log.info(f"Recording in {night.folder}")

    def _on_message(self, topic: Topic, data: bytes) -> None:
        decoded = decode(topic, data)

        for item in decoded if isinstance(decoded, list) else [decoded]:
            self._watch.add(item, self._clock.now_ns())

    def _update(self) -> None:
        now_ns = self._clock.now_ns()
        alerts = self._watch.alerts(now_ns)
        for alert in alerts:
            self.publish(encode.alert_message(alert))
            if (alert.kind, alert.start_ns) not in self._logged:
                self._logged.add((alert.kind, alert.start_ns))
                self.log.error(alert.text)
        self.publish(status_message(self._watch.status_line(now_ns), alerts))


def main() -> None:
    run(MonitorNode)
