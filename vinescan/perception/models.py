"""Which ONNX file does which job: the shipped ones, and any of the user's that stand in."""

from __future__ import annotations

from pathlib import Path
from typing import Iterable

from vinescan.engines import read_signature
from vinescan.errors import VinescanError
from vinescan.perception.network import identity_of

MODELS_FOLDER = Path(__file__).parents[1] / "models"
SCOUT, BERRY, DETECTOR, FILTER, CANOPY = "scout", "berry", "detector", "filter", "canopy"
POINTS, CLUSTERS = "points", "clusters"  # GrapeSAM's
LEAF, LEAF_CLASSIFIER = "leaf", "leaf classifier"
CLUSTERS_SIDE_PX = 384
_JOB_BY_OUTPUTS = {
    frozenset({"scores", "distances_px", "fruit", "canopy", "verdict", "features"}): SCOUT,
    frozenset({"maps", "centres", "quality"}): BERRY,
    frozenset({"classes", "strangeness", "leaf", "symptoms"}): LEAF,
    frozenset({"diseases"}): LEAF_CLASSIFIER,
    frozenset({"verdict"}): FILTER,
    frozenset({"canopy"}): CANOPY,
    frozenset({"centres"}): POINTS,
    frozenset({"cluster_scores", "cluster_masks"}): CLUSTERS,
    frozenset({"output0"}): DETECTOR,
    frozenset({"output0", "output1"}): DETECTOR,
    frozenset({"output"}): DETECTOR,
}


class Models:
    def __init__(self, stand_ins: Iterable[Path | str] = ()) -> None:
        """Each stand-in is an ONNX file or a folder of them. Its outputs tell its job."""
        own: dict[str, Path] = {}
        for file in (file for path in stand_ins for file in _onnx_files(Path(path))):
            job = _JOB_BY_OUTPUTS.get(frozenset(read_signature(file).output_names))
            if job is None:
                raise VinescanError(
                    f"{file} is neither an image model from `vinescan train` nor a YOLOv5 or "
                    "YOLO11 export. A yield model goes to --estimator."
                )
            if own.setdefault(job, file) != file:
                raise VinescanError(f"{own[job]} and {file} would both be the {job}. Give one.")
        self.files = {job: MODELS_FOLDER / f"{job}.onnx" for job in (SCOUT, BERRY, LEAF)}
        self.files.update(own)
        self.stand_ins = list(own.values())
        # Everything that decides the visible fruit, and so whether a calibration still holds.
        self.scout_identity = self._identity(SCOUT, DETECTOR, FILTER, CANOPY)
        self.berry_identity = self._identity(BERRY)

    def _identity(self, *jobs: str) -> str:
        return "+".join(identity_of(self.files[job]) for job in jobs if job in self.files)


def _onnx_files(path: Path) -> list[Path]:
    if not path.exists():
        raise VinescanError(f"The model {path} does not exist.")
    files = sorted(path.glob("[!.]*.onnx")) if path.is_dir() else [path]
    files = [file for file in files if not file.name.startswith("yield.")] or files
    if not files:
        raise VinescanError(f"{path} holds no .onnx file.")
    return files
