"""Analysis of image files, as `vinescan analyze` reports it."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any, Callable, Iterator, NamedTuple, Sequence

import cv2
import numpy as np

from vinescan.arrays import Integers
from vinescan.engines import Backend
from vinescan.errors import VinescanError
from vinescan.outputs import write_atomically
from vinescan.parallel import ordered_map
from vinescan.perception.image_files import output_names
from vinescan.perception.images import Picture, UnreadableImageError, encode_jpeg, read_photo
from vinescan.perception.models import CLUSTERS, POINTS
from vinescan.perception.observation import CORRUPT
from vinescan.perception.overlay import draw_analysis
from vinescan.perception.perceiver import Analysis, Perceiver
from vinescan.perception.scout import MIN_SCORE

Analyzer = Callable[[Picture, float], Analysis]


class _PictureFiles(NamedTuple):
    overlay: Path
    canopy: Path
    berries: Path


def analyze_photos(
    paths: Sequence[Path],
    min_score: float = MIN_SCORE,
    overlay_folder: Path | None = None,
    backend: Backend = Backend.AUTO,
    overwrite: bool = False,
    models: Sequence[Path] = (),
    method: Callable[[Perceiver], Analyzer] | None = None,
) -> Iterator[dict[str, Any]]:
    """One result for each file, in order. A file that cannot be read has an `error`.

    `method` gives another way to analyse a picture, such as GrapeSAM's.
    """
    files = _picture_files(paths, overlay_folder, overwrite) if overlay_folder else {}
    perceiver = Perceiver(backend, models)
    analyzer = method(perceiver) if method else perceiver.analyze
    if not method and {POINTS, CLUSTERS} & perceiver.networks.keys():
        raise VinescanError("The points and clusters models are for --method grapesam.")

    def analyze(path: Path) -> dict[str, Any]:
        try:
            picture = read_photo(path)
            analysis = analyzer(picture, min_score)
        except UnreadableImageError as error:
            verdict = {"image": str(path), "usable": False, "unusable_reason": CORRUPT}
            return {
                **verdict,
                "canopy_pct": None,
                "berries": [],
                "clusters": [],
                "error": str(error),
            }
        if files:
            canopy = analysis.findings.sight.canopy_mask() * np.uint8(255)
            write_atomically(files[path].canopy, cv2.imencode(".png", canopy)[1].tobytes())
            berries = _numbered_berries(analysis, canopy.shape)
            write_atomically(files[path].berries, cv2.imencode(".png", berries)[1].tobytes())
            write_atomically(
                files[path].overlay, encode_jpeg(draw_analysis(picture.rgb(), analysis))
            )
        return {"image": str(path), **_described(analysis)}

    return ordered_map(analyze, paths)


def _described(analysis: Analysis) -> dict[str, Any]:
    sight, clusters, mask_of = analysis.findings
    return {
        "usable": not sight.unusable_reason,
        "unusable_reason": sight.unusable_reason or None,
        "canopy_pct": round(sight.canopy_pct(), 1),
        "berries": analysis.berry_centres_px.round(1).tolist(),
        "clusters": [
            {
                "box": cluster["box_px"].astype(float).round(1).tolist(),
                "score": _rounded(cluster["score"], 4),
                "berry_count": _rounded(cluster["berry_count"], None),
                "closure_pct": _rounded(cluster["closure_pct"], 1),
                "closure_withheld": analysis.withheld_reasons[index] or None,
                "berry_diameter_px": _rounded(cluster["berry_diameter_px"], 1),
                "mask": [outline.ravel().tolist() for outline in mask_of(index).outlines_px()],
            }
            for index, cluster in enumerate(clusters)
        ],
    }


def _numbered_berries(analysis: Analysis, shape: tuple[int, ...]) -> Integers:
    """Each berry's pixels hold its own number, from 1."""
    whole, count = np.zeros(shape, np.uint16), 0
    for reading in analysis.readings.values():
        crop = reading.crop
        numbers: Integers = reading.berry_masks().astype(np.uint16)
        numbers = cv2.resize(numbers, crop[2:4], interpolation=cv2.INTER_NEAREST_EXACT)
        rows, columns = np.nonzero(numbers)
        at = np.array([rows + crop.top_px, columns + crop.left_px])
        inside = ((at >= 0) & (at < np.array(shape)[:, None])).all(axis=0)
        whole[tuple(at[:, inside])] = count + numbers[rows, columns][inside].astype(int)
        count += int(numbers.max())
    return whole


def _rounded(value: float, decimals: int | None) -> float | None:
    return None if math.isnan(value) else round(float(value), decimals)


def _picture_files(
    paths: Sequence[Path], folder: Path, overwrite: bool
) -> dict[Path, _PictureFiles]:
    kinds = ("overlay", ".jpg"), ("canopy", ".png"), ("berries", ".png")
    names = [output_names(paths, *kind) for kind in kinds]
    files = {path: _PictureFiles(*(folder / each[path] for each in names)) for path in paths}
    inputs = {path.resolve() for path in paths}
    for path in files:
        for file in files[path]:
            if file.resolve() in inputs:
                raise VinescanError(f"{file} is one of the images. Choose another --out.")
            if file.exists() and not overwrite:
                raise VinescanError(f"{file} already exists. Add --overwrite to replace it.")
    return files
