"""Leaf diagnosis away from the plain background, on what is no leaf, and on an untaught disease.

python -m benchmarks.leaves DATA [--unrelated FOLDER] [--reference MODEL] [--left-out FOLDER]

With --left-out, it trains a network without each disease in turn, or finds them there.
"""

from __future__ import annotations

import io
import time
from collections import Counter
from pathlib import Path
from typing import Any, Optional, Sequence

import numpy as np
import typer
from PIL import Image

from tests.support.leaf_photos import as_picture, in_other_light, on_a_scene
from vinescan.labels import read_set
from vinescan.labels.diseases import disease_of
from vinescan.leaf import DISEASES, UNKNOWN
from vinescan.leaf.advice import read_advice
from vinescan.leaf.colours import heuristic_chances
from vinescan.leaf.diagnosis import Diagnoser, Diagnosis
from vinescan.leaf.results import result_of
from vinescan.parallel import ordered_map
from vinescan.perception.image_files import images_in
from vinescan.perception.images import Picture, open_photo, read_photo, resize
from vinescan.perception.models import MODELS_FOLDER
from vinescan.scoring.leaves import leaf_figures
from vinescan.settings import read_yaml
from vinescan.training.recipe import Recipe
from vinescan.training.run import run_recipe

SCENES = ("canopy", "wgisd/berries_val.json", "day/val", "night/val")
LEFT_OUT_STEPS = 400


def main(
    data: Path,
    unrelated: Optional[Path] = None,
    reference: Optional[Path] = None,
    left_out: Optional[Path] = None,
) -> None:
    leaves, rng = read_set(data / "leaves/val"), np.random.default_rng(0)
    truth, clean = np.array([disease_of(e) for e in leaves]), [e.picture() for e in leaves]
    others = {name: [e.picture() for e in read_set(data / name)] for name in SCENES}
    scenes = [picture for name in SCENES[:3] for picture in others[name]]
    placed = [on_a_scene(p.rgb(), scenes[rng.integers(len(scenes))].rgb(), rng) for p in clean]
    conditions = {
        "clean": clean,
        "other light": [as_picture(in_other_light(p.rgb(), rng)) for p in clean],
        "other light and background": [as_picture(in_other_light(rgb, rng)) for rgb in placed],
    }
    methods = {"shipped": Diagnoser(), "blended": Diagnoser(blend_colours=True)}
    if reference:
        methods["reference"] = Diagnoser(stand_ins=[reference])
    severities = []
    for condition, pictures in conditions.items():
        for method, diagnoser in methods.items():
            found = _diagnose(diagnoser, pictures)
            _print_f1(f"{condition}, {method}", [each.disease for each in found], truth)
            if method == "shipped":
                severities.append(np.array([each.severity_pct for each in found], float))
                chances = (e.leaf and heuristic_chances(*e.leaf[1:3]) for e in found)
                alone = [UNKNOWN if c is None else DISEASES[np.argmax(c)] for c in chances]
                _print_f1(f"{condition}, heuristic alone", alone, truth)
        change = np.nanmean(np.abs(severities[-1] - severities[0])[truth != "healthy"])
        print(f"{condition}: severity moves {change:.1f} points from the clean photo's")
    others["clusters"] = [e.picture() for e in read_set(data / "closure/val")]
    if unrelated:
        others["unrelated"] = list(map(read_photo, images_in(unrelated.rglob("*"))))
    for name, pictures in others.items():
        count = sum(e.disease == UNKNOWN for e in _diagnose(methods["shipped"], pictures))
        print(f"{name}: {count} of {len(pictures)} unknown")
    for disease in DISEASES[:-1] if left_out else ():
        assert left_out
        found = _diagnose(Diagnoser(stand_ins=[_without(disease, data, left_out)]), clean)
        names, is_untaught = np.array([each.disease for each in found]), truth == disease
        print(f"Untaught {disease} is called {dict(Counter(names[is_untaught].tolist()))}")
        _print_f1("  the other three", names[~is_untaught].tolist(), truth[~is_untaught])
    _time(methods["shipped"], clean[0].jpeg(), resize(placed[0], 4032, 3024))


def _diagnose(diagnoser: Diagnoser, pictures: Sequence[Picture]) -> list[Diagnosis]:
    return list(ordered_map(diagnoser.diagnose, pictures))


def _print_f1(name: str, found: list[str], truth: Any) -> None:
    figure = leaf_figures(np.array(found), truth)["leaf_weighted_f1"]
    print(f"{name}: weighted F1 {figure}; {found.count(UNKNOWN)} unknown", flush=True)


def _without(disease: str, data: Path, folder: Path) -> Path:
    if not (folder / disease / "leaf.onnx").exists():
        held_out = tuple(
            path.stem for path in images_in((data / "leaves/train" / disease).iterdir())
        )
        recipe = read_yaml(Recipe, MODELS_FOLDER / "leaf.yaml")
        changes = {"steps": LEFT_OUT_STEPS, "held_out": held_out}
        run_recipe(recipe.model_copy(update=changes), data, folder / disease)
    return folder / disease


def _time(diagnoser: Diagnoser, small: bytes, large_rgb: Any) -> None:
    """The large photo has a sensor's noise and lies on its side, as a phone's does."""
    noise = np.random.default_rng(0).integers(-4, 5, large_rgb.shape, np.int16)
    exif, large, advice = Image.Exif(), io.BytesIO(), read_advice()
    exif[0x0112] = 6
    noisy = Image.fromarray(np.clip(large_rgb + noise, 0, 255).astype(np.uint8))
    noisy.save(large, "JPEG", quality=92, exif=exif)
    for name, jpeg in (("256 px", small), ("12 Mpx", large.getvalue())):
        times_ms = []
        for _ in range(20):
            start_s = time.perf_counter()
            diagnosis = diagnoser.diagnose(open_photo(jpeg))
            result_of(diagnosis, diagnoser.canopy_mask(diagnosis), advice)
            times_ms.append(1000 * (time.perf_counter() - start_s))
        print(f"{name}, {len(jpeg) / 1e6:.2f} MB, with canopy: {np.median(times_ms):.0f} ms")


if __name__ == "__main__":
    typer.run(main)
