"""The model card: what a model is, what it learnt from, and on whose terms."""

from __future__ import annotations

from typing import Sequence

from vinescan.labels.example import Example
from vinescan.training.recipe import SHIPPED, SIMULATED, Recipe, Source
from vinescan.training.task import Trainable

STARTS = {
    "imagenet": "ImageNet weights (Apache-2.0; ImageNet's terms are for non-commercial research)",
    "random": "Random weights",
    SHIPPED: "Vinescan's shipped weights, whose card's terms apply to these too",
}


def model_card(task: Trainable, real_sets: dict[str, list[Example]]) -> str:
    sources = [_source_row(each, real_sets.get(each.path, [])) for each in task.recipe.sources]
    accuracy = "Measure it with `vinescan score` on images that it was not trained on"
    return card_of(task, accuracy, sources)


def card_of(task: Trainable, accuracy: str, sources: Sequence[Sequence[str]]) -> str:
    """Each source is its name, labels, credit and licence."""
    recipe = task.recipe
    start = recipe.start if task.has_imagenet_weights or recipe.start != "imagenet" else "random"
    slimming = f", and {recipe.slimming.steps} to slim it" if recipe.slimming else ""
    training = f"{recipe.steps} steps of {recipe.batch_size}{slimming}"
    facts = {
        "Network": task.archs[recipe.arch],
        "Input": task.input_text,
        "Outputs": task.output_text,
        "Started from": STARTS.get(start, f"{start}, whose terms apply to these weights too"),
        "Training": f"{training}, as in `{recipe.task}.yaml`",
        "Accuracy": accuracy,
    }
    sections = [
        f"# {recipe.task.capitalize()} model",
        task.__doc__,
        _table(("", ""), list(facts.items())),
        "## Data and terms",
        _table(("Data", "Labels", "Credit", "Licence"), sources),
        "\n".join(f"- {line}" for line in _model_labels(recipe)),
        f"The weights carry their data's terms, not Apache-2.0. {_commercial_use(recipe)}",
        recipe.notes and f"## Limits\n\n{recipe.notes.strip()}",
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def _source_row(source: Source, examples: list[Example]) -> tuple[str, ...]:
    if source.path == SIMULATED:
        return "Simulated night frames", "All", "Vinescan's simulator", "Apache-2.0"
    kinds = {
        "boxes": any(example.boxes_px is not None for example in examples),
        "masks": any(example.masks for example in examples),
        "berry points": any(example.berries_px is not None for example in examples),
        "gaps": any(example.filled for example in examples),
        "canopy": any(example.canopy for example in examples),
        "classes": any(example.class_name for example in examples) and not source.model_labelled,
        "model-labelled classes": bool(source.model_labelled),
    }
    labels = ", ".join(kind for kind, is_given in kinds.items() if is_given) or "none"
    return f"`{source.path}`, {len(examples)} images", labels, source.credit, source.licence


def _model_labels(recipe: Recipe) -> list[str]:
    lines = {
        f"Missing canopy masks are model-labelled, from `{recipe.canopy_teacher}`.": (
            recipe.canopy_teacher
        ),
        f"Berry masks are model-labelled, by `{recipe.berry_teacher}` from the points.": (
            recipe.berry_teacher
        ),
        f"Missing boxes and canopy masks are model-labelled, by the {recipe.teacher} scout.": (
            recipe.teacher
        ),
        "Frames without a class count as ones to keep. Frames to toss were made by degrading "
        "them.": recipe.task in ("scout", "filter"),
        f"{len(recipe.held_out)} images, which the recipe lists, were held out.": recipe.held_out,
    }
    return [line for line, holds in lines.items() if holds]


def _commercial_use(recipe: Recipe) -> str:
    licences = [source.licence for source in recipe.sources if source.path != SIMULATED]
    if any("-NC" in licence.upper() for licence in licences):
        return "**A non-commercial licence above rules out commercial use.**"
    if any("none stated" in licence.lower() for licence in licences):
        return "**Commercial use is unclear** where no licence is stated: ask the data's owners."
    return ""


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return (
            "| " + " | ".join(" ".join(cell.replace("|", r"\|").split()) for cell in cells) + " |"
        )

    return "\n".join([line(header), "|" + "---|" * len(header), *map(line, rows)])
