"""Training an estimator of yield from the frames around each measured point."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import ClassVar, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from vinescan.arrays import Floats
from vinescan.calibration.stretches import means
from vinescan.engines import Backend
from vinescan.evaluation.splits import GAP_M
from vinescan.mapping.weight import tokens as columns
from vinescan.mapping.weight.networks import (
    ENCODER_SUFFIX,
    METADATA_KEY,
    PAIR,
    Design,
    NetworkEstimator,
)
from vinescan.perception.observation import FEATURES
from vinescan.training import yield_networks as networks
from vinescan.training.card import card_of
from vinescan.training.export import save_weights, write_onnx
from vinescan.training.loop import DEVICE, Stage, batch_of
from vinescan.training.recipe import draw_sources, pick
from vinescan.training.task import Trainable
from vinescan.training.yield_samples import WeighedSurveys, YieldPoint

LIGHT, PLAIN = "light", "transformer_plain"
MEASURED_COLUMNS = {"box_area": columns.BOX_SHARE, "bunch_count": columns.BUNCHES}
LIGHT_WIDTH = 32
NEAREST_FRAMES = 3  # of each face, for the estimators that read only a point's own frames
SCALING_POINTS = 1000


class YieldTask(Trainable):
    """Estimates the weight of fruit at a point on a row, from the frames around it."""

    archs: ClassVar = {
        LIGHT: "A small transformer on the scout's pooled features and boxes, quick enough live",
        PAIR: "The yield paper's ResNet18 on a frame of each face, with the adaptive robust loss",
        "transformer": "The yield paper's ResNet34 and transformer, told each frame's place",
        PLAIN: "The yield paper's ResNet34 and transformer, without position and side",
        "box_area": "Box area, summed over both faces and fitted through the origin",
        "bunch_count": "Bunch count, summed over both faces and fitted through the origin",
    }
    input_text = "As its metadata's `vinescan_yield` and Vinescan's `mapping/weight` set out"
    output_text = "`kg_per_m`; from the pair network, its Grad-CAM too, as `saliency`"
    usual_recipe: ClassVar = {"steps": 1500, "batch_size": 12, "learning_rate": 0.0005}
    network: nn.ModuleDict

    def build(self) -> nn.ModuleDict:
        arch, self.encoder = self.recipe.arch, None
        self.has_imagenet_weights = arch not in (LIGHT, *MEASURED_COLUMNS)
        self.regressor: networks.Regressor
        if arch in MEASURED_COLUMNS:
            self.regressor = networks.Proportional(MEASURED_COLUMNS[arch])
        elif arch == PAIR:
            self.regressor = networks.PairRegressor(self.is_from_imagenet)
        elif arch == LIGHT:
            count = columns.FIRST_FEATURE + FEATURES - columns.POSITION
            embed = networks.LightEmbedding(count, LIGHT_WIDTH)
            self.regressor = networks.RowTransformer(columns.POSITION, embed, LIGHT_WIDTH, False)
        else:
            self.encoder = networks.FrameEncoder(self.is_from_imagenet)
            shape = nn.Identity(), networks.MAP_CELLS**2, arch != PLAIN
            self.regressor = networks.RowTransformer(columns.FIRST_FEATURE, *shape)
        return nn.ModuleDict({"regressor": self.regressor, "frames": self.encoder or nn.Identity()})

    def stages(self, surveys: WeighedSurveys) -> Iterator[Stage]:
        self.design = self._design(surveys)
        for each in surveys.each:
            each.survey.load_frames(self.design, each.bag)
        if self.recipe.start in ("imagenet", "random"):
            self._fit_scales(self._draw(surveys, SCALING_POINTS, np.random.default_rng(0)))

        def loss(_step: int, rng: np.random.Generator) -> Tensor:
            points = self._draw(surveys, self.recipe.batch_size, rng)
            errors = self.regressor(self._inputs(points, rng))[0] - _weights(points)
            return self.regressor.loss(errors / self.regressor.weight_scale.spread)

        yield Stage("yield", self.network, loss, self.recipe)

    def finish(self, surveys: WeighedSurveys, model: Path) -> str:
        """Export, and score the export on the validation ground. Returns the model card."""
        point, rng = surveys.each[0].points[0], np.random.default_rng(0)
        with torch.no_grad():
            example = self._inputs([point], rng).cpu().numpy()
        partial = self.work_folder / model.name
        metadata = {METADATA_KEY: json.dumps(self.design._asdict())}
        write_onnx(self.regressor, self.regressor.output_names, example, partial, None, metadata)
        if self.encoder:
            rgb = point.thumbnails(point.slots(self.design, rng), self.design.image_px, rng)[:1]
            encoder = partial.with_suffix(ENCODER_SUFFIX)
            write_onnx(self.encoder, self.encoder.output_names, rgb, encoder)
            encoder.replace(model.with_suffix(ENCODER_SUFFIX))
        save_weights(self.network, model)
        partial.replace(model)
        accuracy = self._validate(surveys, model)
        print(accuracy, file=sys.stderr)
        sources = [
            (
                f"`{each.source.path}`{', simulated' * each.survey.settings.simulated}",
                f"{len(each.points)} yield points",
                each.source.credit,
                each.source.licence,
            )
            for each in surveys.each
        ]
        return card_of(self, f"{accuracy} `vinescan evaluate` scores it on test ground.", sources)

    def _design(self, surveys: WeighedSurveys) -> Design:
        arch = self.recipe.arch
        is_near_only = isinstance(self.regressor, (networks.PairRegressor, networks.Proportional))
        return Design(
            arch,
            reach_m=surveys.point_length_m / 2 if is_near_only else GAP_M,
            frames_per_face=NEAREST_FRAMES if is_near_only else self.recipe.frames_per_face,
            image_px=self.recipe.image_px * self.has_imagenet_weights,
            reads_features=arch == LIGHT,
            scout=surveys.scout,
            trained_on=surveys.ground_wkt,
        )

    def _draw(
        self, surveys: WeighedSurveys, count: int, rng: np.random.Generator
    ) -> list[YieldPoint]:
        sources = draw_sources(self.recipe.sources, count, rng)
        return [pick(surveys.each[at].points, rng) for at in sources]

    def _inputs(self, points: Sequence[YieldPoint], rng: np.random.Generator) -> Tensor:
        design, arrays, frames = self.design, [], []
        for point in points:
            slots = point.slots(design, rng)
            if design.arch == PAIR:
                pair = np.array([pick(face[face >= 0].tolist(), rng) for face in slots])
                arrays.append(np.hstack(list(point.thumbnails(pair, design.image_px, rng))))
                continue
            tokens = point.row.tokens(point.station_m, design.reach_m, slots)
            if design.reads_features:
                tokens = np.hstack([tokens, point.row.gather(slots, point.survey.store.features)])
            elif self.encoder:
                frames.append(point.thumbnails(slots, design.image_px, rng))
            arrays.append(tokens)
        inputs = batch_of(arrays)
        if self.encoder:
            (features,) = self.encoder(batch_of(frames).flatten(0, 1))
            inputs = torch.cat([inputs, features.unflatten(0, inputs.shape[:2])], dim=2)
        return inputs

    def _fit_scales(self, points: Sequence[YieldPoint]) -> None:
        regressor = self.regressor
        regressor.weight_scale.fit(_weights(points))
        if self.design.image_px:
            return
        tokens = self._inputs(points, np.random.default_rng(0))
        if isinstance(regressor, networks.Proportional):
            regressor.measure_scale.fit(regressor.summed(tokens).clamp(min=1e-9))
        for layer in regressor.modules():
            if isinstance(layer, networks.LightEmbedding):
                layer.scale.fit(tokens[tokens[..., columns.PRESENT] > 0][:, columns.POSITION :])

    def _validate(self, surveys: WeighedSurveys, model: Path) -> str:
        errors: list[Floats] = []
        for each in surveys.each:
            survey, weighed = each.survey, each.validation._replace(blur_m=0)
            estimator = NetworkEstimator(model, survey.store, Backend.ONNXRUNTIME)
            rows = set(weighed.stretches["row"].tolist())
            cells = {at: estimator.index(survey.profiles[at]) for at in rows}
            mean = np.full(len(weighed.stretches), each.training.stretches["kg_per_m"].mean())
            errors.append([means(survey, cells, weighed), mean] - weighed.stretches["kg_per_m"])
        own, of_mean = np.hstack(errors)
        if not len(own):
            return "No point lay on validation ground."
        return (
            f"RMSE at {len(own)} validation points: {np.sqrt(np.mean(own**2)):.2f} kg/m, against "
            f"{np.sqrt(np.mean(of_mean**2)):.2f} for each survey's mean."
        )


def _weights(points: Sequence[YieldPoint]) -> Tensor:
    return torch.tensor([point.kg_per_m for point in points], device=DEVICE)
