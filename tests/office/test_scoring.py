import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from tests.support.results import read_csv
from vinescan.labels import read_set
from vinescan.perception.boxes import overlaps
from vinescan.perception.models import MODELS_FOLDER
from vinescan.scoring import examples_to_score, figures
from vinescan.scoring.images import matched_points
from vinescan.scoring.precision import average_precision, match


@given(st.integers(0, 10**6))
def test_average_precision_is_that_of_pycocotools(seed):
    rng, labels, found, matches = np.random.default_rng(seed), [], [], []

    def record(image_id, box):
        shape = {"bbox": [*box[:2], *(box[2:] - box[:2])], "area": 1, "iscrowd": 0}
        return {"image_id": image_id, "category_id": 1, **shape}

    for image_id in range(3):
        corners = rng.uniform(0, 60, (rng.integers(1, 6), 2))
        truth = np.hstack([corners, corners + 30])
        boxes = truth[rng.integers(len(truth), size=8)] + rng.normal(0, 4, (8, 4))
        scores = np.sort(rng.random(8))[::-1]
        matches.append(match(scores, overlaps(boxes, truth)))
        labels += [record(image_id, box) for box in truth]
        found += [{**record(image_id, box), "score": s} for box, s in zip(boxes, scores)]
    coco = COCO()
    coco.dataset = {
        "images": [{"id": image_id} for image_id in range(3)],
        "categories": [{"id": 1}],
        "annotations": [{"id": number, **label} for number, label in enumerate(labels, 1)],
    }
    coco.createIndex()
    evaluation = COCOeval(coco, coco.loadRes(found), "bbox")
    evaluation.params.areaRng = evaluation.params.areaRng[:1]
    evaluation.evaluate()
    evaluation.accumulate()
    precision = evaluation.eval["precision"][:, :, 0, 0, -1]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(figures, "RESAMPLES", 2)
        assert average_precision(matches).value == pytest.approx(precision[0].mean())
        assert average_precision(matches, 10).value == pytest.approx(precision.mean())


def test_r2_counts_a_bias_and_points_pair_off_once():
    truth = np.array([1.0, 2, 3])
    assert figures.r2_of(truth + 1, truth).value == pytest.approx(-0.5)
    assert figures.r2_of(truth[:1], truth[:1]).value is None
    berries = np.array([[0, 0], [10, 0], [0, 10], [10, 10]])
    assert matched_points(np.array([[1, 0], [2, 0], [10, 4], [0, 16]]), berries) == 2


def test_only_held_out_images_are_scored(data):
    sets = [
        data / "wgisd/berries_val.json",
        data / "wgisd/clusters_train.json",
        data / "night/train",
    ]
    examples = examples_to_score(sets, MODELS_FOLDER / "scout.yaml")
    assert (len(examples), sum(example.has_every_mask for example in examples)) == (20, 15)


@pytest.mark.parametrize(
    ("names", "floors", "ceilings"),
    [
        ("night/val", {"box_ap50": 0.77, "good_frames_kept": 0.95}, {"count_rmse": 3.9}),
        ("canopy", {"canopy_iou": 0.76}, {}),
        (
            "wgisd/berries_val.json wgisd/clusters_train.json",
            {"box_ap50": 0.81, "mask_ap50": 0.73, "berry_point_f1": 0.78},
            {},
        ),
        ("closure/val", {"photos_with_closure": 0.9}, {"closure_mae_points": 5.8}),
    ],
)
def test_the_shipped_models_hold_their_accuracy(vinescan, data, names, floors, ceilings):
    recipe, sets = MODELS_FOLDER / "scout.yaml", [data / name for name in names.split()]
    scored = json.loads(vinescan("score", *sets, "--json", "--held-out-by", recipe).stdout)
    for metric, floor in floors.items():
        assert scored[metric]["value"] >= floor
    for metric, ceiling in ceilings.items():
        assert scored[metric]["value"] <= ceiling


def test_prelabelled_frames_are_the_recorded_bytes_and_read_back_as_a_set(
    vinescan, rendered, rendered_survey, unrendered, tmp_path
):
    out = tmp_path / "frames"
    vinescan("prelabel", rendered_survey, "--bag", rendered / "bag", "--out", out, "--count", 3)
    examples = read_set(out / "annotations.xml")
    surveyed = {f"{r['camera']}_{r['stamp_ns']}" for r in read_csv(rendered_survey / "frames.csv")}
    assert len(examples) == 3
    assert {example.image.stem for example in examples} <= surveyed
    assert any(len(example.boxes_px) and example.has_every_mask for example in examples)
    recorded = b"".join(path.read_bytes() for path in (rendered / "bag").glob("*.mcap"))
    assert all(example.image.read_bytes() in recorded for example in examples)
    arguments = "--bag", unrendered / "bag", "--out", tmp_path / "none"
    assert (
        "holds no image" in vinescan("prelabel", rendered_survey, *arguments, succeeds=False).stderr
    )
