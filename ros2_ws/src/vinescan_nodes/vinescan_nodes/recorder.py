"""Every topic into new bags: numbered ones in a night's folder, or the one named by `out`."""

from __future__ import annotations

from pathlib import Path

from vinescan.bags import encode, topics
from vinescan.bags.cdr import Message, header_stamp_ns
from vinescan.bags.topics import Topic
from vinescan.errors import VinescanError
from vinescan.kit.recorder import Bags, Recorder
from vinescan.settings.devices import Recording
from vinescan_nodes.shell import Shell, run

SENSED = (*topics.CONTEXT, *topics.IMAGES, *topics.OBSERVATIONS)


class RecorderNode(Shell):
    drain_quiet_s = 1.5

    def __init__(self) -> None:
        super().__init__("recorder")
        self._newest_ns = 0
        self._waiting: list[Message] = []  # until there is a stamp to file them under
        if night := self.night:
            recording, self._recorder = (
                night.kit.recording,
                Recorder(night.kit.recording, night.new_bags),
            )
            self._recorder.submit(encode.settings_message(night.settings, night.clock.now_ns()))
        else:
            with_images = self.parameter("images", True).lower() == "true"
            recording = Recording(mode="all" if with_images else "results", reserve_gb=0)
            self._out = self.path_parameter("out")
            self._check_out()
            self._recorder = Recorder(recording, self._new_bag)
        unwanted = topics.PICTURES if recording.mode == "results" else ()
        self.subscribe([topic for topic in topics.RECORDED if topic not in unwanted], self._record)
        self.report(self._recorder.statuses)

    def close(self) -> None:
        self._recorder.close()

    def _check_out(self) -> Path:
        if self._out is None:
            raise VinescanError("Give out, the bag folder to create.")
        if self._out.exists() and (self._out.is_file() or any(self._out.iterdir())):
            raise VinescanError(f"{self._out} already exists. Choose another out.")
        return self._out

    def _new_bag(self) -> Bags:
        out = self._check_out()
        out.mkdir(parents=True, exist_ok=True)
        self.log.info(f"Recording in {out}")
        return Bags(out)

    def _record(self, topic: Topic, data: bytes) -> None:
        """A replayed night keeps its own time: the newest stamp so far."""
        if self.night:
            self._newest_ns = self.night.clock.now_ns()
        elif topic in SENSED:
            self._newest_ns = max(self._newest_ns, header_stamp_ns(data))
        if self._newest_ns or topic.is_latched:
            self._waiting.append(Message(topic, 0, data))
        while self._newest_ns and self._waiting:
            self._recorder.submit(self._waiting.pop(0)._replace(stamp_ns=self._newest_ns))


def main() -> None:
    run(RecorderNode)
