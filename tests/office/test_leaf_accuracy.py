import json

import numpy as np

from tests.support.leaf_photos import as_picture, in_other_light, on_a_scene
from vinescan.labels import read_set
from vinescan.leaf.diagnosis import Diagnoser
from vinescan.scoring.leaves import leaf_figures


def test_weighted_f1_counts_unknown_as_wrong():
    truth = np.array(["esca"] * 3 + ["healthy"])
    figures = leaf_figures(np.array(["esca", "unknown", "healthy", "healthy"]), truth)
    assert figures["leaf_weighted_f1"].value == 0.75 * 0.5 + 0.25 * 2 / 3


def test_the_shipped_network_on_unseen_leaves(vinescan, data):
    figures = json.loads(vinescan("score", data / "leaves/val", "--json").stdout)
    assert figures["leaf_weighted_f1"]["value"] >= 0.99


def test_other_backgrounds_and_light_and_what_is_no_leaf(data):
    diagnoser, rng = Diagnoser(), np.random.default_rng(1)
    scenes = [example.picture() for example in read_set(data / "canopy")[::3]]
    found, truth = [], []
    for example, scene in zip(read_set(data / "leaves/val")[::3], scenes * 4):
        photo = in_other_light(on_a_scene(example.picture().rgb(), scene.rgb(), rng), rng)
        found.append(diagnoser.diagnose(as_picture(photo)).disease)
        truth.append(example.class_name)
    assert len(found) == 80
    assert leaf_figures(np.array(found), np.array(truth))["leaf_weighted_f1"].value >= 0.95
    others = scenes + [
        e.picture() for n in ("night/val", "closure/val") for e in read_set(data / n)
    ]
    assert np.mean([diagnoser.diagnose(each).disease == "unknown" for each in others]) >= 0.95
