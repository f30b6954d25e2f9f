"""Live perception: every core works, and under overload the oldest frames are dropped."""

from __future__ import annotations

import threading
from collections import deque
from typing import Callable

from vinescan.engines import usable_cores
from vinescan.perception.perceiver import Frame

BACKGROUND_NICENESS = 10


class FrameQueue:
    def __init__(
        self, work: Callable[[Frame], None], capacity: int, on_failure: Callable[[Exception], None]
    ) -> None:
        self._work, self._on_failure = work, on_failure
        self._frames: deque[Frame] = deque(maxlen=capacity)
        self._changed = threading.Condition()
        self._is_closing = False
        self.dropped = 0
        self._workers = [
            threading.Thread(target=self._serve, daemon=True) for _ in range(usable_cores())
        ]
        for worker in self._workers:
            worker.start()

    def submit(self, frame: Frame) -> None:
        with self._changed:
            self.dropped += len(self._frames) == self._frames.maxlen
            self._frames.append(frame)
            self._changed.notify()

    def close(self) -> None:
        """Finish the frames that are waiting."""
        with self._changed:
            self._is_closing = True
            self._changed.notify_all()
        for worker in self._workers:
            worker.join()

    def _serve(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._frames or self._is_closing)
                if not self._frames:
                    return
                frame = self._frames.popleft()
            try:
                self._work(frame)
            except Exception as error:  # noqa: BLE001 - the owner raises it on the main thread
                self._on_failure(error)
