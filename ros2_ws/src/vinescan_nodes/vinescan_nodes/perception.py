"""Images in, observations out."""

from __future__ import annotations

import threading
from concurrent.futures import Future, ThreadPoolExecutor

from vinescan.bags import encode, topics
from vinescan.bags.decode import decode
from vinescan.bags.topics import Topic
from vinescan.engines import Backend, usable_cores
from vinescan.errors import VinescanError
from vinescan.perception.observation import Observation
from vinescan.perception.perceiver import Frame, Perceiver
from vinescan_nodes.shell import Shell, run


class PerceptionNode(Shell):
    def __init__(self) -> None:
        super().__init__("perception")
        backend, known = self.parameter("backend", Backend.AUTO.value), [b.value for b in Backend]
        if backend not in known:
            raise VinescanError(f"backend must be one of {', '.join(known)}, not {backend!r}.")
        self._perceiver = Perceiver(Backend(backend))
        self._perceiver.warm_up()
        self.log.info(f"Networks run on {self._perceiver.backend.value}.")
        self._pool = ThreadPoolExecutor(usable_cores())
        # With every worker busy, frames wait in the subscription's bounded queue.
        self._free_workers = threading.Semaphore(usable_cores() + 1)
        self._failure: BaseException | None = None
        self.advertise(topics.OBSERVATIONS)
        self.subscribe(topics.IMAGES, self._on_image)

    def close(self) -> None:
        self._pool.shutdown()
        self.wait_for_delivery()
        if self._failure:
            raise self._failure

    def _on_image(self, topic: Topic, data: bytes) -> None:
        frame = decode(topic, data)
        assert isinstance(frame, Frame)
        self._free_workers.acquire()
        self._pool.submit(self._perceiver.observe, frame).add_done_callback(self._on_observed)

    def _on_observed(self, future: Future[Observation]) -> None:
        self._free_workers.release()
        if failure := future.exception():
            self._failure, self.is_stopping = failure, True
        else:
            self.publish(encode.observation_message(future.result()))


def main() -> None:
    run(PerceptionNode)
