import json
import shutil

import numpy as np
import pytest
import torch

from vinescan.engines import Backend, cpu_backends, open_engine, read_signature
from vinescan.engines.int8 import ranges_in
from vinescan.errors import VinescanError
from vinescan.labels import read_set
from vinescan.perception.berries import closure_pct, read_cluster
from vinescan.perception.images import resize
from vinescan.perception.models import MODELS_FOLDER, Models
from vinescan.perception.network import Network
from vinescan.settings import read_yaml
from vinescan.training import loop, run, slimming
from vinescan.training.card import model_card
from vinescan.training.recipe import Recipe, Schedule, Source
from vinescan.training.scout_network import ScoutNetwork
from vinescan.training.scout_samples import FULL, draw_sample
from vinescan.training.sets import read_real_sets
from vinescan.training.tasks import TASKS

TINY = Schedule(steps=2, batch_size=2, learning_rate=0.001)


@pytest.fixture(scope="module")
def few_frames(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    for image in sorted((data / "night/train/images").iterdir())[:3]:
        shutil.copy(image, folder)
        shutil.copy(data / f"night/train/labels/{image.stem}.txt", folder)
    return folder


def recipe_for(task, path, **changes):
    values = {**TINY.model_dump(), "start": "random", **changes}
    return Recipe(
        task=task, arch=next(iter(TASKS[task].archs)), sources=[Source(path=str(path))], **values
    )


@pytest.mark.parametrize(
    ("name", "source", "steps", "rate"),
    [
        ("scout", "canopy", 25, 0.01),
        ("berry", "wgisd/berries_train.json", 25, 0.01),
        ("leaf", "leaves/val", 25, 0.01),
        ("points", "wgisd/berries_train.json", 6, 0.003),
    ],
)
def test_each_network_learns_from_real_data(data, tmp_path, name, source, steps, rate):
    torch.manual_seed(0)
    recipe = recipe_for(name, source, steps=steps, learning_rate=rate)
    stage = next(TASKS[name](recipe, tmp_path).stages([read_set(data / source)[:2]]))

    def loss():
        stage.network.train()
        with torch.no_grad():
            return np.mean([stage.loss(1, np.random.default_rng(seed)).item() for seed in range(2)])

    before = loss()
    loop.train(stage, 0, tmp_path / "checkpoint")
    assert loss() < 0.9 * before


@pytest.mark.parametrize(
    ("name", "source"), [("filter", "day/val"), ("canopy", "canopy"), ("clusters", "closure/val")]
)
def test_the_papers_networks_train_and_export_for_their_job(data, tmp_path, name, source):
    model = run.run_recipe(recipe_for(name, source, steps=1), data, tmp_path)
    assert Models([tmp_path]).files[name] == model


def test_fine_tuning_starts_from_the_shipped_scout(vinescan, few_frames, tmp_path):
    recipe, root = run.choose_recipe("scout", [few_frames], steps=2, batch_size=2)
    run.run_recipe(recipe, root, tmp_path)
    scored = json.loads(vinescan("score", few_frames, "--model", tmp_path, "--json").stdout)
    assert scored["box_ap50"]["value"] > 0.6
    assert "model-labelled, by the shipped scout" in (tmp_path / "scout.md").read_text()
    assert read_yaml(Recipe, tmp_path / "scout.yaml").start == "shipped"


def test_a_fine_tuned_berry_network_reads_the_same_closure_in_eight_bits(data, tmp_path):
    given = {"steps": 2, "batch_size": 8, "learning_rate": 1e-6}
    recipe, root = run.choose_recipe("berry", [data / "closure/val"], **given)
    model = run.run_recipe(recipe.model_copy(update={"simulated_blocks": 1}), root, tmp_path)
    photo = read_set(data / "closure/train")[0]
    readings = (
        read_cluster(Network(model, backend), photo.picture().rgb(), photo.boxes_px[0])
        for backend in cpu_backends()
    )
    closures_pct = [closure_pct(reading.outline, reading.berry) for reading in readings]
    assert ranges_in(read_signature(model).metadata)
    assert np.ptp(closures_pct) < 1


def test_pruning_drops_idle_and_repeated_channels_without_changing_the_answer(data, monkeypatch):
    torch.manual_seed(0)
    scout = ScoutNetwork("mobilenetv4", pretrained=False).eval()
    scout.load_state_dict(torch.load(MODELS_FOLDER / "scout.pt"))
    convolution, norm = scout.stages[0][:2]
    for tensor in (convolution.weight, norm.weight, norm.bias, norm.running_mean, norm.running_var):
        tensor.data[5] = tensor[2]
    norm.weight.data[9], norm.bias.data[9] = 0, 0.5
    stem = slimming.PASSAGES[0]._replace(width=len(norm.bias) - 2)
    monkeypatch.setattr(slimming, "PASSAGES", [stem])
    rgb = torch.from_numpy(
        resize(read_set(data / "night/train")[0].picture().rgb(), 480, 864)[None]
    )
    before = scout.levels(rgb)[0]
    slimming.prune(scout, rgb)
    assert len(convolution.weight) == stem.width
    assert (scout.levels(rgb)[0] - before).abs().mean() < 0.02 * before.abs().mean()


@pytest.mark.parametrize("arch", ["mobilenetv4", "efficientnet_b4"])
def test_both_leaf_networks_train_and_stand_in(vinescan, data, tmp_path, arch):
    for folder in ("Grape___Esca_(Black_Measles)", "Healthy"):
        (tmp_path / "leaves" / folder).mkdir(parents=True)
        disease = "esca" if "Esca" in folder else "healthy"
        for image in sorted((data / "leaves/train" / disease).iterdir())[:2]:
            shutil.copy(image, tmp_path / "leaves" / folder)
    recipe = recipe_for("leaf", "leaves", steps=2).model_copy(update={"arch": arch})
    run.run_recipe(recipe, tmp_path, tmp_path / "run")
    untrained = vinescan("score", tmp_path / "leaves", "--model", tmp_path / "run", "--json")
    assert json.loads(untrained.stdout)["leaf_weighted_f1"]["value"] < 0.9


def test_an_interrupted_run_resumes_to_the_same_weights(few_frames, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_STEPS", 2)
    recipe = recipe_for("scout", few_frames, slimming=TINY.model_copy(update={"steps": 4}))
    rate_share = loop._rate_share
    with monkeypatch.context() as patch:
        patch.setattr(loop, "_rate_share", lambda step, steps: rate_share(step, steps) / (step < 4))
        with pytest.raises(ZeroDivisionError):
            run.run_recipe(recipe, tmp_path, tmp_path / "cut")
    with pytest.raises(VinescanError, match="other options or other data"):
        run.run_recipe(recipe.model_copy(update={"seed": 1}), tmp_path, tmp_path / "cut")
    cut, whole = (run.run_recipe(recipe, tmp_path, tmp_path / name) for name in ("cut", "whole"))
    assert cut.read_bytes() == whole.read_bytes()
    assert len(torch.load(whole.with_suffix(".pt"))["box_head.0.weight"]) == 32
    shutil.rmtree(tmp_path / "whole/scout.work")
    with pytest.raises(VinescanError, match="already exists"):
        run.run_recipe(recipe, tmp_path, tmp_path / "whole")


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("yolo", {}, "The task is one of"),
        ("scout", {"arch": "unet"}, "--arch for the scout"),
        ("scout", {"steps": 0}, "steps is '0'"),
        ("scout", {"start": str(MODELS_FOLDER / "berry.pt")}, "holds no weights of"),
        ("berry", {}, "no cluster masks and no berry points"),
    ],
)
def test_a_run_that_cannot_work_says_why(few_frames, tmp_path, task, options, message):
    with pytest.raises(VinescanError, match=message):
        run.run_recipe(*run.choose_recipe(task, [few_frames], **options), tmp_path)


