"""An ONNX file, with an engine for each input size that it meets."""

from __future__ import annotations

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
        self._engines: dict[tuple[int, ...], Engine] = {}
        self._lock = threading.Lock()

    def run(self, image: Pixels) -> dict[str, Floats]:
        """Outputs for one image, channels first."""
        batch = image[None]
        with self._lock:
            engine = self._engines.pop(batch.shape, None)
            engine = engine or open_engine(self.model, batch.shape, self._backend)
            self._engines[batch.shape] = engine
            if len(self._engines) > MAX_ENGINES:
                del self._engines[next(iter(self._engines))]
        return {name: values[0] for name, values in engine.run(batch).items()}
