"""Messages set aside on disk, which is far quicker than reading their bag again."""

from __future__ import annotations

import struct
from typing import IO, Iterator

from vinescan.bags import topics
from vinescan.bags.cdr import Message

HEADER = struct.Struct("<BQI")


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._numbers = file, {t.name: n for n, t in enumerate(topics.RECORDED)}

    def add(self, message: Message) -> None:
        topic, stamp_ns, data = message
        self._file.write(HEADER.pack(self._numbers[topic.name], stamp_ns, len(data)) + data)

    def __iter__(self) -> Iterator[Message]:
        self._file.seek(0)
        while header := self._file.read(HEADER.size):
            number, stamp_ns, size_bytes = HEADER.unpack(header)
            yield Message(topics.RECORDED[number], stamp_ns, self._file.read(size_bytes))
