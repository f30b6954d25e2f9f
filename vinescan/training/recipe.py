"""Everything that decides a training run."""

from typing import Dict, List, Literal, Optional, Sequence, Tuple, TypeVar

import numpy as np
from pydantic import Field

from vinescan.settings import Strict

SIMULATED, SHIPPED = "simulated", "shipped"
Item = TypeVar("Item")


class Source(Strict):
    path: str  # under the data folder, or "simulated"
    share: float = Field(1.0, ge=0)  # of the samples
    filter_share: Optional[float] = Field(None, ge=0)  # of the frame filter's, where that differs
    night_share: float = Field(0.0, ge=0, le=1)  # of its samples, relit as if by the kit's lamps
    green_share: float = Field(0.0, ge=0, le=1)  # of its samples, with blue fruit turned green
    model_labelled: Dict[str, Tuple[str, ...]] = Field(default_factory=dict)  # class: images
    truth: Optional[str] = None  # a survey's measured yield
    bag: Optional[str] = None  # and its images
    credit: str = "Not given"
    licence: str = "None stated"


class Schedule(Strict):
    steps: int = Field(gt=0)
    batch_size: int = Field(gt=1)
    learning_rate: float = Field(gt=0)
    weight_decay: float = Field(0.05, ge=0)


class Recipe(Schedule):
    format: Literal[1] = 1
    task: str
    arch: str
    seed: int = Field(0, ge=0)
    start: str = "imagenet"  # or "random", "shipped" or a .pt file
    sources: Tuple[Source, ...] = Field(min_length=1)
    held_out: Tuple[str, ...] = ()  # image names, without their suffix
    cluster_classes: Tuple[str, ...] = ()
    simulated_blocks: int = Field(30, gt=0)
    coarse_share: float = Field(0.0, ge=0, lt=1)  # of the scout's steps, on smaller, quicker crops
    slimming: Optional[Schedule] = None  # of a mobilenetv4 scout, after it has learnt the labels
    filter_head: Optional[Schedule] = None  # the scout's last stage; a quarter as long if unset
    int8_crops: int = Field(0, ge=0, le=400)  # that the network is fitted to 8 bits on
    image_px: int = Field(256, ge=64, le=1024, multiple_of=32)  # of a yield network's frames
    frames_per_face: int = Field(12, ge=1, le=64)  # in a yield transformer's 10 m of row
    # Models that fill in the labels which a source lacks.
    teacher: Optional[str] = None  # "shipped", or an ONNX file: boxes and canopy
    canopy_teacher: Optional[str] = None  # a DINOv2 model's name
    berry_teacher: Optional[str] = None  # a SAM model's name: berry masks from berry points
    notes: str = ""  # for the model card


def pick(items: Sequence[Item], rng: np.random.Generator) -> Item:
    return items[int(rng.integers(len(items)))]


def draw_sources(sources: Sequence[Source], count: int, rng: np.random.Generator) -> List[int]:
    shares = np.array([source.share for source in sources])
    return list(rng.choice(len(shares), count, p=shares / shares.sum()))
