"""A recipe's sources, read, and with the labels that teachers add."""

from __future__ import annotations

import hashlib
import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from vinescan.errors import VinescanError
from vinescan.labels import read_sets
from vinescan.labels.example import Example, encode
from vinescan.labels.simulated import FIRST_TRAINING_SEED, simulated_set
from vinescan.perception.observation import KEEP
from vinescan.perception.perceiver import Perceiver
from vinescan.training.recipe import SHIPPED, SIMULATED, Recipe, Source
from vinescan.training.task import Sets, Task


def read_real_sets(recipe: Recipe, data: Path) -> dict[str, list[Example]]:
    sources = [source for source in recipe.sources if source.path != SIMULATED]
    sets = read_sets([data / source.path for source in sources], recipe.cluster_classes)
    if strays := set(recipe.held_out) - {e.image.stem for examples in sets for e in examples}:
        raise VinescanError(f"The recipe holds out {min(strays)}, which none of its sources has.")
    return {
        s.path: _as_the_recipe_has_it(recipe, s, examples) for s, examples in zip(sources, sets)
    }


def fingerprint(real_sets: dict[str, list[Example]]) -> str:
    """Changes when an image or a label does."""
    described = [
        {**vars(example), "image": (example.image.name, example.image.stat().st_size)}
        for examples in real_sets.values()
        for example in examples
    ]
    text = json.dumps(described, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v))
    return hashlib.sha256(text.encode()).hexdigest()


def complete_sets(task: Task, real_sets: dict[str, list[Example]]) -> Sets:
    recipe, sets = task.recipe, []
    for source in recipe.sources:
        if source.path == SIMULATED:
            seeds = range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + recipe.simulated_blocks)
            sets.append(simulated_set(task.work_folder / SIMULATED, seeds))
        else:
            sets.append(real_sets[source.path])
    # Close-ups against a board hold no row, and teachers make nonsense of them.
    untaught = [
        example
        for source, examples in zip(recipe.sources, sets)
        for example in examples
        if source.share and not example.filled and example.class_name in (None, KEEP)
    ]
    changes: dict[Example, Example] = {}
    if recipe.canopy_teacher:
        changes = _canopy_from_dino(task, sets, [e for e in untaught if not e.canopy])
    if recipe.teacher:
        perceiver = Perceiver(stand_ins=() if recipe.teacher == SHIPPED else [recipe.teacher])
        changes = {e: _taught(perceiver, changes.get(e, e)) for e in untaught}
    return [[changes.get(example, example) for example in examples] for examples in sets]


def _as_the_recipe_has_it(recipe: Recipe, source: Source, examples: list[Example]) -> list[Example]:
    classes = {name: label for label, names in source.model_labelled.items() for name in names}
    return [
        replace(example, class_name=classes.get(example.image.stem, example.class_name))
        for example in examples
        if example.image.stem not in recipe.held_out
    ]


def _canopy_from_dino(task: Task, sets: Sets, examples: list[Example]) -> dict[Example, Example]:
    from vinescan.training.canopy_teacher import CanopyTeacher

    def label() -> list[object]:
        labelled = task.labelled(sets, lambda example: example.canopy, "canopy masks")[1]
        teacher = CanopyTeacher(str(task.recipe.canopy_teacher), labelled, task.recipe.seed)
        return [teacher.canopy_of(example) for example in examples]

    return {
        example: replace(example, canopy=canopy, canopy_is_model_labelled=True)
        for example, canopy in zip(examples, task.cached("canopy", label))
    }


def _taught(perceiver: Perceiver, example: Example) -> Example:
    """So that fine-tuning on one kind of label does not make the network forget the others."""
    if example.canopy and example.boxes_px is not None:
        return example
    sight, clusters, _ = perceiver.finder.search(example.picture())
    if not example.canopy:
        example = replace(
            example, canopy=encode(sight.canopy_mask()), canopy_is_model_labelled=True
        )
    if example.boxes_px is None:
        example = replace(example, boxes_px=clusters["box_px"].astype(np.float64))
    return example
