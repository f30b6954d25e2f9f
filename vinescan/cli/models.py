"""`vinescan train`, `score` and `prelabel`."""

from pathlib import Path
from typing import List, Optional

import typer

from vinescan.cli import console
from vinescan.engines import Backend
from vinescan.errors import needing_extra

CLUSTER_CLASSES = typer.Option(
    None, "--cluster-class", help="The label that means a cluster, where its name does not say."
)


def train(
    task: str = typer.Argument(
        ..., help="scout, berry, leaf or yield; or the papers' filter, canopy, points or clusters."
    ),
    data: List[Path] = typer.Option(..., help="Labelled images, or a survey. May be repeated."),
    out: Path = typer.Option(..., help="Where the model goes. Run again to resume."),
    arch: Optional[str] = typer.Option(None, help="The network; the shipped kind by default."),
    start: Optional[str] = typer.Option(None, help="shipped, imagenet, random or a .pt file."),
    steps: Optional[int] = typer.Option(None),
    batch_size: Optional[int] = typer.Option(None),
    learning_rate: Optional[float] = typer.Option(None),
    seed: Optional[int] = typer.Option(None),
    cluster_classes: Optional[List[str]] = CLUSTER_CLASSES,
    recipe: Optional[Path] = typer.Option(None, help="A recipe, whose sources lie under --data."),
    truth: Optional[List[Path]] = typer.Option(None, help="Each survey's measured yield."),
    bag: Optional[List[Path]] = typer.Option(None, help="Each survey's images, if they are read."),
    image_px: Optional[int] = typer.Option(None, help="The side of a yield network's frames."),
) -> None:
    """Train or fine-tune a model, on a GPU if there is one, and export it with its card."""
    with needing_extra("train"):
        from vinescan.training.run import choose_recipe, run_recipe

    schedule = {"steps": steps, "batch_size": batch_size, "learning_rate": learning_rate}
    network = {
        "arch": arch,
        "start": start,
        "seed": seed,
        "image_px": image_px,
        "cluster_classes": cluster_classes or None,
    }
    chosen = choose_recipe(task, data, recipe, truth or (), bag or (), **schedule, **network)
    model = run_recipe(*chosen, out)
    option = "--estimator" if task == "yield" else "--model"
    print(f"Wrote {model} and its card. Use it with {option} {out}")


def score(
    data: List[Path] = typer.Argument(..., help="Labelled folders or files, scored as one set."),
    models: Optional[List[Path]] = console.MODELS,
    held_out_by: Optional[Path] = typer.Option(None, help="Skip what this recipe trained on."),
    cluster_classes: Optional[List[str]] = CLUSTER_CLASSES,
    as_json: bool = typer.Option(False, "--json", help="One JSON object."),
    backend: Backend = console.BACKEND,
) -> None:
    """Score the models on labelled images, with every metric that the labels allow."""
    import json

    with needing_extra("office"):
        from vinescan.scoring import examples_to_score, score_examples
        from vinescan.scoring.leaves import score_leaves
    from vinescan.labels.diseases import diseases_named
    from vinescan.leaf.diagnosis import Diagnoser
    from vinescan.perception.perceiver import Perceiver

    examples = examples_to_score(data, held_out_by, cluster_classes or ())
    if any(map(diseases_named, examples)):
        figures = score_leaves(Diagnoser(backend, models or ()), examples)
    else:
        figures = score_examples(Perceiver(backend, models or ()), examples)
    if as_json:
        print(json.dumps({name: figure._asdict() for name, figure in figures.items()}))
    else:
        print("\n".join(f"{name:<26}{figure}" for name, figure in figures.items()))


def prelabel(
    survey: Path = console.SURVEY,
    bag: Path = typer.Option(..., help="The bag that it was made from, which has the images."),
    out: Path = typer.Option(..., help="The folder to create."),
    count: int = typer.Option(50, min=1, help="How many frames."),
    models: Optional[List[Path]] = console.MODELS,
    backend: Backend = console.BACKEND,
    overwrite: bool = console.OVERWRITE,
) -> None:
    """Export a survey's least certain frames, model-labelled, for correction in CVAT."""
    with needing_extra("office"):
        from vinescan.survey.prelabel import export_uncertain_frames
    from vinescan.perception.perceiver import Perceiver

    perceiver = Perceiver(backend, models or ())
    written = export_uncertain_frames(survey, bag, out, count, perceiver, overwrite)
    print(f"Wrote {written} model-labelled frames to {out}")
