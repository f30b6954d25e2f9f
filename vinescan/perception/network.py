"""An ONNX file, with an engine for each input size that it meets."""

from __future__ import annotations

import functools
import hashlib
import threading
from pathlib import Path

from vinescan.arrays import Floats, Pixels
from vinescan.engines import Backend, Engine, open_engine

MAX_ENGINES = 8  # a folder of cropped photos may hold any number of shapes


def identity_of(model: Path) -> str:
    return f"{model.stem}-{hashlib.sha256(model.read_bytes()).hexdigest()[:12]}"


class Network:
    def __init__(self, model: Path, backend: Backend) -> None:
        self.model, self._backend = model, backend
        self._slot_for = functools.lru_cache(MAX_ENGINES)(lambda _shape: _Slot())
        self._lock = threading.Lock()

    def run(self, image: Pixels) -> dict[str, Floats]:
        """Outputs for one image, channels first."""
        batch = image[None]
        with self._lock:
            slot = self._slot_for(batch.shape)
        with slot.lock:  # so that engines for different shapes open side by side
            slot.engine = slot.engine or open_engine(self.model, batch.shape, self._backend)
        return {name: values[0] for name, values in slot.engine.run(batch).items()}


class _Slot:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.engine: Engine | None = None
