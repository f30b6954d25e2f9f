import json

import cv2
import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from PIL import Image

from tests.support.needs import require
from vinescan.simulation.fruit import GREEN_RGB, ClusterShape
from vinescan.simulation.sprites import draw_cluster, paste


def test_real_sam_measures_a_cluster_of_known_closure(vinescan, tmp_path):
    try:
        hf_hub_download("facebook/sam-vit-base", "config.json")
    except OSError:
        require(False, "the model hub, for facebook/sam-vit-base")
    rng = np.random.default_rng(4)
    shape = ClusterShape.random(rng, 20, 72)
    rgb = np.full((640, 480, 3), 15, np.uint8)
    paste(rgb, draw_cluster(shape, 22, np.array(GREEN_RGB), rng), 240, 300)
    Image.fromarray(cv2.GaussianBlur(rgb, (0, 0), 0.6)).save(tmp_path / "a.png")
    done = vinescan("analyze", tmp_path / "a.png", "--method", "grapesam", "--json")
    cluster = json.loads(done.stdout)["clusters"][0]
    assert cluster["closure_pct"] == pytest.approx(shape.closure_pct(24), abs=10)
    assert cluster["berry_count"] == pytest.approx(20, abs=3)
    arguments = "--method", "grapesam", "--sam", tmp_path
    assert (
        "Cannot load the SAM"
        in vinescan("analyze", tmp_path / "a.png", *arguments, succeeds=False).stderr
    )
