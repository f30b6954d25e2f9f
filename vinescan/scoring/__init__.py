"""The papers' metrics on labelled images, through the ONNX files and the run-time code."""

from __future__ import annotations

import functools
from collections import defaultdict
from pathlib import Path
from typing import Any, Collection, Iterator, Sequence

import numpy as np

from vinescan.errors import VinescanError
from vinescan.labels import read_sets
from vinescan.labels.example import Example
from vinescan.parallel import ordered_map
from vinescan.perception.perceiver import Perceiver
from vinescan.scoring.figures import Figure, mean_of, r2_of, ratio_of, rmse_of
from vinescan.scoring.images import compare
from vinescan.scoring.precision import OVERLAPS, average_precision
from vinescan.settings import read_yaml
from vinescan.training.recipe import Recipe


def examples_to_score(
    paths: Sequence[Path], recipe_file: Path | None = None, cluster_names: Collection[str] = ()
) -> list[Example]:
    """With a recipe, of any set that is one of its sources only the images that it held out."""
    recipe = read_yaml(Recipe, recipe_file) if recipe_file else None
    by_image: dict[Path, Example] = {}
    for path, examples in zip(paths, read_sets(paths, cluster_names)):
        if recipe and any(path.resolve().match(source.path) for source in recipe.sources):
            examples = [example for example in examples if example.image.stem in recipe.held_out]
        for example in examples:
            known = by_image.setdefault(example.image.resolve(), example)
            if known.boxes_px is None:
                by_image[example.image.resolve()] = example
    if not by_image:
        raise VinescanError(f"{recipe_file} trained on every one of these images.")
    return list(by_image.values())


def score_examples(perceiver: Perceiver, examples: Sequence[Example]) -> dict[str, Figure]:
    results = defaultdict(list)
    for result in ordered_map(functools.partial(compare, perceiver), examples):
        for kind, value in result.items():
            results[kind].append(value)
    return dict(_figures(dict(results)))


def _figures(results: dict[str, list[Any]]) -> Iterator[tuple[str, Figure]]:
    def columns(kind: str) -> Any:
        return np.array(results[kind], float).T

    for kind, name in (("boxes", "box"), ("masks", "mask")):
        if kind in results:
            yield f"{name}_ap50", average_precision(results[kind])
            yield f"{name}_map", average_precision(results[kind], len(OVERLAPS))
    if "boxes" in results:
        yield "box_area_r2", r2_of(*columns("area"))
        yield "count_r2", r2_of(*columns("count"))
        yield "count_rmse", rmse_of(*columns("count"))
        yield "clusters_with_closure", ratio_of(*columns("measured"))
    if "canopy" in results:
        shared, either, found, truth = columns("canopy")
        yield "canopy_iou", ratio_of(shared, either)
        yield "canopy_dice", ratio_of(2 * shared, either + shared)
        yield "canopy_cover_mae_points", mean_of(100 * np.abs(found - truth))
    if "berries" in results:
        found, truth, matched = columns("berries")
        yield "berry_count_mae", mean_of(np.abs(found - truth))
        yield "berry_count_rmse", rmse_of(found, truth)
        yield "berry_count_error_pct", mean_of(100 * np.abs(found - truth) / np.maximum(truth, 1))
        yield "berry_point_f1", ratio_of(2 * matched, found + truth)
    if "closure" in results:
        found, truth = columns("closure")
        is_given = np.isfinite(found)
        yield "photos_with_closure", mean_of(is_given)
        if is_given.any():
            yield "closure_mae_points", mean_of(np.abs(found - truth)[is_given])
            yield "closure_r2", r2_of(found[is_given], truth[is_given])
    names = {"kept": "good_frames_kept", "tossed": "bad_frames_tossed", "judged": "filter_accuracy"}
    for kind, name in names.items():
        if kind in results:
            yield name, mean_of(columns(kind))
