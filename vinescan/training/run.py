"""One training run, from a recipe to a checked ONNX file and its card."""

from __future__ import annotations

import io
import json
import pickle
import sys
from itertools import zip_longest
from pathlib import Path
from typing import Any, Iterable, Sequence, TypeVar

import cv2
import torch
from ruamel.yaml import YAML

from vinescan.errors import VinescanError
from vinescan.outputs import write_atomically
from vinescan.perception.models import MODELS_FOLDER
from vinescan.settings import read_yaml, validate
from vinescan.training.card import model_card
from vinescan.training.export import export
from vinescan.training.loop import DEVICE, Stage, train
from vinescan.training.recipe import SHIPPED, SIMULATED, Recipe
from vinescan.training.sets import complete_sets, fingerprint, read_real_sets
from vinescan.training.task import Task, Trainable
from vinescan.training.tasks import TASKS
from vinescan.training.tasks.yields import YieldTask
from vinescan.training.yield_samples import WeighedSurveys

FINE_TUNING = {"steps": 1000, "learning_rate": 0.0003}
Kind = TypeVar("Kind", bound=Trainable)


def choose_recipe(
    task: str,
    data: Sequence[Path],
    recipe_file: Path | None = None,
    truths: Sequence[Path] = (),
    bags: Sequence[Path] = (),
    **given: Any,
) -> tuple[Recipe, Path]:
    """The recipe with the options that were given, and the folder that its sources lie under.

    Without a file, it fine-tunes the shipped weights where there are any for this architecture.
    """
    given = {key: value for key, value in given.items() if value is not None}
    if (truths or bags) and (recipe_file or task != "yield"):
        raise VinescanError("--truth and --bag are for `vinescan train yield` without a recipe.")
    if {len(truths), len(bags)} - {0, len(data)}:
        raise VinescanError("Give --truth, and --bag if any, once for each --data and in order.")
    if recipe_file:
        recipe = read_yaml(Recipe, recipe_file)
        if recipe.task != task or len(data) > 1:
            raise VinescanError(
                f"{recipe_file} is for `vinescan train {recipe.task}`, with one --data: the folder "
                "that its sources lie under."
            )
        return validate(Recipe, {**recipe.model_dump(), **given}, "The options"), data[0]
    task_type = _task_type(task)
    usual_arch = next(iter(task_type.archs))
    values: dict[str, Any] = {"task": task, "arch": usual_arch, **task_type.usual_recipe}
    has_weights = (MODELS_FOLDER / f"{task}.pt").exists() and given.get("arch") in (
        None,
        usual_arch,
    )
    values["start"] = given.get("start", SHIPPED if has_weights else "imagenet")
    if values["start"] not in ("imagenet", "random"):
        values.update(FINE_TUNING)
    values["sources"] = [
        {"path": str(path), "truth": truth and str(truth), "bag": bag and str(bag)}
        for path, truth, bag in zip_longest(data, truths, bags)
    ]
    if task in ("berry", "leaf"):  # few sets have gaps or scenes, and neither may be forgotten
        values["sources"] += [{"path": SIMULATED, "share": len(data) / 2}]
        values["simulated_blocks"] = 3
    return validate(Recipe, {**values, **given}, "The options"), Path()


def run_recipe(recipe: Recipe, data: Path, out: Path) -> Path:
    """Train, or go on from where the same run stopped. Returns the ONNX file."""
    task_type = _task_type(recipe.task)
    if recipe.arch not in task_type.archs:
        raise VinescanError(f"--arch for the {recipe.task} is one of {', '.join(task_type.archs)}.")
    cv2.setNumThreads(1)  # its threads would fight PyTorch's
    torch.manual_seed(recipe.seed)
    model = out / f"{recipe.task}.onnx"
    if task_type is YieldTask:
        surveys = WeighedSurveys(recipe, data)
        regressor = _begin(YieldTask, recipe, model, surveys.fingerprint, surveys.summary)
        _train(regressor, regressor.stages(surveys))
        card = regressor.finish(surveys, model)
    else:
        assert issubclass(task_type, Task)
        real_sets = read_real_sets(recipe, data)
        summary = f"{sum(map(len, real_sets.values()))} images"
        task = _begin(task_type, recipe, model, fingerprint(real_sets), summary)
        sets = complete_sets(task, real_sets)
        _train(task, task.stages(sets))
        export(task, next(e for examples in sets for e in examples).picture().rgb(), model)
        card = model_card(task, real_sets)
    recipe_text = io.BytesIO()
    YAML().dump(recipe.model_dump(mode="json", exclude_defaults=True), recipe_text)
    write_atomically(model.with_suffix(".yaml"), recipe_text.getvalue())
    write_atomically(model.with_suffix(".md"), card.encode())
    return model


def _begin(kind: type[Kind], recipe: Recipe, model: Path, data_print: str, summary: str) -> Kind:
    """Claim the output folder for this recipe and these data, and build the network."""
    work_folder = model.with_suffix(".work")
    run = recipe.model_dump(exclude={"notes": True, "sources": {"__all__": {"credit", "licence"}}})
    claim = json.dumps([run, data_print]).encode()
    _check_free(model, work_folder, claim)
    try:
        task = kind(recipe, work_folder)
    except OSError as error:
        raise VinescanError(
            f"Cannot get the ImageNet weights for {recipe.arch}, so try --start random: {error}"
        ) from error
    _load_start(task)
    task.network.to(DEVICE)
    if not any(work_folder.glob("*.checkpoint")):
        for labels in work_folder.glob("*.labels"):  # they may be of other data
            labels.unlink()
    write_atomically(work_folder / "run.json", claim)
    print(f"{recipe.arch}: {summary}, on {DEVICE}", file=sys.stderr)
    return task


def _train(task: Trainable, stages: Iterable[Stage]) -> None:
    for stage in stages:
        train(stage, task.recipe.seed, task.work_folder / f"{stage.name}.checkpoint")


def _task_type(name: str) -> type[Trainable]:
    if name not in TASKS:
        raise VinescanError(f"The task is one of {', '.join(TASKS)}, not {name!r}.")
    return TASKS[name]


def _check_free(model: Path, work_folder: Path, claim: bytes) -> None:
    if any(work_folder.glob("*.checkpoint")):
        if (work_folder / "run.json").read_bytes() != claim:
            raise VinescanError(
                f"{model.parent} holds a run with other options or other data. Choose a new --out."
            )
    elif taken := [s for s in (".onnx", ".pt", ".md", ".yaml") if model.with_suffix(s).exists()]:
        raise VinescanError(f"{model.with_suffix(taken[0])} already exists. Choose a new --out.")


def _load_start(task: Trainable) -> None:
    recipe = task.recipe
    if recipe.start in ("imagenet", "random"):
        return
    path = MODELS_FOLDER / f"{recipe.task}.pt" if recipe.start == SHIPPED else Path(recipe.start)
    if not path.is_file():
        raise VinescanError(
            f"{path} does not exist. --start is imagenet, random, a .pt file, or shipped for the "
            "weights in a clone of the repository."
        )
    try:
        task.network.load_state_dict(torch.load(path, "cpu"))
    except (RuntimeError, TypeError, EOFError, IndexError, pickle.UnpicklingError) as error:
        raise VinescanError(f"{path} holds no weights of a {recipe.arch} {recipe.task}.") from error
