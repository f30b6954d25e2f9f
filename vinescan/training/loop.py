"""The seeded, resumable training loop."""

from __future__ import annotations

import math
import sys
import time
from pathlib import Path
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from vinescan.arrays import Floats
from vinescan.errors import VinescanError
from vinescan.training.recipe import Schedule

CHECKPOINT_STEPS = 100
NORMALISATION_BATCHES = 100
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Stage(NamedTuple):
    name: str
    network: nn.Module  # the part that this stage trains
    loss: Callable[[int, np.random.Generator], Tensor]  # of one step's batch, which it draws
    schedule: Schedule


def batch_of(arrays: Sequence[Floats]) -> Tensor:
    return torch.from_numpy(np.stack(arrays)).to(DEVICE)


def train(stage: Stage, seed: int, checkpoint: Path) -> None:
    """Leave the network at the moving average of its weights; no validation set picks a step."""
    network, schedule = stage.network.train(), stage.schedule
    torch.nn.utils.convert_conv2d_weight_memory_format(network, torch.channels_last)
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    groups: list[dict[str, Any]] = [
        {"params": [weight for weight in weights if weight.ndim > 1]},
        {"params": [weight for weight in weights if weight.ndim == 1], "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(groups, weight_decay=schedule.weight_decay, fused=True)
    averaging = get_ema_multi_avg_fn(max(0.0, 1 - 8 / schedule.steps))  # type: ignore[no-untyped-call]
    average = AveragedModel(network, multi_avg_fn=averaging, use_buffers=True)
    parts: dict[str, nn.Module | torch.optim.Optimizer] = {
        "network": network,
        "average": average,
        "optimizer": optimizer,
    }
    first_step = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, DEVICE)
        first_step = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    losses, start_s = [], time.monotonic()
    for step in range(first_step + 1, schedule.steps + 1):
        for group in optimizer.param_groups:
            group["lr"] = schedule.learning_rate * _rate_share(step, schedule.steps)
        rng = np.random.default_rng([seed, step])
        torch.manual_seed(rng.integers(2**62))
        with half_precision():
            loss = stage.loss(step, rng)
        if not loss.isfinite():
            raise VinescanError(f"Training diverged at step {step}. Lower the learning rate.")
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(weights, 10.0)
        optimizer.step()
        average.update_parameters(network)
        losses.append(loss.item())
        if step % CHECKPOINT_STEPS == 0 or step == schedule.steps:
            partial = checkpoint.with_suffix(".partial")
            torch.save({"step": step, **{n: p.state_dict() for n, p in parts.items()}}, partial)
            partial.replace(checkpoint)
            left_s = (time.monotonic() - start_s) / (step - first_step) * (schedule.steps - step)
            progress = f"step {step}/{schedule.steps}, loss {np.mean(losses):.3f}"
            print(f"{stage.name}: {progress}, {left_s / 60:.0f} min left", file=sys.stderr)
            losses.clear()
    network.load_state_dict(average.module.state_dict())
    _refit_normalisation(stage, seed)


@torch.no_grad()
def _refit_normalisation(stage: Stage, seed: int) -> None:
    """Averaged weights, run without dropout, give other statistics than any step had."""
    stage.network.eval()
    layers = [layer for layer in stage.network.modules() if isinstance(layer, nn.BatchNorm2d)]
    for batch in range(1, min(NORMALISATION_BATCHES, stage.schedule.steps) + 1) if layers else ():
        for layer in layers:
            layer.train().momentum = 1 / batch
        with half_precision():
            stage.loss(stage.schedule.steps, np.random.default_rng([seed, 0, batch]))
    stage.network.eval()


def _rate_share(step: int, steps: int) -> float:
    warm_up = min(step / min(100, 0.1 * steps), 1)
    return warm_up * (0.51 + 0.49 * math.cos(math.pi * step / steps))


def half_precision() -> torch.autocast:
    """Without the instructions, half precision is many times slower than full."""
    if DEVICE.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = any(has for name, has in torch.cpu.get_capabilities().items() if "bf16" in name)
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=is_native)
