"""An ONNX file, with an engine for each input size that it meets."""

from __future__ import annotations

import hashlib
import threading
from pathlib import Path

from vinescan.arrays import Floats, Pixels
from vinescan.engines import Backend, Engine, open_engine

MODELS_FOLDER = Path(__file__).parents[1] / "models"


def identity_of(model: Path) -> str:
    return f"{model.stem}-{hashlib.sha256(model.read_bytes()).hexdigest()[:12]}"


class Network:
    def __init__(self, model: Path, backend: Backend) -> None:
        self._model, self._backend = model, backend
        self.identity = identity_of(model)
        self._engines: dict[tuple[int, ...], Engine] = {}
        self._lock = threading.Lock()

    def run(self, rgb: Pixels) -> dict[str, Floats]:
        """Outputs for one image, channels first."""
        batch = rgb[None]
        with self._lock:
            if batch.shape not in self._engines:
                self._engines[batch.shape] = open_engine(self._model, batch.shape, self._backend)
        return {name: values[0] for name, values in self._engines[batch.shape].run(batch).items()}
