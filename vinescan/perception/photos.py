"""Analysis of image files, as `vinescan analyze` reports it."""

from __future__ import annotations

import math
from collections import Counter
from pathlib import Path
from typing import Any, Iterator, Sequence

from vinescan.engines import Backend
from vinescan.errors import VinescanError
from vinescan.outputs import write_atomically
from vinescan.parallel import ordered_map
from vinescan.perception.images import UnreadableImageError, encode_jpeg, read_photo
from vinescan.perception.observation import CORRUPT
from vinescan.perception.overlay import draw_overlay
from vinescan.perception.perceiver import Perceiver
from vinescan.perception.scout import MIN_SCORE


def analyze_photos(
    paths: Sequence[Path],
    min_score: float = MIN_SCORE,
    overlay_folder: Path | None = None,
    backend: Backend = Backend.AUTO,
    overwrite: bool = False,
) -> Iterator[dict[str, Any]]:
    """One result for each file, in order. A file that cannot be read has an `error`."""
    overlays = _overlay_paths(paths, overlay_folder, overwrite) if overlay_folder else {}
    perceiver = Perceiver(backend)

    def analyze(path: Path) -> dict[str, Any]:
        result = {
            "image": str(path),
            "usable": False,
            "unusable_reason": CORRUPT,
            "canopy_pct": None,
        }
        try:
            picture = read_photo(path)
            analysis = perceiver.analyze(picture, min_score)
        except UnreadableImageError as error:
            return {**result, "berries": [], "clusters": [], "error": str(error)}
        if overlays:
            write_atomically(overlays[path], encode_jpeg(draw_overlay(picture.rgb(), analysis)))
        return {
            **result,
            "usable": not analysis.unusable_reason,
            "unusable_reason": analysis.unusable_reason or None,
            "berries": analysis.berry_centres_px.round(1).tolist(),
            "clusters": [
                {
                    "box": cluster["box_px"].astype(float).round(1).tolist(),
                    "score": _rounded(cluster["score"], 4),
                    "berry_count": _rounded(cluster["berry_count"], None),
                    "closure_pct": _rounded(cluster["closure_pct"], 1),
                }
                for cluster in analysis.clusters
            ],
        }

    return ordered_map(analyze, paths)


def _rounded(value: float, decimals: int | None) -> float | None:
    return None if math.isnan(value) else round(float(value), decimals)


def _overlay_paths(paths: Sequence[Path], folder: Path, overwrite: bool) -> dict[Path, Path]:
    overlays = {}
    stems: Counter[str] = Counter()
    for path in dict.fromkeys(paths):
        stems[path.stem.lower()] += 1  # two cameras may use the same file names
        repeat = f".{stems[path.stem.lower()]}" if stems[path.stem.lower()] > 1 else ""
        overlays[path] = folder / f"{path.stem}.overlay{repeat}.jpg"
        if overlays[path].exists() and not overwrite:
            raise VinescanError(f"{overlays[path]} already exists. Add --overwrite to replace it.")
    return overlays
