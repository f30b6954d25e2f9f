"""Frames' features and thumbnails, kept on disk for the estimators that are networks."""

from __future__ import annotations

import contextlib
import functools
import sqlite3
import weakref

import numpy as np

from vinescan.arrays import Floats, Pixels
from vinescan.errors import VinescanError
from vinescan.perception.images import JpegPicture, UnreadableImageError, encode_jpeg, resize
from vinescan.perception.observation import Observation
from vinescan.perception.perceiver import Frame

FEATURES_KIND = 0  # a thumbnail's kind is its side in pixels


class FrameStore:
    @functools.cached_property
    def _database(self) -> sqlite3.Connection:
        database = sqlite3.connect("", check_same_thread=False)  # a file that deletes itself
        database.execute(
            "CREATE TABLE f (kind, side, stamp, data, PRIMARY KEY (kind, side, stamp))"
        )
        weakref.finalize(self, database.close)
        return database

    def add_features(self, observation: Observation) -> None:
        data = observation.features.astype(np.float32).tobytes()
        self._put(FEATURES_KIND, observation.side, observation.stamp_ns, data)

    def add_thumbnail(self, frame: Frame, side_px: int) -> None:
        with contextlib.suppress(UnreadableImageError):  # such a frame is on no row
            rgb = resize(JpegPicture(frame.jpeg).rgb(side_px), side_px, side_px)
            self._put(side_px, frame.side, frame.stamp_ns, encode_jpeg(rgb, 95))

    def features(self, side: str, stamp_ns: int) -> Floats:
        return np.frombuffer(self._get(FEATURES_KIND, side, stamp_ns), np.float32)

    def thumbnail(self, side: str, stamp_ns: int, side_px: int) -> Pixels:
        return JpegPicture(self._get(side_px, side, stamp_ns)).rgb()

    def _put(self, *row: object) -> None:
        self._database.execute("INSERT OR IGNORE INTO f VALUES (?, ?, ?, ?)", row)

    def _get(self, *key: object) -> bytes:
        query = "SELECT data FROM f WHERE kind = ? AND side = ? AND stamp = ?"
        if not (found := self._database.execute(query, key).fetchone()):
            raise VinescanError(
                "This estimator needs every frame's image, so give the bag that the kit recorded."
            )
        return bytes(found[0])
