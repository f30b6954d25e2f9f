"""The papers' own networks on one frame, untrained and in PyTorch, as their authors ran them."""

from __future__ import annotations

import functools
import time
from pathlib import Path
from typing import Callable

import timm
import torch
from torch.utils.flop_counter import FlopCounterMode
from transformers import SamConfig, SamModel

from vinescan.arrays import Pixels
from vinescan.perception.images import resize
from vinescan.perception.models import MODELS_FOLDER
from vinescan.training.recipe import Recipe, Source
from vinescan.training.tasks import TASKS


def chain_seconds(rgb: Pixels) -> dict[str, float]:
    """All but YOLOv5s, which the peer times. SAM's cost for each berry is left out."""

    def on_frame(task: str, width_px: int, height_px: int) -> float:
        pixels = torch.from_numpy(resize(rgb, width_px, height_px))[None]
        return _seconds(functools.partial(_network(task), pixels))

    resnet, sam = timm.create_model("resnet18").eval(), SamModel(SamConfig()).eval()
    return {
        "MobileNetV2 filter": on_frame("filter", 224, 224),
        "ResNet18 yield": _seconds(lambda: resnet(torch.zeros(1, 3, 512, 512))),
        "U-Net canopy": on_frame("canopy", 576, 576),
        "Mask2Former": on_frame("clusters", 384, 384),
        "VGG19 points": on_frame("points", 704, 1280),
        "SAM's encoder": _seconds(lambda: sam.get_image_embeddings(torch.zeros(1, 3, 1024, 1024))),
    }


def multiply_adds(task: str, shape: tuple[int, ...]) -> float:
    with FlopCounterMode(display=False) as counter:
        _network(task)(torch.zeros(shape, dtype=torch.uint8))
    return float(counter.get_total_flops() / 2)


@functools.lru_cache(maxsize=2)
def _network(task: str) -> torch.nn.Module:
    about = {"task": task, "arch": next(iter(TASKS[task].archs)), "start": "random"}
    recipe = Recipe.model_validate(
        {**TASKS[task].usual_recipe, **about, "sources": [Source(path="")]}
    )
    network = TASKS[task](recipe, Path()).network.eval()
    if (shipped := MODELS_FOLDER / f"{task}.pt").exists():
        network.load_state_dict(torch.load(shipped))
    return network


@torch.inference_mode()
def _seconds(run: Callable[[], object]) -> float:
    """A quick network gets a second, warm run."""
    for _ in range(2):
        start_s = time.perf_counter()
        run()
        if (seconds := time.perf_counter() - start_s) > 1:
            break
    return seconds
