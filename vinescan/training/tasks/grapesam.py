"""Training GrapeSAM's two networks: VGG19 for berry points and Mask2Former for clusters."""

from __future__ import annotations

from typing import ClassVar, Iterator

import numpy as np
import timm
import torch
from torch import Tensor, nn

from vinescan.labels.example import Example
from vinescan.perception.crops import LARGE_PX
from vinescan.perception.images import resize
from vinescan.perception.models import CLUSTERS_SIDE_PX
from vinescan.training.augment import relight
from vinescan.training.layers import convolution, normalised
from vinescan.training.loop import DEVICE, Stage, batch_of
from vinescan.training.recipe import draw_sources, pick
from vinescan.training.scenes import scene_of
from vinescan.training.task import Sets, Task
from vinescan.training.tasks.berry import centres_loss, cluster_sampler


class PointNetwork(nn.Module):
    """With batch normalisation, without which VGG19 hardly learns from random weights."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.trunk = timm.create_model("vgg19_bn.tv_in1k", pretrained).get_submodule("features")
        self.trunk.add_module(str(len(list(self.trunk.children())) - 1), nn.Identity())  # last pool
        self.head = nn.Sequential(
            nn.Upsample(scale_factor=2, mode="bilinear"),
            convolution(512, 256),
            convolution(256, 128),
            nn.Conv2d(128, 1, 1),
        )

    def logits(self, rgb: Tensor) -> Tensor:
        logits: Tensor = self.head(self.trunk(normalised(rgb)))
        return logits.float()

    def forward(self, rgb: Tensor) -> tuple[Tensor]:
        return (self.logits(rgb).sigmoid() ** 2,)  # squared to suit the threshold on peaks


class PointsTask(Task):
    """Finds berry centres, for `analyze --method grapesam`."""

    archs: ClassVar = {"vgg19": "VGG19 with a heat-map head at stride 8, as in the closure paper"}
    input_text = "`rgb`: uint8, 1 x 288 x 192 x 3, around a cluster's box"
    output_text = "`centres`, for each 8 px cell"
    input_shape = (1, *LARGE_PX[::-1], 3)
    output_names = ("centres",)
    usual_recipe: ClassVar = {"steps": 3000, "batch_size": 8, "learning_rate": 3e-4}
    network: PointNetwork

    def build(self) -> PointNetwork:
        return PointNetwork(self.is_from_imagenet)

    def stages(self, sets: Sets) -> Iterator[Stage]:
        self.labelled(sets, lambda example: example.berries_px is not None, "berry points")
        draw = cluster_sampler(self, sets)

        def loss(_step: int, rng: np.random.Generator) -> Tensor:
            samples = draw(self.recipe.batch_size, LARGE_PX, rng)
            logits = self.network.logits(batch_of([sample.rgb for sample in samples]))
            truth = batch_of([sample.centres for sample in samples])
            enlarged = nn.functional.interpolate(logits, truth.shape[2:], mode="bilinear")
            return 10 * centres_loss(enlarged, truth)

        yield Stage("points", self.network, loss, self.recipe)


class ClusterNetwork(nn.Module):
    def __init__(self, pretrained: bool) -> None:
        from transformers import Mask2FormerConfig, ResNetBackbone, ResNetConfig
        from transformers import Mask2FormerForUniversalSegmentation as Mask2Former

        super().__init__()
        stages = [f"stage{number}" for number in range(1, 5)]
        backbone = ResNetConfig.from_dict({"out_features": stages})
        # The default of 12,544 points is more than a mask of this size has pixels.
        config = Mask2FormerConfig(
            backbone_config=backbone, id2label={0: "cluster"}, train_num_points=2304
        )
        self.model = Mask2Former(config)
        if pretrained:
            trunk = ResNetBackbone.from_pretrained("microsoft/resnet-50")
            self.model.model.pixel_level_module.encoder.load_state_dict(trunk.state_dict())

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.model(normalised(rgb))
        return outputs.class_queries_logits.softmax(dim=-1)[..., 0], outputs.masks_queries_logits


class ClustersTask(Task):
    """Outlines clusters, for `analyze --method grapesam`."""

    archs: ClassVar = {"mask2former": "Mask2Former on ResNet-50, as in the closure paper"}
    input_text = f"`rgb`: uint8, 1 x {CLUSTERS_SIDE_PX} x {CLUSTERS_SIDE_PX} x 3, padded square"
    output_text = "`cluster_scores` and `cluster_masks` (logits), for each of 100 queries"
    input_shape = (1, CLUSTERS_SIDE_PX, CLUSTERS_SIDE_PX, 3)
    output_names = ("cluster_scores", "cluster_masks")
    takes_any_size = False
    usual_recipe: ClassVar = {"steps": 10000, "batch_size": 6, "learning_rate": 1e-4}
    network: ClusterNetwork

    def build(self) -> ClusterNetwork:
        return ClusterNetwork(self.is_from_imagenet)

    def stages(self, sets: Sets) -> Iterator[Stage]:
        sources, masked = self.labelled(
            sets, lambda e: e.has_every_mask and e.masks, "cluster masks"
        )

        def loss(_step: int, rng: np.random.Generator) -> Tensor:
            drawn = (masked[at] for at in draw_sources(sources, self.recipe.batch_size, rng))
            rgb, masks = zip(*(_square(pick(each, rng), rng) for each in drawn))
            classes = [torch.zeros(len(each), dtype=torch.long, device=DEVICE) for each in masks]
            outputs = self.network.model(normalised(torch.cat(rgb)), list(masks), classes)
            total: Tensor = outputs.loss.sum()
            return total

        yield Stage("clusters", self.network, loss, self.recipe)


def _square(example: Example, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """The whole image, shrunk a little and shifted on a square, and a mask for each cluster."""
    scene, flip = scene_of(example), rng.choice([-1, 1])
    scale = CLUSTERS_SIDE_PX / max(scene.rgb.shape[:2]) * rng.uniform(0.8, 1)
    size_px = np.maximum(scale * np.array(scene.owners.shape), 1).astype(int)
    before_px = rng.integers(CLUSTERS_SIDE_PX - size_px + 1)
    padding = [(first, CLUSTERS_SIDE_PX - first - size) for first, size in zip(before_px, size_px)]
    rgb = np.pad(relight(resize(scene.rgb, *size_px[::-1]), rng), [*padding, (0, 0)])[:, ::flip]
    rows, columns = ((np.arange(size) + 0.5) / scale for size in size_px)
    owners = np.pad(scene.owners[rows.astype(int)][:, columns.astype(int)], padding)[:, ::flip]
    masks = owners == np.unique(owners[owners > 0])[:, None, None]
    return batch_of([rgb]), batch_of([masks])[0].float()
