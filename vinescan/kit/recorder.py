"""Messages to disk on a thread of their own, so that a slow disk never holds up capture."""

from __future__ import annotations

import contextlib
import functools
import math
import queue
import shutil
import threading
import time
from collections import deque
from pathlib import Path
from typing import Callable, NamedTuple

from vinescan.bags import topics
from vinescan.bags.cdr import Message, header_stamp_ns
from vinescan.bags.decode import DamagedMessageError, decode
from vinescan.bags.writer import BagWriter
from vinescan.errors import VinescanError
from vinescan.health import ERROR, OK, SILENCE_S, WARN, Status
from vinescan.perception.observation import Observation
from vinescan.settings.devices import Recording

FLUSH_PERIOD_S = 0.5
VERDICT_WAIT_S = 0.7  # for perception to say whether a frame is worth keeping
MAX_QUEUED_BYTES = 256 * 2**20  # about a minute of images; results may use as much again
RESUME_MARGIN_BYTES = 10**9
RETRY_S = 2.0
STALLED_S = 5.0
GIGABYTE = 10**9


class Bags(NamedTuple):
    """Empty folders to write in."""

    everything: Path
    results: Path | None = None  # a copy without pictures, quick for a restarted mapper to read


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(folder).free


class Recorder:
    def __init__(self, recording: Recording, new_bags: Callable[[], Bags]) -> None:
        self._recording, self._new_bags = recording, new_bags
        self._queue: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._bytes_in = self._bytes_out = 0  # each has one writing thread
        self._writers: list[BagWriter] = []
        self._folder = Path()
        self._latched: dict[topics.Topic, Message] = {}
        self._undecided: deque[tuple[float, Message]] = deque()
        self._verdicts: dict[tuple[str, int], bool] = {}
        self._free_bytes, self._is_below_reserve = math.inf, False
        self._fault, self._failed_s, self._dropped_s = "", -math.inf, -math.inf
        self._flushed_s = time.monotonic()
        self.dropped_messages = 0
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def submit(self, message: Message) -> None:
        """Returns at once. When the disk has fallen far behind, pictures are the first to go."""
        is_picture = message.topic in topics.PICTURES
        if is_picture and self._recording.mode == "results":
            return
        if self._bytes_in - self._bytes_out > MAX_QUEUED_BYTES * (1 if is_picture else 2):
            self.dropped_messages += 1
            self._dropped_s = time.monotonic()
        else:
            self._bytes_in += len(message.data)
            self._queue.put(message)

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()
        if self._fault:
            raise VinescanError(self._fault)

    def statuses(self) -> list[Status]:
        now_s, free_gb = time.monotonic(), self._free_bytes / GIGABYTE
        level, message = OK, f"{free_gb:.0f} GB free" if free_gb < math.inf else ""
        if self._fault or not self._thread.is_alive():
            level, message = ERROR, f"Recording has stopped. {self._fault}"
        elif now_s - self._dropped_s < SILENCE_S:
            level, message = ERROR, "The disk is too slow, and frames are being lost."
        elif self._is_below_reserve and self._recording.mode != "results":
            level, message = ERROR, "The disk is nearly full. Images are no longer recorded."
        elif now_s - self._flushed_s > SILENCE_S:
            level = ERROR if now_s - self._flushed_s > STALLED_S else WARN
            message = "The disk does not answer. Frames wait in memory for a minute at most."
        values = {
            "bag": self._folder,
            "free_gb": f"{free_gb:.1f}",
            "queued_mb": (self._bytes_in - self._bytes_out) // 10**6,
            "dropped_messages": self.dropped_messages,
        }
        return [Status("recorder", level, message, values)]

    def _work(self) -> None:
        while True:
            with contextlib.suppress(queue.Empty):
                message = self._queue.get(timeout=FLUSH_PERIOD_S / 5)
                if message is None:
                    break
                self._bytes_out += len(message.data)
                self._take(message)
            self._release_pictures(time.monotonic())
            if time.monotonic() - self._flushed_s >= FLUSH_PERIOD_S:
                self._on_disk(self._flush)
        self._release_pictures(math.inf)
        self._on_disk(self._close_bags)

    def _take(self, message: Message) -> None:
        if self._recording.mode == "kept" and message.topic in topics.PICTURES:
            self._undecided.append((time.monotonic() + VERDICT_WAIT_S, message))
            return
        if self._recording.mode == "kept" and message.topic in topics.OBSERVATIONS:
            with contextlib.suppress(DamagedMessageError):
                seen = decode(message.topic, message.data)
                assert isinstance(seen, Observation)
                self._verdicts[seen.side, seen.stamp_ns] = not seen.unusable_reason
                if len(self._verdicts) > 1000:
                    del self._verdicts[next(iter(self._verdicts))]
        self._on_disk(lambda: self._write(message))

    def _release_pictures(self, now_s: float) -> None:
        """A frame that perception never judged is kept."""
        while self._undecided and self._undecided[0][0] <= now_s:
            _, message = self._undecided.popleft()
            if self._verdicts.get((message.topic.side, header_stamp_ns(message.data)), True):
                self._on_disk(functools.partial(self._write, message))

    def _write(self, message: Message) -> None:
        if not self._writers and time.monotonic() - self._failed_s > RETRY_S:
            self._open_bags(message.stamp_ns)
        if message.topic.is_latched:
            self._latched[message.topic] = message
        writers = self._writers
        if not writers:
            self.dropped_messages += 1
        elif message.topic in topics.PICTURES:
            writers = [] if self._is_below_reserve else writers[:1]
        for writer in writers:
            writer.write(message)

    def _open_bags(self, stamp_ns: int) -> None:
        folders = [folder for folder in self._new_bags() if folder]
        self._folder, self._fault = folders[0], ""
        self._writers = [BagWriter(folder, self._recording.split_mb * 10**6) for folder in folders]
        for writer in self._writers:
            writer.write_all(item._replace(stamp_ns=stamp_ns) for item in self._latched.values())
        self._flush()

    def _flush(self) -> None:
        self._flushed_s = time.monotonic()
        for writer in self._writers:
            writer.flush()
        if self._writers:
            self._free_bytes = free_bytes(self._folder)
            margin_bytes = RESUME_MARGIN_BYTES * self._is_below_reserve
            reserve_bytes = self._recording.reserve_gb * GIGABYTE + margin_bytes
            self._is_below_reserve = self._free_bytes < reserve_bytes

    def _close_bags(self) -> None:
        writers, self._writers = self._writers, []
        with contextlib.ExitStack() as closing:
            for writer in writers:
                closing.callback(writer.close)

    def _on_disk(self, action: Callable[[], None]) -> None:
        """After a disk error, what was written stays as it is and new bags are tried."""
        try:
            action()
        except (OSError, VinescanError) as error:
            self._fault = f"{getattr(error, 'strerror', None) or error}. Check the disk."
            self._failed_s = time.monotonic()
            with contextlib.suppress(OSError):
                self._close_bags()
