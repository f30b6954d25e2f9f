"""Work on all cores without reading the whole input ahead."""

from __future__ import annotations

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Callable, Iterable, Iterator, TypeVar

from vinescan.engines import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")


def ordered_map(
    work: Callable[[Item], Result], items: Iterable[Item], ahead_per_worker: int = 2
) -> Iterator[Result]:
    """Threads suffice: decoding, inference and OpenCV all release the GIL."""
    workers = usable_cores() + 2  # spares fill the gaps while others wait for the GIL
    with ThreadPoolExecutor(workers) as pool:
        yield from in_order((pool.submit(work, item) for item in items), ahead_per_worker * workers)


def in_order(futures: Iterable[Future[Result]], ahead: int) -> Iterator[Result]:
    """Their results, with no more than this many begun and not yet taken."""
    pending: deque[Future[Result]] = deque()
    for future in futures:
        pending.append(future)
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
