"""Records kept in stamp order, whatever order they come in."""

from __future__ import annotations

import bisect
import functools
import math
from typing import Any, Callable

import numpy as np

from vinescan.arrays import Records

MERGE_EVERY = 4096


class StampedTable:
    """The first field is `stamp_ns`. Of two records with one stamp, the first to come stays."""

    def __init__(
        self, dtype: np.dtype[Any], to_records: Callable[[list[Any]], Records] | None = None
    ) -> None:
        """Items are tuples, unless `to_records` converts them, which it does in batches."""
        self._to_records = to_records or functools.partial(np.array, dtype=dtype)
        self._changed_ns = math.inf
        self._storage: Records = np.empty(0, dtype)
        self._count = 0
        self._pending: list[Any] = []

    def add(self, item: object) -> None:
        self._pending.append(item)
        if len(self._pending) >= MERGE_EVERY:
            self._merge()

    @property
    def records(self) -> Records:
        """A view that the next `add` may invalidate."""
        if self._pending:
            self._merge()
        return self._storage[: self._count]

    def take_earliest_change_ns(self) -> float:
        """The first stamp among the items added since the last call."""
        if self._pending:
            self._merge()
        changed_ns, self._changed_ns = self._changed_ns, math.inf
        return changed_ns

    def between(self, first_ns: int, last_ns: int) -> Records:
        return self.records[self._index_of(first_ns) : self._index_of(last_ns + 1)]

    def _index_of(self, stamp_ns: int) -> int:
        # np.searchsorted would first copy the strided column.
        return bisect.bisect_left(self._storage["stamp_ns"], stamp_ns, hi=self._count)

    def _merge(self) -> None:
        new = self._to_records(self._pending)
        self._pending.clear()
        self._changed_ns = min(self._changed_ns, first_ns := int(new["stamp_ns"].min()))
        start = self._index_of(first_ns)
        tail = np.concatenate([self._storage[start : self._count], new])
        tail = tail[np.unique(tail["stamp_ns"], return_index=True)[1]]
        self._count = start + len(tail)
        if self._count > len(self._storage):
            grown = np.empty(self._count * 3 // 2, self._storage.dtype)
            grown[:start] = self._storage[:start]
            self._storage = grown
        self._storage[start : self._count] = tail
