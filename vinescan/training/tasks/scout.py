"""Training the scout, and the two references for its heads."""

from __future__ import annotations

import functools
from typing import ClassVar, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from vinescan.errors import VinescanError
from vinescan.perception.finder import CLASSIFIER_SIDE_PX
from vinescan.perception.images import resize
from vinescan.perception.observation import VERDICTS
from vinescan.perception.scout import MAP_STRIDE_PX, padded
from vinescan.training.cut_outs import on_foliage
from vinescan.training.eight_bits import fit_to_eight_bits
from vinescan.training.filter_samples import FilterSampler, Judged
from vinescan.training.loop import Stage, batch_of
from vinescan.training.losses import label_loss, map_loss
from vinescan.training.recipe import SHIPPED, Schedule, Source, draw_sources
from vinescan.training.references import CanopyUNet, FrameClassifier
from vinescan.training.scenes import CANOPY, CANOPY_WEIGHT
from vinescan.training.scout_network import ScoutNetwork
from vinescan.training.scout_samples import COARSE, FULL, Sample, Scale, draw_sample
from vinescan.training.slimming import PROBE_CROPS, slimming_stages
from vinescan.training.task import Sets, Task

EXACT_PARTS = ("score", "distance", "maps.2", "filter")  # they cost little, and must be smooth
LEAST_INT8_PIXELS = 200_000  # the views from further off are opened for a photo, never a night
VIEW_TEXT = "`rgb`: uint8, 1 x height x width x 3, long side 853 px, padded to multiples of 32"
VERDICT_TEXT = f"`verdict`: the chances of {', '.join(VERDICTS)}"


