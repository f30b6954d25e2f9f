"""The frames that a replay has analysed so far, kept so that it can resume."""

from __future__ import annotations

import sqlite3
import time
import zlib
from pathlib import Path

from vinescan.bags import topics
from vinescan.bags.cdr import Message
from vinescan.errors import VinescanError
from vinescan.outputs import remove_partials
from vinescan.perception.perceiver import Frame

COMMIT_PERIOD_S = 2.0


class Journal:
    """An entry serves only for the same bytes and the same networks, so it cannot go stale."""

    def __init__(self, out: Path, networks: str) -> None:
        target = out.resolve()
        self._path, self._networks = target.with_name(f".{target.name}.resume"), networks
        self.resumed, self._committed_s = 0, time.monotonic()
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(self._path, timeout=0)
            self._database.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE;"
                "CREATE TABLE IF NOT EXISTS seen (frame TEXT PRIMARY KEY, observation BLOB);"
                "COMMIT;"
            )
        except sqlite3.DatabaseError as error:
            is_busy = "locked" in str(error)
            raise VinescanError(
                f"Another replay is writing {out}."
                if is_busy
                else f"Cannot use {self._path}: {error}."
            ) from error
        remove_partials(target)  # of a run that was killed

    def __enter__(self) -> Journal:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._database.commit()
        is_kept = failure and self._database.execute("SELECT 1 FROM seen LIMIT 1").fetchone()
        self._database.close()
        if not is_kept:
            self._path.unlink()

    def recall(self, frame: Frame) -> Message | None:
        query = "SELECT observation FROM seen WHERE frame = ?"
        if not (found := self._database.execute(query, [self._key(frame)]).fetchone()):
            return None
        self.resumed += 1
        return Message(topics.OBSERVATION[frame.side], frame.stamp_ns, found[0])

    def keep(self, frame: Frame, observation: Message) -> None:
        entry = self._key(frame), observation.data
        self._database.execute("INSERT OR IGNORE INTO seen VALUES (?, ?)", entry)
        if time.monotonic() > self._committed_s + COMMIT_PERIOD_S:
            self._database.commit()
            self._committed_s = time.monotonic()

    def _key(self, frame: Frame) -> str:
        checksum = zlib.crc32(self._networks.encode(), zlib.crc32(frame.jpeg))
        return f"{frame.stamp_ns} {frame.side} {len(frame.jpeg)} {checksum}"
