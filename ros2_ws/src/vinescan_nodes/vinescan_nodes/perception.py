"""Images in, observations and previews out."""

from __future__ import annotations

import math
import os
import time
from collections import deque

from vinescan.bags import encode, topics
from vinescan.bags.decode import decode
from vinescan.bags.topics import Topic
from vinescan.display.preview import preview_message
from vinescan.engines import idle_gpu_fault
from vinescan.health import OK, WARN, RateMeter, Status
from vinescan.kit.frame_queue import BACKGROUND_NICENESS, FrameQueue
from vinescan.perception.perceiver import Frame, Perceiver
from vinescan.settings import SIDES
from vinescan_nodes.shell import Shell, run

LIVE_QUEUE, REPLAY_QUEUE = 6, 60  # on the kit, a stale frame is better left to the office
PREVIEW_PERIOD_S = 0.5


class PerceptionNode(Shell):
    drain_quiet_s = 0.2
    is_hurried = True

    def __init__(self) -> None:
        super().__init__("perception")
        given = self.parameter("models", "").split(os.pathsep)
        models = self.night.kit.models if self.night else filter(None, given)
        if self.night:  # a frame that is recorded can be analysed later, but not the reverse
            os.nice(BACKGROUND_NICENESS)
        self._perceiver = Perceiver(self.backend_parameter(), models)
        self._perceiver.warm_up()
        self.log.info(f"Networks run on {self._perceiver.backend.value}.")
        self._gpu_fault = idle_gpu_fault(self._perceiver.backend) if self.night else ""
        self._queue = FrameQueue(
            self._observe, LIVE_QUEUE if self.night else REPLAY_QUEUE, self.fail
        )
        self._rate, self._reported_drops = RateMeter(), 0
        self._latencies_ms: deque[float] = deque(maxlen=100)
        self._previewed_s = dict.fromkeys(SIDES, -math.inf)
        self.advertise([*topics.OBSERVATIONS, *topics.PREVIEW.values()])
        self.subscribe(topics.IMAGES, self._on_image)
        self.report(self._statuses)

    def close(self) -> None:
        self._queue.close()
        self.wait_for_delivery()

    def _on_image(self, topic: Topic, data: bytes) -> None:
        frame = decode(topic, data)
        assert isinstance(frame, Frame)
        self._queue.submit(frame)

    def _observe(self, frame: Frame) -> None:
        seen = self._perceiver.observe(frame)
        self.publish(encode.observation_message(seen))
        self._rate.tick()
        if self.night:
            self._latencies_ms.append((self.night.clock.now_ns() - frame.stamp_ns) / 1e6)
        is_due = time.monotonic() - self._previewed_s[frame.side] > PREVIEW_PERIOD_S
        if is_due and self.publishers[topics.PREVIEW[frame.side]].get_subscription_count():
            self._previewed_s[frame.side] = time.monotonic()
            self.publish(preview_message(frame.jpeg, seen))

    def _statuses(self) -> list[Status]:
        dropped, before = self._queue.dropped, self._reported_drops
        self._reported_drops = dropped
        values = {
            "backend": self._perceiver.backend.value,
            "rate_hz": round(self._rate.hz, 1),
            "dropped_frames": dropped,
            "worst_latency_ms": round(max(self._latencies_ms.copy(), default=0)),
        }
        level = WARN if dropped > before or self._gpu_fault else OK
        message = f"{dropped} dropped" + f". {self._gpu_fault}" * bool(self._gpu_fault)
        return [Status("perception", level, message, values)]


def main() -> None:
    run(PerceptionNode)
