"""What the trainer needs to know of a model."""

from __future__ import annotations

import pickle
from pathlib import Path
from typing import Any, Callable, ClassVar, Iterator, Sequence

from torch import nn

from vinescan.errors import VinescanError
from vinescan.labels.example import Example
from vinescan.outputs import write_atomically
from vinescan.training.loop import Stage
from vinescan.training.recipe import Recipe, Source

Sets = Sequence[Sequence[Example]]  # one for each of the recipe's sources


class Trainable:
    """The class's docstring opens the model card."""

    archs: ClassVar[dict[str, str]]  # each with its description
    input_text: str
    output_text: str
    has_imagenet_weights = True
    usual_recipe: ClassVar[dict[str, Any]] = {
        "steps": 3000,
        "batch_size": 12,
        "learning_rate": 0.001,
    }

    def __init__(self, recipe: Recipe, work_folder: Path) -> None:
        self.recipe, self.work_folder = recipe, work_folder
        self.is_from_imagenet = recipe.start == "imagenet"
        self.network = self.build()

    def build(self) -> nn.Module:
        raise NotImplementedError


class Task(Trainable):
    """A model that learns from labelled images."""

    input_shape: tuple[int, ...]
    output_names: tuple[str, ...]
    takes_any_size = True
    exported: nn.Module | None = None  # where that is not the network whose weights are saved
    metadata: dict[str, str] | None = None

    def stages(self, sets: Sets) -> Iterator[Stage]:
        raise NotImplementedError

    def cached(self, name: str, compute: Callable[[], Any]) -> Any:
        """Teachers take minutes, so a run that resumes reads their labels back."""
        path = self.work_folder / f"{name}.labels"
        if not path.exists():
            write_atomically(path, pickle.dumps(compute()))
        return pickle.loads(path.read_bytes())

    def labelled(
        self, sets: Sets, has_labels: Callable[[Example], object], what: str
    ) -> tuple[list[Source], list[list[Example]]]:
        """The sources that have some of these labels, and those examples of each."""
        usable = [list(filter(has_labels, examples)) for examples in sets]
        pairs = [pair for pair in zip(self.recipe.sources, usable) if pair[0].share and pair[1]]
        if not pairs:
            raise VinescanError(f"None of the data has {what}, which the {self.recipe.task} needs.")
        return [source for source, _ in pairs], [examples for _, examples in pairs]
