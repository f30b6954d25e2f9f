"""Cuts the least useful channels out of a trained scout, which then imitates its former self."""

from __future__ import annotations

import copy
from typing import Callable, Iterator, NamedTuple, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from vinescan.perception.scout import MIN_SCORE
from vinescan.training.layers import normalised
from vinescan.training.loop import Stage, batch_of
from vinescan.training.losses import label_loss
from vinescan.training.probing import draw_places, importance, patches_at, run_with
from vinescan.training.recipe import Schedule
from vinescan.training.scout_network import ScoutNetwork
from vinescan.training.scout_samples import Sample

DAMPING = 0.001
PROBE_CROPS = 240
STEM_PATCHES, STEM_PATCH_PX, STEM_LEARNING_RATE = 32, 56, 0.001
LEVEL_WEIGHTS = (0.05, 0.15, 0.25, 0.15, 0.5)  # at strides 4 to 32, and of the neck


class Passage(NamedTuple):
    """Channels that only these layers see, by the layers' names, and how many are to stay."""

    width: int
    makers: Sequence[str]
    readers: Sequence[str]
    reader_norm: str | None = None


def _bottleneck(width: int, block: str, parts: Sequence[str] = ("pw_exp", "dw_mid")) -> Passage:
    makers = [f"{block}.{part}.{layer}" for part in parts for layer in ("conv", "bn")]
    return Passage(width, makers, [f"{block}.pw_proj.conv"], f"{block}.pw_proj.bn")


# Those that save the most time for the least change in the outputs, on training crops.
PASSAGES = (
    Passage(16, ["stages.0.0", "stages.0.1"], ["stages.0.2.0.conv"], "stages.0.2.0.bn1"),
    _bottleneck(256, "stages.2.0.5", ["pw_exp"]),
    _bottleneck(320, "stages.3.0"),
    Passage(32, ["box_head.0", "box_head.1"], ["score", "distance"]),
)


