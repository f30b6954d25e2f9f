"""Perception on the workers of a Dask cluster."""

from __future__ import annotations

import functools
import itertools
import tempfile
from pathlib import Path
from typing import Iterable, Iterator, Sequence

from distributed import Client

import vinescan
from vinescan.engines import Backend, choose_backend
from vinescan.errors import VinescanError
from vinescan.outputs import write_atomically
from vinescan.parallel import in_order
from vinescan.perception.models import Models
from vinescan.perception.observation import Observation
from vinescan.perception.perceiver import Frame, Perceiver

BATCH_FRAMES = 8
CONNECT_S = 30


class Cluster:
    """A task holds all that it needs, so the scheduler can give a dead worker's to another."""

    def __init__(self, address: str, backend: Backend, stand_ins: Sequence[str]) -> None:
        self.models = Models(stand_ins)
        try:
            self._client = Client(address, timeout=CONNECT_S, set_as_default=False)
            self._client.wait_for_workers(1, CONNECT_S)
        except (OSError, ValueError) as error:
            raise VinescanError(f"No Dask scheduler with a worker answers at {address}.") from error
        own = tuple((file.name, file.read_bytes()) for file in self.models.stand_ins)
        self._files = self._client.submit(tuple, own)
        # One for all workers, or the result would depend on which of them took a frame.
        self.backend = self._client.submit(choose_backend, backend, pure=False).result()

    def observe_all(self, frames: Iterable[Frame]) -> Iterator[Observation]:
        waiting = iter(frames)
        batches = iter(lambda: list(itertools.islice(waiting, BATCH_FRAMES)), [])
        wanted = vinescan.__version__, self.models.scout_identity, self.models.berry_identity
        submit = functools.partial(
            self._client.submit, _observe, self.backend, self._files, wanted, pure=False
        )
        with self._client:
            ahead = 3 * max(sum(self._client.nthreads().values()), 4)
            yield from itertools.chain.from_iterable(in_order(map(submit, batches), ahead))


def _observe(
    backend: Backend, files: tuple[tuple[str, bytes], ...], wanted: object, frames: list[Frame]
) -> list[Observation]:
    perceiver, _ = _perceiver(backend, files)
    own = vinescan.__version__, perceiver.models.scout_identity, perceiver.models.berry_identity
    if own != wanted:
        raise VinescanError(f"A worker has another Vinescan, {own}. Install the same on all.")
    return [perceiver.observe(Frame(*frame)) for frame in frames]


@functools.lru_cache(maxsize=1)
def _perceiver(backend: Backend, files: tuple[tuple[str, bytes], ...]) -> tuple[Perceiver, object]:
    """The user's own models lie in a folder that lasts as long as the perceiver is cached."""
    scratch = tempfile.TemporaryDirectory()
    paths = [Path(scratch.name, str(number), name) for number, (name, _) in enumerate(files)]
    for path, (_, data) in zip(paths, files):
        write_atomically(path, data)
    return Perceiver(backend, paths), scratch
