import numpy as np
import pytest
import torch

from vinescan.engines import Backend, open_engine
from vinescan.perception.network import MODELS_FOLDER
from vinescan.perception.observation import unmeasured_clusters
from vinescan.perception.perceiver import Perceiver
from vinescan.settings import read_yaml
from vinescan.training import loop
from vinescan.training.berry_network import BerryNetwork
from vinescan.training.scoring import Detections, ap50, detect_folder
from vinescan.training.scout_network import ScoutNetwork
from vinescan.training.tasks import BerryTask, ScoutTask


def short_recipe(name, **changes):
    short = {"steps": 30, "batch_size": 4, "simulated_blocks": 1, "pretrained": False}
    return read_yaml(loop.Recipe, MODELS_FOLDER / f"{name}.yaml").model_copy(
        update={**short, **changes}
    )


def test_the_shipped_scout_reaches_its_target_on_real_night_frames(data):
    assert ap50(detect_folder(Perceiver().scout, data / "night/val")) >= 0.70


def test_ap50_on_a_case_worked_by_hand():
    truth = np.array([[0, 0, 10, 10], [20, 20, 30, 30]])
    found = unmeasured_clusters(
        np.array([[0, 0, 10, 11], [50, 50, 60, 60], [20, 20, 30, 29]]), [0.9, 0.8, 0.7]
    )
    assert ap50([Detections(truth, found)]) == pytest.approx((51 + 50 * 2 / 3) / 101)


@pytest.mark.parametrize(("name", "make_task"), [("scout", ScoutTask), ("berry", BerryTask)])
def test_the_recipe_learns_and_exports(data, tmp_path, name, make_task):
    torch.manual_seed(0)
    recipe = short_recipe(name, learning_rate=0.02)
    task = make_task(recipe, data)

    def loss():
        return np.mean([task.loss(np.random.default_rng(seed)).item() for seed in range(4)])

    before = loss()
    network = loop.train(task, recipe, tmp_path / "checkpoint")
    assert loss() < 0.85 * before
    loop.export(network, task, tmp_path / "model.onnx")
    engine = open_engine(tmp_path / "model.onnx", task.example_shape, Backend.ONNXRUNTIME)
    assert tuple(engine.run(np.zeros(task.example_shape, np.uint8))) == task.output_names


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_STEPS", 2)
    recipe = short_recipe("berry", steps=4, sources={"simulated": 1}, backgrounds=("simulated",))

    def run(checkpoint, batches):
        torch.manual_seed(0)
        task, budget = BerryTask(recipe, tmp_path), iter(range(batches))
        draw_loss = task.loss
        task.loss = lambda rng: (next(budget), draw_loss(rng))[1]
        return loop.train(task, recipe, tmp_path / checkpoint).state_dict()

    with pytest.raises(StopIteration):
        run("interrupted", 3)
    torch.testing.assert_close(run("interrupted", 2), run("whole", 4))


@pytest.mark.parametrize(
    ("name", "network"), [("scout", ScoutNetwork(False)), ("berry", BerryNetwork())]
)
def test_the_checkpoint_for_fine_tuning_is_the_shipped_network(name, network):
    network.load_state_dict(torch.load(MODELS_FOLDER / f"{name}.pt"))
    rgb = (
        np.random.default_rng(0)
        .integers(0, 256, (1, 12, 8, 3), np.uint8)
        .repeat(16, 1)
        .repeat(16, 2)
    )
    shipped = open_engine(MODELS_FOLDER / f"{name}.onnx", rgb.shape, Backend.ONNXRUNTIME).run(rgb)
    for actual, expected in zip(network.eval()(torch.from_numpy(rgb)), shipped.values()):
        np.testing.assert_allclose(actual.detach(), expected, rtol=0.05, atol=0.02)