def slimming_stages(
    scout: ScoutNetwork,
    schedule: Schedule,
    crops: Tensor,
    draw_batch: Callable[[np.random.Generator], list[Sample]],
) -> Iterator[Stage]:
    """It is pruned on the typical crops. The stem then learns from those, in quick steps."""
    teacher = copy.deepcopy(scout).eval()
    clusters = int((_peak_logits(teacher, crops).sigmoid() >= MIN_SCORE).sum())
    prune(scout, crops[::4])
    for weight in scout.parameters():  # depthwise kernels' gradients would be a quarter of a step
        weight.requires_grad_(weight.shape[1:2] != (1,))

    def stem_loss(_step: int, rng: np.random.Generator) -> Tensor:
        images = rng.integers(len(crops), size=STEM_PATCHES)
        corners = rng.integers(crops.shape[1] - STEM_PATCH_PX, size=(STEM_PATCHES, 2))
        patches = [
            crops[at, y:, x:][:STEM_PATCH_PX, :STEM_PATCH_PX] for at, (y, x) in zip(images, corners)
        ]
        pixels = normalised(torch.stack(patches))
        truth: Tensor = teacher.stages[0](pixels).detach()
        error: Tensor = scout.stages[0].eval()(pixels) - truth
        return error.float().square().mean() / truth.var()

    def loss(_step: int, rng: np.random.Generator) -> Tensor:
        return _imitation_loss(scout, teacher, draw_batch(rng))

    stem_schedule = {"steps": -(-schedule.steps // 2), "learning_rate": STEM_LEARNING_RATE}
    yield Stage("stem", scout.stages[0], stem_loss, schedule.model_copy(update=stem_schedule))
    yield Stage("slim", scout, loss, schedule)
    _find_as_many(scout, crops, clusters)


@torch.no_grad()
def _peak_logits(scout: ScoutNetwork, crops: Tensor) -> Tensor:
    logits = torch.cat([scout.heads(scout.levels(batch))[0] for batch in torch.split(crops, 8)])
    return logits[logits == nn.functional.max_pool2d(logits, 5, 1, 2)]


def _find_as_many(scout: ScoutNetwork, crops: Tensor, clusters: int) -> None:
    """Imitating a mean makes it less sure, and visible fruit is what passes a fixed score."""
    assert scout.score.bias is not None
    if clusters:
        least = _peak_logits(scout, crops).sort(descending=True).values[:clusters][-1]
        scout.score.bias.data += torch.tensor(MIN_SCORE).logit() - least


@torch.no_grad()
def prune(scout: ScoutNetwork, rgb: Tensor) -> None:
    """The channels that stay stand in for those that go."""
    places, patches = draw_places(scout.eval()(rgb)[0].cpu()), []

    def note(layer: nn.Conv2d, given: tuple[Tensor]) -> None:
        patches.append(patches_at(places, layer, given[0].cpu())[0].double())

    firsts = [scout.get_submodule(passage.readers[0]) for passage in PASSAGES]
    run_with(scout, rgb, [layer.register_forward_pre_hook(note) for layer in firsts])
    state = {name: tensor.cpu() for name, tensor in scout.state_dict().items()}
    for passage, given in zip(PASSAGES, patches):
        _narrow(state, passage, given)
    scout.load_state_dict(state)


def _narrow(state: dict[str, Tensor], passage: Passage, patches: Tensor) -> None:
    before = torch.cat([state[f"{reader}.weight"] for reader in passage.readers]).double()
    gains, norm = torch.ones(1), passage.reader_norm
    if norm:
        gains = state[f"{norm}.weight"] / (state[f"{norm}.running_var"] + 1e-5).sqrt()
    kept, after = _eliminate(before, gains, patches, passage.width)
    shifts = (before - after).flatten(1) @ patches.mean(dim=0)
    sizes = [len(state[f"{reader}.weight"]) for reader in passage.readers]
    for reader, weights, shift in zip(
        passage.readers, torch.split(after, sizes), torch.split(shifts, sizes)
    ):
        state[f"{reader}.weight"] = weights[:, kept]
        offset, sign = (f"{norm}.running_mean", -1) if norm else (f"{reader}.bias", 1)
        state[offset] = state[offset] + sign * shift
    for name, tensor in state.items():
        if name.rpartition(".")[0] in passage.makers and tensor.ndim:
            state[name] = tensor[kept]


def _eliminate(
    kernels: Tensor, gains: Tensor, patches: Tensor, width: int
) -> tuple[list[int], Tensor]:
    """One input channel at a time, by Optimal Brain Surgeon (Hassibi and Stork 1993)."""
    weights, channels, moments = kernels.flatten(1), kernels.shape[1], patches.T.cov()
    inverse = (moments + DAMPING * moments.diag().mean() * torch.eye(len(moments))).inverse()
    taps, kept = torch.arange(len(moments)).reshape(channels, -1), list(range(channels))
    while len(kept) > width:
        blocks = inverse[taps[kept, :, None], taps[kept, None]].inverse()
        felt = (weights * gains[:, None])[:, taps[kept]]
        cheapest = int(torch.einsum("oci,cij,ocj->c", felt, blocks, felt).argmin())
        gone = taps[kept.pop(cheapest)]
        update = blocks[cheapest] @ inverse[gone]  # which leaves that channel's weights at zero
        weights, inverse = weights - weights[:, gone] @ update, inverse - inverse[:, gone] @ update
    return kept, weights.reshape(kernels.shape)


def _imitation_loss(scout: ScoutNetwork, teacher: ScoutNetwork, samples: list[Sample]) -> Tensor:
    """Matching every level teaches most in a step. Without the labels, scores would fade."""
    rgb = batch_of([sample.rgb for sample in samples])
    for network in (scout, teacher):  # no dropout; but fixed statistics would need tiny steps
        for layer in network.modules():
            layer.train(isinstance(layer, nn.BatchNorm2d))
    with torch.no_grad():
        true_levels = teacher.levels(rgb)
        *outputs, true_features = teacher.heads(true_levels)
        true_logits, true_distances_px, true_maps = (
            (plain + mirrored) / 2 for plain, mirrored in zip(outputs, _in_a_mirror(teacher, rgb))
        )
    levels = scout.levels(rgb)
    logits, distances_px, maps, features = scout.heads(levels)
    scores = true_logits.sigmoid()
    weights = importance(scores)
    loss = 2 * _divergence(logits, true_logits).sum() / scores.sum().clamp(min=1)
    loss += 3 * _divergence(maps, true_maps).mean()
    loss += 2 * _weighted_mean((distances_px / true_distances_px).log().abs(), weights)
    for share, at, truth in zip(LEVEL_WEIGHTS, [*levels, features], [*true_levels, true_features]):
        near = nn.functional.interpolate(weights, at.shape[2:]) + weights.mean()
        loss += share * _weighted_mean((at - truth).float().square(), near) / truth.var()
    return loss + label_loss(logits, distances_px, maps, samples)


def _in_a_mirror(teacher: ScoutNetwork, rgb: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The mean of two looks is more often right than either."""
    logits, distances_px, maps, _ = teacher.heads(teacher.levels(rgb.flip(2)))
    return logits.flip(3), distances_px[:, [2, 1, 0, 3]].flip(3), maps.flip(3)


def _weighted_mean(errors: Tensor, weights: Tensor) -> Tensor:
    return (errors.mean(dim=1, keepdim=True) * weights).sum() / weights.sum()


def _divergence(logits: Tensor, true_logits: Tensor) -> Tensor:
    cross_entropy, truth = nn.functional.binary_cross_entropy_with_logits, true_logits.sigmoid()
    least = cross_entropy(true_logits, truth, reduction="none")
    return cross_entropy(logits, truth, reduction="none") - least
