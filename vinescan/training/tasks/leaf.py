"""Training the leaf network, or the paper's classifier."""

from __future__ import annotations

from typing import ClassVar, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from vinescan.arrays import Pixels
from vinescan.labels.example import Example
from vinescan.leaf import CLASSES, DISEASES, HEALTHY, REFERENCE_SIDE_PX, SIDE_PX
from vinescan.leaf.views import close_view
from vinescan.perception.images import resize
from vinescan.training.leaf_labels import Leaf, leaf_of
from vinescan.training.leaf_networks import LeafClassifier, LeafNetwork
from vinescan.training.leaf_samples import LeafSampler, as_in_the_paper
from vinescan.training.loop import Stage, batch_of
from vinescan.training.losses import map_loss
from vinescan.training.recipe import pick
from vinescan.training.task import Sets, Task

REFERENCE = "efficientnet_b4"
SCENE_SIDE_PX = 720
MAX_FAMILIAR_BATCHES = 30


class LeafTask(Task):
    """Diagnoses a close-up of one grape leaf."""

    archs: ClassVar = {
        "mobilenetv4": "MobileNetV4-Conv-S, with a head for the leaf's outline and its symptoms",
        REFERENCE: "EfficientNet-B4 with the paper's head, and its first five stages frozen",
    }
    usual_recipe: ClassVar = {"steps": 2000, "batch_size": 32, "learning_rate": 0.001}
    takes_any_size = False
    network: LeafNetwork | LeafClassifier

    def build(self) -> LeafNetwork | LeafClassifier:
        is_reference = self.recipe.arch == REFERENCE
        network = (LeafClassifier if is_reference else LeafNetwork)(self.is_from_imagenet)
        side_px = REFERENCE_SIDE_PX if is_reference else SIDE_PX
        self.input_shape, self.output_names = (1, side_px, side_px, 3), network.output_names
        self.input_text = f"`rgb`: uint8, 1 x {side_px} x {side_px} x 3"
        self.output_text = (
            f"`diseases`: the chances of {', '.join(DISEASES)}"
            if is_reference
            else f"`classes`: the chances of {', '.join(CLASSES)}; `strangeness`: the distance "
            "from each disease's leaves, 1 taking in most; `leaf` and `symptoms` for each "
            "2 px cell"
        )
        return network

    def stages(self, sets: Sets) -> Iterator[Stage]:
        """Images in class folders are the leaves. All others are scenes."""
        network, batch_size = self.network, self.recipe.batch_size
        labelled = self.labelled(sets, lambda example: example.class_name, "leaves in folders")[1]
        leaves = [leaf_of(example) for examples in labelled for example in examples]
        if isinstance(network, LeafClassifier):

            def reference_loss(_step: int, rng: np.random.Generator) -> Tensor:
                drawn = [pick(leaves, rng) for _ in range(batch_size)]
                logits = network.logits(batch_of([as_in_the_paper(leaf, rng) for leaf in drawn]))
                return _class_loss(logits, [leaf.disease for leaf in drawn])

            yield Stage("leaf", network, reference_loss, self.recipe)
            return
        scenes = [scene_pixels(e) for examples in sets for e in examples if not e.class_name]
        sampler = LeafSampler(leaves, scenes)

        def loss(_step: int, rng: np.random.Generator) -> Tensor:
            rgb, maps, class_names = zip(*(sampler.draw(rng) for _ in range(batch_size)))
            logits, map_logits, *_ = network.raw(batch_of(rgb))
            truth = nn.functional.avg_pool2d(batch_of(maps).permute(0, 3, 1, 2), 2)
            known, truth = truth.isfinite().float(), truth.nan_to_num()
            map_losses = (map_loss(map_logits[:, at], truth[:, at], known[:, at]) for at in (0, 1))
            return _class_loss(logits, class_names) + 0.7 * sum(map_losses)

        yield Stage("leaf", network, loss, self.recipe)
        self._learn_what_is_familiar(network, sampler, leaves)

    @torch.no_grad()
    def _learn_what_is_familiar(
        self, network: LeafNetwork, sampler: LeafSampler, leaves: Sequence[Leaf]
    ) -> None:
        rng, batch_size = np.random.default_rng(self.recipe.seed), self.recipe.batch_size
        count = batch_size * min(self.recipe.steps, MAX_FAMILIAR_BATCHES)
        # Sound leaves differ by variety more than by anything else, so only symptoms doubt them.
        for disease in (name for name in DISEASES if name != HEALTHY):
            if own := [leaf for leaf in leaves if leaf.disease == disease]:
                order = np.arange(count) * len(own) // count  # photos of one leaf are neighbours
                photos = (sampler.known_photo(own[at], rng) for at in order)
                views = [close_view(rgb, maps[..., 0] > 0.5, SIDE_PX) for rgb, maps, _ in photos]
                batches = np.split(np.stack(views), count // batch_size)
                of_leaf, of_symptoms = zip(*(network.raw(batch_of(list(b)))[2:] for b in batches))
                network.known_leaves.learn(disease, torch.cat(of_leaf))
                network.known_symptoms.learn(disease, torch.cat(of_symptoms))


def scene_pixels(example: Example) -> Pixels:
    picture = example.picture()
    scale = min(1, SCENE_SIDE_PX / min(picture.width_px, picture.height_px))
    width_px = round(picture.width_px * scale)
    return resize(picture.rgb(width_px), width_px, round(picture.height_px * scale))


def _class_loss(logits: Tensor, class_names: Sequence[str]) -> Tensor:
    truth = torch.tensor([CLASSES.index(name) for name in class_names], device=logits.device)
    return nn.functional.cross_entropy(logits, truth, label_smoothing=0.02)
