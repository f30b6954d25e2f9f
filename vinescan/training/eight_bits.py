"""A copy of a network, fitted layer by layer to give the same answers in 8 bits."""

from __future__ import annotations

import copy
import json
from typing import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from vinescan.engines.int8 import LEAST_PIXELS_KEY, RANGES_KEY, WEIGHT_STEPS, Ranges
from vinescan.training.probing import cells_at, draw_places, patches_at, run_with

DAMPING = 0.002
CLIP_SHARES = tuple(0.9**power for power in range(12))


@torch.no_grad()
def fit_to_eight_bits(
    original: nn.Module, rgb: Tensor, exact_parts: Sequence[str], least_pixels: int = 0
) -> tuple[nn.Module, dict[str, str]]:
    """From a batch of typical crops. Also gives the metadata that lets a runtime round it.

    Each layer is fitted to the original's outputs from the inputs that it will really get, so it
    makes up for some of what the layers before it lost. The first output must show where fruit is.
    """
    network = copy.deepcopy(original).cpu().eval()
    _fold_normalisation(network)
    places, layers = draw_places(network(rgb)[0]), _convolutions(network)
    truths = {}

    def note(layer: nn.Module, _given: object, output: Tensor) -> None:
        truths[layer] = output[cells_at(places, output)]

    run_with(network, rgb, [layer.register_forward_hook(note) for layer in layers])
    exact = {layer for name in exact_parts for layer in _convolutions(network.get_submodule(name))}
    names, ranges = {layer: name for name, layer in network.named_modules()}, {}

    def refit(layer: nn.Conv2d, given: tuple[Tensor]) -> Tensor:
        values = given[0]
        if layer in exact:
            _refit(layer, patches_at(places, layer, values), truths[layer], is_rounded=False)
            return values
        step, zero = _best_span(values[cells_at(places, values)])
        values = torch.fake_quantize_per_tensor_affine(values, step, zero, 0, 255)
        weight_steps = _refit(layer, patches_at(places, layer, values), truths[layer], True)
        ranges[f"{names[layer]}.weight"] = Ranges(-zero * step, (255 - zero) * step, weight_steps)
        return values

    run_with(network, rgb, [layer.register_forward_pre_hook(refit) for layer in layers])
    return network, {RANGES_KEY: json.dumps(ranges), LEAST_PIXELS_KEY: str(least_pixels)}


def _fold_normalisation(module: nn.Module) -> None:
    children = list(module.named_children())
    for (name, child), (next_name, following) in zip(children, children[1:]):
        if isinstance(child, nn.Conv2d) and isinstance(following, nn.BatchNorm2d):
            setattr(module, name, fuse_conv_bn_eval(child.eval(), following.eval()))
            setattr(module, next_name, getattr(following, "act", nn.Identity()))
    for child in module.children():
        _fold_normalisation(child)


def _convolutions(module: nn.Module) -> list[nn.Conv2d]:
    return [layer for layer in module.modules() if isinstance(layer, nn.Conv2d)]


def _refit(layer: nn.Conv2d, patches: Tensor, truth: Tensor, is_rounded: bool) -> list[float]:
    """By least squares, held near the weights as they were. Returns each channel's step."""
    groups, count, width = patches.shape
    truth = truth.reshape(count, groups, -1).transpose(0, 1)
    means, true_means = patches.mean(dim=1, keepdim=True), truth.mean(dim=1, keepdim=True)
    patches = patches - means
    moments, shared = ((patches.mT @ at / count).double() for at in (patches, truth - true_means))
    variances = moments.diagonal(dim1=1, dim2=2)
    damping = torch.diag_embed(DAMPING * (variances + 0.05 * variances.mean(1, True)) + 1e-9)
    before = layer.weight.reshape(groups, -1, width).mT.double()
    weights = torch.linalg.solve(moments + damping, shared + damping @ before)
    steps = weights.abs().amax(dim=1).clamp(min=1e-8) / WEIGHT_STEPS
    if is_rounded:
        weights = _rounded(weights, steps, moments + damping)
    layer.weight = nn.Parameter(weights.mT.reshape(layer.weight.shape).float().contiguous())
    layer.bias = nn.Parameter((true_means - means @ weights.float()).flatten())
    return list(steps.flatten().float().tolist())


def _rounded(weights: Tensor, steps: Tensor, moments: Tensor) -> Tensor:
    """Those not yet rounded make up for each one's error, as in GPTQ (Frantar et al. 2023)."""
    order = moments.diagonal(dim1=1, dim2=2).mean(dim=0).argsort(descending=True)
    weights = weights[:, order]
    factor = torch.linalg.cholesky(moments[:, order][:, :, order].inverse())
    for at in range(len(order)):
        rounded = (weights[:, at] / steps).round().clamp(-WEIGHT_STEPS, WEIGHT_STEPS) * steps
        error = (weights[:, at] - rounded) / factor[:, at, at, None]
        weights[:, at:] -= factor[:, at:, at, None] * error[:, None]
    return weights[:, order.argsort()]


def _best_span(rows: Tensor) -> tuple[float, int]:
    """The step and the zero of 256 levels that lose least, between rounding and clipping."""
    values = rows.flatten()[:: rows.numel() // 1_000_000 | 1]
    low, high = min(float(rows.min()), 0), max(float(rows.max()), 1e-6)
    zero = round(-255 * low / (high - low))

    def error(step: float) -> float:
        rounded = torch.fake_quantize_per_tensor_affine(values, step, zero, 0, 255)
        return float((rounded - values).abs().pow(2.4).mean())

    return min((share * (high - low) / 255 for share in CLIP_SHARES), key=error), zero
