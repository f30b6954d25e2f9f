"""The seeded, resumable training loop and the checked ONNX export."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any, Dict, Literal, Protocol, Tuple

import numpy as np
import onnxruntime
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from vinescan.errors import VinescanError
from vinescan.settings import Strict

CHECKPOINT_STEPS = 200
ONNX_OPSET = 16  # TensorRT 8.5 reads up to 17


class Recipe(Strict):
    task: Literal["scout", "berry"]
    seed: int
    steps: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    sources: Dict[str, float]  # a path under the data folder, or "simulated": its share of samples
    simulated_blocks: int
    backgrounds: Tuple[str, ...] = ()  # sets whose scenes go behind cut-out clusters
    pretrained: bool = False

    def draw_sources(self, rng: np.random.Generator) -> list[int]:
        shares = np.array(list(self.sources.values()))
        return list(rng.choice(len(shares), self.batch_size, p=shares / shares.sum()))


class Task(Protocol):
    network: nn.Module
    output_names: tuple[str, ...]
    example_shape: tuple[int, ...]

    def loss(self, rng: np.random.Generator) -> Tensor:
        """Draw one batch and return the network's loss on it."""


def train(task: Task, recipe: Recipe, checkpoint: Path) -> nn.Module:
    """Return the moving average of the weights at the last step; no validation set picks one."""
    torch.nn.utils.convert_conv2d_weight_memory_format(task.network, torch.channels_last)
    weights = [weight for weight in task.network.parameters() if weight.requires_grad]
    groups: list[dict[str, Any]] = [
        {"params": [weight for weight in weights if weight.ndim > 1]},
        {"params": [weight for weight in weights if weight.ndim == 1], "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, fused=True)
    averaging = get_ema_multi_avg_fn(max(0.0, 1 - 8 / recipe.steps))  # type: ignore[no-untyped-call]
    average = AveragedModel(task.network, multi_avg_fn=averaging, use_buffers=True)
    parts: dict[str, nn.Module | torch.optim.Optimizer] = {
        "network": task.network,
        "average": average,
        "optimizer": optimizer,
    }
    first_step = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        if saved["recipe"] != recipe.model_dump():
            raise VinescanError(f"{checkpoint} is from another recipe. Choose a new --out folder.")
        first_step = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    losses = []
    for step in range(first_step + 1, recipe.steps + 1):
        schedule = min(step / 100, 1) * (0.51 + 0.49 * math.cos(math.pi * step / recipe.steps))
        for group in optimizer.param_groups:
            group["lr"] = recipe.learning_rate * schedule
        with torch.autocast("cpu", torch.bfloat16):
            loss = task.loss(np.random.default_rng([recipe.seed, step]))
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(weights, 10.0)
        optimizer.step()
        average.update_parameters(task.network)
        losses.append(loss.item())
        if step % CHECKPOINT_STEPS == 0 or step == recipe.steps:
            state = {name: part.state_dict() for name, part in parts.items()}
            partial = checkpoint.with_suffix(".partial")
            torch.save({"recipe": recipe.model_dump(), "step": step, **state}, partial)
            partial.replace(checkpoint)
            print(f"step {step}/{recipe.steps}  loss {np.mean(losses):.3f}", flush=True)
            losses.clear()
    return average.module.eval()


def export(network: nn.Module, task: Task, path: Path) -> None:
    """Write the ONNX file, and beside it half-precision weights for fine-tuning."""
    pixels = np.random.default_rng(0).integers(0, 256, task.example_shape, dtype=np.uint8)
    example = torch.from_numpy(pixels)
    torch.onnx.export(
        network,
        (example,),
        path,
        input_names=["rgb"],
        output_names=list(task.output_names),
        dynamic_axes={"rgb": {1: "height", 2: "width"}},
        opset_version=ONNX_OPSET,
        dynamo=False,  # the newer exporter starts at opset 18
    )
    exported = onnxruntime.InferenceSession(path).run(None, {"rgb": pixels})
    with torch.no_grad():
        for actual, expected in zip(exported, network(example)):
            np.testing.assert_allclose(actual, expected.numpy(), rtol=1e-2, atol=1e-3)
    halved = {
        name: value.half() if value.is_floating_point() else value
        for name, value in network.state_dict().items()
    }
    torch.save(halved, path.with_suffix(".pt"))
