import math
import re

import numpy as np
import pytest
import torch
from scipy import integrate

from tests.support.results import read_csv
from vinescan.calibration import Weights, calibrate
from vinescan.errors import VinescanError
from vinescan.evaluation.evaluate import evaluate
from vinescan.mapping.mapper import Mapper
from vinescan.mapping.weight.tokens import FIRST_FEATURE, POSITION, PRESENT
from vinescan.outputs import write_csv
from vinescan.settings import Settings
from vinescan.simulation.scenario import SIMULATED_KIT
from vinescan.survey.options import Options
from vinescan.survey.replay import replay
from vinescan.training import yield_networks as networks
from vinescan.training.layers import normalised
from vinescan.training.run import choose_recipe, run_recipe


def trained(out, survey, truth, bags=(), **options):
    return run_recipe(*choose_recipe("yield", [survey], None, [truth], bags, **options), out)


@pytest.mark.parametrize("shape_logit", [-2.0, 0.0, 9.0])
def test_the_robust_loss_is_a_likelihood_at_every_shape(shape_logit):
    loss = networks.AdaptiveRobustLoss().requires_grad_(False)
    loss.shape_logit[:], loss.log_scale[:] = shape_logit, 0.7
    total, _ = integrate.quad(lambda x: math.exp(-loss(torch.tensor([x]))), 0, np.inf, epsabs=1e-4)
    assert 2 * total == pytest.approx(1, abs=0.002)


def test_the_saliency_is_grad_cam_as_autograd_gives_it():
    torch.manual_seed(1)
    pair, rgb = networks.PairRegressor(False).eval(), torch.randint(256, (1, 128, 256, 3))
    maps = pair.trunk(normalised(rgb))
    output = pair.last(pair.second(pair.first(maps.mean((2, 3))).relu()).relu())
    (slopes,) = torch.autograd.grad(output, maps)
    heat = (slopes.mean((2, 3), keepdim=True) * maps).sum(dim=1).relu()
    assert heat.max() > 0
    assert torch.allclose(pair(rgb)[1], heat / heat.max(), atol=1e-3)


@pytest.mark.parametrize("is_placed", [True, False])
def test_a_transformer_reads_position_only_if_asked_and_never_an_empty_slot(is_placed):
    torch.manual_seed(0)
    network = networks.RowTransformer(FIRST_FEATURE, torch.nn.Identity(), 16, is_placed).eval()
    tokens = torch.rand(1, 6, FIRST_FEATURE + 16)
    tokens[..., PRESENT] = torch.tensor([1, 1, 1, 1, 1, 0])
    moved, emptied = tokens.clone(), tokens.clone()
    moved[..., POSITION] += 5
    emptied[:, 5, FIRST_FEATURE:] = torch.rand(16)
    assert torch.allclose(network(emptied)[0], network(tokens)[0], atol=1e-5)
    assert torch.allclose(network(moved)[0], network(tokens)[0], atol=1e-5) != is_placed


def test_the_light_transformer_learns_and_runs_without_images(leafy, tmp_path):
    truth = leafy / "yield_monitor.csv"
    model = trained(tmp_path / "light", leafy / "survey", truth, steps=150, learning_rate=0.002)
    boxes = trained(tmp_path / "boxes", leafy / "survey", truth, arch="box_area", steps=20)
    assert re.search(r"RMSE at \d+ validation points", model.with_suffix(".md").read_text())
    evaluate(leafy / "survey", truth, tmp_path / "scores", [model, boxes])
    points = [p for p in read_csv(tmp_path / "scores/points.csv") if p["part"] == "train"]
    measured, light, *box_areas = (
        [float(point[f"{name}_t_ha"]) for point in points]
        for name in ("measured", "light", "box_area", f"box_area ({boxes})")
    )
    assert np.corrcoef(measured, light)[0, 1] > 0.6
    assert np.corrcoef(*box_areas)[0, 1] > 0.8
    out = tmp_path / "c.yaml"
    tonnes, _ = calibrate(leafy / "survey", out, Weights(monitor=truth), estimator=str(model))
    (block,) = replay(leafy / "survey/bag", tmp_path / "s", Options(calibration=out))["blocks"]
    assert block["tonnes"] == pytest.approx(tonnes["simulated"]["tonnes"], rel=1e-3)


@pytest.mark.parametrize("arch", ["pair", "transformer"])
def test_the_papers_networks_train_export_and_replay(rendered, rendered_survey, tmp_path, arch):
    survey, bag = tmp_path / "survey", rendered / "bag"
    replay(rendered_survey / "bag", survey, Options(blocks=rendered / "blocks.geojson"))
    first, *_, last = read_csv(rendered / "truth_windows.csv")
    ends = [[float(window[key]) for key in ("longitude", "latitude")] for window in (first, last)]
    rows = np.column_stack([np.linspace(*ends, 160), np.linspace(8, 16, 160)]).tolist()
    write_csv(tmp_path / "truth.csv", ("longitude", "latitude", "yield_t_ha"), rows)
    small = {"arch": arch, "start": "random", "steps": 2, "batch_size": 2, "image_px": 64}
    with pytest.raises(VinescanError, match="--bag"):
        trained(tmp_path / "model", survey, tmp_path / "truth.csv", **small)
    trained(tmp_path / "model", survey, tmp_path / "truth.csv", [bag], frames_per_face=2, **small)
    out, weights = tmp_path / "c.yaml", Weights(tonnes={"": 0.05})
    calibrate(survey, out, weights, estimator=str(tmp_path / "model"), bag=bag)
    options = Options(blocks=rendered / "blocks.geojson", calibration=out)
    (block,) = replay(bag, tmp_path / "weighed", options)["blocks"]
    assert block["tonnes"] == pytest.approx(0.05, rel=0.01)
    with pytest.raises(VinescanError, match="only in `vinescan replay`"):
        Mapper().add(options.applied_to(Settings(kit=SIMULATED_KIT)))
