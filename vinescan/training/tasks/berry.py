"""Training the berry network."""

from __future__ import annotations

from dataclasses import replace
from typing import Callable, ClassVar, Iterator

import numpy as np
import torch
from torch import Tensor, nn

from vinescan.errors import VinescanError
from vinescan.perception.crops import LARGE_PX, SMALL_PX
from vinescan.training.berry_network import (
    BERRY,
    DIAMETER,
    OUTLINE,
    SHARE_IN_VIEW,
    SHARPNESS,
    BerryNetwork,
)
from vinescan.training.berry_samples import BerrySample, BerrySampler
from vinescan.training.berry_subjects import Subject, simulated_subjects, subjects_of
from vinescan.training.eight_bits import fit_to_eight_bits
from vinescan.training.loop import Stage, batch_of
from vinescan.training.recipe import SIMULATED, draw_sources
from vinescan.training.task import Sets, Task

CLUSTERS_PER_BLOCK = 100
LARGE_SHARE = 0.4
EXACT_PARTS = ("maps", "centres", "quality")
Draw = Callable[[int, "tuple[int, int]", np.random.Generator], "list[BerrySample]"]
cross_entropy = nn.functional.binary_cross_entropy_with_logits


class BerryTask(Task):
    """Measures one cluster: its outline, its berry pixels and its berries."""

    archs: ClassVar = {"mobilenetv4": "A U-Net on MobileNetV4-Conv-S, cut at stride 16"}
    input_text = "`rgb`: uint8, 1 x 192 x 128 x 3 or 1 x 288 x 192 x 3, around a cluster's box"
    output_text = (
        "`maps`: outline and berry pixels. `centres`: berry centres, for each 2 px cell. "
        "`quality`: sharpness, berry diameter and the share of the cluster in view, for each 16 px"
    )
    input_shape = (1, *SMALL_PX[::-1], 3)
    output_names = BerryNetwork.output_names
    usual_recipe: ClassVar = {**Task.usual_recipe, "int8_crops": 400}
    network: BerryNetwork

    def build(self) -> BerryNetwork:
        return BerryNetwork(self.is_from_imagenet)

    def stages(self, sets: Sets) -> Iterator[Stage]:
        draw, batch_size = cluster_sampler(self, sets), self.recipe.batch_size

        def loss(_step: int, rng: np.random.Generator) -> Tensor:
            is_large = rng.random() < LARGE_SHARE
            count, size_px = (
                (-(-batch_size * 2 // 3), LARGE_PX) if is_large else (batch_size, SMALL_PX)
            )
            rgb, *truth = (batch_of(part) for part in zip(*draw(count, size_px, rng)))
            return _loss(self.network.raw(rgb), *truth)

        yield Stage("berry", self.network, loss, self.recipe)
        if count := min(self.recipe.int8_crops, self.recipe.steps * batch_size):
            torch.manual_seed(self.recipe.seed)
            samples = draw(count, SMALL_PX, np.random.default_rng(self.recipe.seed))
            crops = batch_of([sample.rgb for sample in samples]).cpu()
            self.exported, self.metadata = fit_to_eight_bits(self.network, crops, EXACT_PARTS)


def cluster_sampler(task: Task, sets: Sets) -> Draw:
    """Sources with a share give clusters. Those without give the scenes to put them in."""
    recipe, rng = task.recipe, np.random.default_rng(task.recipe.seed)
    pairs = list(zip(recipe.sources, sets))
    scenes = [e for s, examples in pairs if not s.share or s.path == SIMULATED for e in examples]
    sources = [source for source in recipe.sources if source.share]
    subject_sets: list[list[Subject]] = []
    for source, examples in pairs:
        if source.share and source.path == SIMULATED:
            subject_sets.append(
                simulated_subjects(rng, CLUSTERS_PER_BLOCK * recipe.simulated_blocks)
            )
        elif source.share:
            subjects = [subject for example in examples for subject in subjects_of(example)]
            if not subjects:
                raise VinescanError(f"{source.path} has no cluster masks and no berry points.")
            subject_sets.append(_with_sam_berries(task, subjects, len(subject_sets)))
    sampler = BerrySampler(scenes, rng)

    def draw(count: int, size_px: tuple[int, int], rng: np.random.Generator) -> list[BerrySample]:
        indices = draw_sources(sources, count, rng)
        return [sampler.draw(subject_sets[index], size_px, rng) for index in indices]

    return draw


def centres_loss(logits: Tensor, truth: Tensor) -> Tensor:
    heat, weights = truth.unbind(1)
    return cross_entropy(logits[:, 0], heat, weights)


def _with_sam_berries(task: Task, subjects: list[Subject], number: int) -> list[Subject]:
    if not (model_name := task.recipe.berry_teacher):
        return subjects
    from vinescan.training.berry_teacher import label_berries

    labels = task.cached(f"berries-{number}", lambda: label_berries(model_name, subjects))
    return [replace(s, berries=labels.get(at, s.berries)) for at, s in enumerate(subjects)]


def _loss(
    outputs: tuple[Tensor, Tensor, Tensor],
    inside: Tensor,
    true_maps: Tensor,
    true_centres: Tensor,
    true_quality: Tensor,
) -> Tensor:
    """Each set labels only some outputs; the rest are NaN and cost nothing."""
    maps, centres, quality = outputs
    weights = (
        torch.stack([torch.ones_like(inside), 2.5 * inside + 0.05], dim=1) * true_maps.isfinite()
    )
    true_maps, is_whole = true_maps.nan_to_num(), true_maps.isfinite().flatten(1).all(dim=1)
    map_loss = cross_entropy(maps, true_maps, weights)
    closure_loss = ((_closure(maps.sigmoid()) - _closure(true_maps)).abs() * is_whole).mean()

    coverage = nn.functional.avg_pool2d(inside, 16)
    weights = coverage[:, None] / coverage.sum() * true_quality.isfinite()[..., None, None]
    truth = true_quality.nan_to_num()[..., None, None].expand_as(quality)
    sharp_loss, view_loss = (
        cross_entropy(quality[:, at], truth[:, at], weights[:, at], reduction="sum")
        for at in (SHARPNESS, SHARE_IN_VIEW)
    )
    diameter_loss = ((quality - truth).abs() * weights)[:, DIAMETER].sum()
    quality_loss = 0.2 * sharp_loss + 0.3 * view_loss + 0.4 * diameter_loss
    return (
        3 * map_loss + 1.5 * closure_loss + 10 * centres_loss(centres, true_centres) + quality_loss
    )


def _closure(maps: Tensor) -> Tensor:
    outline = maps[:, OUTLINE] ** 2  # nearer the hard outline of run time, and still smooth
    return (outline * maps[:, BERRY]).sum((1, 2)) / outline.sum((1, 2)).clamp(min=1)