def test_boxes_stay_on_their_masks_in_every_crop(data):
    examples, misses_px = read_set(data / "closure/val")[:2], []
    for seed in range(30):
        sample = draw_sample(examples, Source(path=""), FULL, np.random.default_rng(seed))
        cells = np.argwhere(sample.owner_boxes_px[..., 2] > 0)
        boxes_px, centres_px = sample.owner_boxes_px[tuple(cells.T)], (cells[:, ::-1] + 0.5) * 8
        misses_px += list(
            np.maximum(boxes_px[:, :2] - centres_px, centres_px - boxes_px[:, 2:]).max(axis=1)
        )
    assert len(misses_px) > 1000
    assert np.percentile(misses_px, 99) < 4


@pytest.mark.parametrize("name", ["scout", "berry", "leaf"])
def test_the_shipped_checkpoint_and_card_are_those_of_the_shipped_model(data, tmp_path, name):
    recipe = read_yaml(Recipe, MODELS_FOLDER / f"{name}.yaml")
    task = TASKS[name](recipe.model_copy(update={"start": "random"}), tmp_path)
    task.network.load_state_dict(torch.load(MODELS_FOLDER / f"{name}.pt"))
    _, height_px, width_px, _ = task.input_shape
    rgb = resize(read_set(data / "day/val")[0].picture().rgb(), width_px, height_px)[None]
    shipped = open_engine(MODELS_FOLDER / f"{name}.onnx", rgb.shape, Backend.ONNXRUNTIME).run(rgb)
    for actual, expected in zip(task.network.eval()(torch.from_numpy(rgb)), shipped.values()):
        # Some weights were rounded on the way, which moves single cells.
        assert np.isclose(actual.detach(), expected, rtol=0.08, atol=0.04).mean() > 0.95
    task.recipe = recipe
    assert (
        model_card(task, read_real_sets(recipe, data)) == (MODELS_FOLDER / f"{name}.md").read_text()
    )