class ScoutTask(Task):
    """Finds near-side grape clusters and the canopy, and says whether to keep the frame."""

    archs: ClassVar = {
        "mobilenetv4": "MobileNetV4-Conv-S, cut after its first block at stride 32",
        "mobilenetv2": "MobileNetV2, cut after its first block at stride 32",
        "convnext": "ConvNeXt-Atto, as a teacher or for the office",
    }
    input_text = VIEW_TEXT
    output_text = (
        "`scores` and `distances_px` (to the box's left, top, right and bottom) for each 8 px "
        f"cell; `fruit` and `canopy` for each 4 px cell; {VERDICT_TEXT}; "
        "`features`, pooled over the frame"
    )
    input_shape = (1, 864, 480, 3)
    output_names = ScoutNetwork.output_names
    usual_recipe: ClassVar = {**Task.usual_recipe, "teacher": SHIPPED, "int8_crops": 240}
    network: ScoutNetwork

    def build(self) -> ScoutNetwork:
        if self.recipe.slimming and self.recipe.arch != "mobilenetv4":
            raise VinescanError("Only a mobilenetv4 scout can be slimmed.")
        return ScoutNetwork(self.recipe.arch, self.is_from_imagenet)

    def stages(self, sets: Sets) -> Iterator[Stage]:
        """The filter comes last, on whole frames, and must follow any change of the trunk."""
        recipe, network = self.recipe, self.network
        scenes = [e for each in sets for e in each if e.canopy and e.boxes_px is not None]
        sets = [
            [*each, *on_foliage(each, scenes, self.work_folder / f"foliage-{at}", recipe.seed)]
            for at, each in enumerate(sets)
        ]
        labelled = self.labelled(sets, lambda e: e.boxes_px is not None or e.canopy, "clusters")
        frames = FilterSampler(recipe.sources, sets)
        filter_schedule = recipe.filter_head or Schedule(
            steps=-(-recipe.steps // 4),
            batch_size=recipe.batch_size,
            learning_rate=2 * recipe.learning_rate,
        )

        def loss(step: int, rng: np.random.Generator) -> Tensor:
            scale = COARSE if step <= recipe.coarse_share * recipe.steps else FULL
            return self._loss(_draw_crops(*labelled, recipe.batch_size, scale, rng))

        def filter_loss(_step: int, rng: np.random.Generator) -> Tensor:
            samples = frames.draw(filter_schedule.batch_size, rng)
            with torch.no_grad():
                levels = network.levels(batch_of([padded(sample.rgb) for sample in samples]))
            return _verdict_loss(network.filter(levels), samples)

        def typical_crops(count: int, rng: np.random.Generator) -> Tensor:
            """An eighth are from the filter's frames, many of them ruined."""
            crops = [sample.rgb for sample in _draw_crops(*labelled, count - count // 8, FULL, rng)]
            wholes = (frames.draw(1, rng)[0].rgb for _ in range(count // 8))
            return batch_of(
                crops + [rgb[80:, 80:][: FULL.crop_px, : FULL.crop_px] for rgb in wholes]
            )

        rng = np.random.default_rng(recipe.seed)
        yield Stage("scout", network, loss, recipe)
        if recipe.slimming:
            torch.manual_seed(recipe.seed)
            crops = typical_crops(min(PROBE_CROPS, recipe.slimming.steps * 8), rng)
            draw = functools.partial(_draw_crops, *labelled, recipe.slimming.batch_size, FULL)
            yield from slimming_stages(network, recipe.slimming, crops, draw)
        yield Stage("filter", network.filter, filter_loss, filter_schedule)
        if recipe.int8_crops:
            crops = typical_crops(min(recipe.int8_crops, recipe.steps * recipe.batch_size), rng)
            torch.manual_seed(recipe.seed)
            self.exported, self.metadata = fit_to_eight_bits(
                network, crops.cpu(), EXACT_PARTS, LEAST_INT8_PIXELS
            )

    def _loss(self, samples: list[Sample]) -> Tensor:
        levels = self.network.levels(batch_of([sample.rgb for sample in samples]))
        logits, distances_px, map_logits, _ = self.network.heads(levels)
        return label_loss(logits, distances_px, map_logits, samples)


class FilterTask(Task):
    """Says whether to keep a frame, in place of the scout's head."""

    archs: ClassVar = {"mobilenetv2": "MobileNetV2, as in the yield paper"}
    input_text = "`rgb`: uint8, 1 x 224 x 224 x 3, the whole frame"
    output_text = VERDICT_TEXT
    input_shape = (1, CLASSIFIER_SIDE_PX, CLASSIFIER_SIDE_PX, 3)
    output_names = FrameClassifier.output_names
    network: FrameClassifier

    def build(self) -> FrameClassifier:
        return FrameClassifier(self.is_from_imagenet)

    def stages(self, sets: Sets) -> Iterator[Stage]:
        frames = FilterSampler(self.recipe.sources, sets)

        def loss(_step: int, rng: np.random.Generator) -> Tensor:
            samples = frames.draw(self.recipe.batch_size, rng)
            rgb = batch_of([resize(sample.rgb, *self.input_shape[1:3]) for sample in samples])
            return _verdict_loss(self.network.logits(rgb), samples)

        yield Stage("filter", self.network, loss, self.recipe)


class CanopyTask(Task):
    """Finds the near row's leaves, in place of the scout's head."""

    archs: ClassVar = {"unet": "The canopy paper's U-Net, of 31 million parameters"}
    input_text = VIEW_TEXT
    output_text = "`canopy`, for each pixel"
    input_shape = (1, 128, 96, 3)
    output_names = CanopyUNet.output_names
    has_imagenet_weights = False
    usual_recipe: ClassVar = {"steps": 4400, "batch_size": 4, "learning_rate": 1e-4}
    network: CanopyUNet

    def build(self) -> CanopyUNet:
        return CanopyUNet()

    def stages(self, sets: Sets) -> Iterator[Stage]:
        labelled = self.labelled(sets, lambda example: example.canopy, "canopy masks")

        def loss(_step: int, rng: np.random.Generator) -> Tensor:
            samples = _draw_crops(*labelled, self.recipe.batch_size, COARSE, rng)
            logits = self.network.logits(batch_of([sample.rgb for sample in samples]))
            maps = batch_of([sample.maps for sample in samples]).permute(0, 3, 1, 2) / 255
            maps = nn.functional.interpolate(maps, scale_factor=MAP_STRIDE_PX, mode="bilinear")
            return map_loss(logits[:, 0], maps[:, CANOPY], maps[:, CANOPY_WEIGHT])

        yield Stage("canopy", self.network, loss, self.recipe)


def _draw_crops(
    sources: Sequence[Source], sets: Sets, count: int, scale: Scale, rng: np.random.Generator
) -> list[Sample]:
    return [
        draw_sample(sets[at], sources[at], scale, rng) for at in draw_sources(sources, count, rng)
    ]


def _verdict_loss(logits: Tensor, samples: list[Judged]) -> Tensor:
    """Keep or toss matters most; the reason only has to be one of those that are right."""
    is_right = batch_of([np.isin(VERDICTS, sample.verdicts) for sample in samples])
    reason_loss = -logits.log_softmax(dim=1).masked_fill(~is_right, -1e4).logsumexp(dim=1).mean()
    keep_logits, is_kept = logits[:, 0] - logits[:, 1:].logsumexp(dim=1), is_right[:, 0].float()
    smoothed = 0.01 + 0.98 * is_kept
    return 0.5 * reason_loss + nn.functional.binary_cross_entropy_with_logits(keep_logits, smoothed)
