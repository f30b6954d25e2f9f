"""Several bags read as one drive."""

from __future__ import annotations

import contextlib
import math
import struct
from pathlib import Path
from typing import Collection, Iterator, NamedTuple, Sequence

from vinescan.bags import encode, topics
from vinescan.bags.cdr import Message, header_stamp_ns
from vinescan.bags.decode import DamagedMessageError, decode
from vinescan.bags.foreign import TopicChoice
from vinescan.bags.reader import BagReader
from vinescan.bags.topics import Topic
from vinescan.errors import VinescanError
from vinescan.health import Alert
from vinescan.mapping.inputs import ClockReading

SAME_CLOCK_NS = MAX_OVERLAP_NS = 10**9


class _Part(NamedTuple):
    reader: BagReader
    shift_ns: int


class BagSeries:
    """Each start of the kit has a clock of its own, so all are moved on to the first bag's."""

    def __init__(
        self,
        paths: Sequence[Path],
        choice: TopicChoice = TopicChoice(),  # noqa: B008
    ) -> None:
        unique = {path.resolve(): path for path in paths}.values()
        readers = [BagReader(path, choice=choice) for path in unique]
        self._parts = _on_one_clock(readers) if len(readers) > 1 else [_Part(readers[0], 0)]
        self.readers = [part.reader for part in self._parts]
        self.share_read = 0.0

    @property
    def problems(self) -> list[str]:
        return sorted(
            f"{reader.path.name}: " * (len(self.readers) > 1) + problem
            for reader in self.readers
            for problem in reader.problems
        )

    def describe_lack(self, what: str) -> str:
        return " ".join(reader.describe_lack(what) for reader in self.readers)

    def messages(self, wanted: Collection[Topic]) -> Iterator[Message]:
        size_bytes, earlier_bytes = sum(reader.size_bytes for reader in self.readers), 0
        earlier_fix_ns = last_fix_ns = -math.inf
        for reader, shift_ns in self._parts:
            for message in reader.messages(wanted):
                self.share_read = (earlier_bytes + reader.read_bytes) / size_bytes
                if len(self._parts) == 1:
                    yield message
                    continue
                with contextlib.suppress(DamagedMessageError, struct.error, IndexError):
                    message = shifted(message, shift_ns) if shift_ns else message
                    if message.topic == topics.FIX:
                        last_fix_ns = max(last_fix_ns, fix_ns := header_stamp_ns(message.data))
                        if fix_ns < earlier_fix_ns - MAX_OVERLAP_NS:
                            raise VinescanError(
                                f"{reader.path} was recorded at the same time as another of the "
                                "bags. If it is no copy but another vehicle's, replay it apart."
                            )
                yield message
            earlier_bytes, earlier_fix_ns = earlier_bytes + reader.size_bytes, last_fix_ns


def _on_one_clock(readers: list[BagReader]) -> list[_Part]:
    """In the order of UTC. Without a clock reading, a bag's stamps are taken for UTC."""
    starts = sorted((*_start(reader), str(reader.path), reader) for reader in readers)
    shifts_ns = [to_utc_ns - starts[0][1] for _, to_utc_ns, *_ in starts]
    return [
        _Part(reader, shift_ns * (abs(shift_ns) > SAME_CLOCK_NS))
        for (*_, reader), shift_ns in zip(starts, shifts_ns)
    ]


def _start(reader: BagReader) -> tuple[int, int]:
    """When the bag began in UTC, and what to add to its stamps to get UTC."""
    for message in reader.messages([topics.GNSS_STATUS]):
        with contextlib.suppress(DamagedMessageError):
            if isinstance(clock := decode(message.topic, message.data), ClockReading):
                return clock.utc_ns, clock.utc_ns - clock.stamp_ns
    return next((message.stamp_ns for message in reader.opening()), 0), 0


def shifted(message: Message, shift_ns: int) -> Message:
    topic, recorded_ns, data = message
    if isinstance(alert := topic == topics.ALERTS and decode(topic, data), Alert):
        span_ns = max(alert.start_ns + shift_ns, 0), alert.stamp_ns + shift_ns
        return encode.alert_message(alert._replace(start_ns=span_ns[0], stamp_ns=span_ns[1]))
    stamp = struct.pack(
        "<iI" if data[1] else ">iI", *divmod(header_stamp_ns(data) + shift_ns, 10**9)
    )
    return Message(topic, max(recorded_ns + shift_ns, 0), data[:4] + stamp + data[12:])
