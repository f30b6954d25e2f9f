"""Every topic into a new bag."""

from __future__ import annotations

from vinescan.bags import topics
from vinescan.bags.cdr import Message, header_stamp_ns
from vinescan.bags.topics import Topic
from vinescan.bags.writer import BagWriter
from vinescan.errors import VinescanError
from vinescan_nodes.shell import Shell, run


class RecorderNode(Shell):
    drain_quiet_s = 1.5

    def __init__(self) -> None:
        super().__init__("recorder")
        out = self.path_parameter("out")
        if out is None:
            raise VinescanError("Give out, the bag folder to create.")
        if out.exists() and (out.is_file() or any(out.iterdir())):
            raise VinescanError(f"{out} already exists. Choose another out.")
        with_images = self.parameter("images", True).lower() == "true"
        self._out = out
        self._bag: BagWriter | None = None
        self._waiting: list[Message] = []  # until there is a stamp to file them under
        self._clock_ns = 0
        self.subscribe(
            [t for t in topics.ALL if with_images or t not in topics.IMAGES], self._record
        )

    def close(self) -> None:
        if self._bag:
            self._bag.close()
            self.log.info(f"Recorded {self._out}.")

    def _record(self, topic: Topic, data: bytes) -> None:
        """Bag time is the newest header stamp so far, so a replayed night keeps its own time."""
        self._waiting.append(Message(topic, 0, data))
        if topic != topics.SETTINGS:
            self._clock_ns = max(self._clock_ns, header_stamp_ns(data))
            if self._bag is None:
                self._out.mkdir(parents=True, exist_ok=True)
                self._bag = BagWriter(self._out)
        if self._bag:
            self._bag.write_all(item._replace(stamp_ns=self._clock_ns) for item in self._waiting)
            self._waiting.clear()


def main() -> None:
    run(RecorderNode)
