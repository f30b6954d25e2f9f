"""python -m vinescan.training RECIPE --data DIR --out DIR"""

from pathlib import Path

import cv2
import torch
import typer

from vinescan.settings import read_yaml
from vinescan.training.loop import Recipe, export, train
from vinescan.training.tasks import BerryTask, ScoutTask


def main(
    recipe_file: Path,
    data: Path = typer.Option(help="The folder that the recipe's sources lie under."),
    out: Path = typer.Option(help="Where the model goes. Run again to resume."),
) -> None:
    recipe = read_yaml(Recipe, recipe_file)
    cv2.setNumThreads(1)  # its threads would fight PyTorch's
    torch.manual_seed(recipe.seed)
    task = ScoutTask(recipe, data) if recipe.task == "scout" else BerryTask(recipe, data)
    out.mkdir(parents=True, exist_ok=True)
    network = train(task, recipe, out / f"{recipe.task}.checkpoint")
    export(network, task, out / f"{recipe.task}.onnx")


if __name__ == "__main__":
    typer.run(main)
