import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.support.environments import ROOT
from vinescan.engines import Backend
from vinescan.perception.berries import (
    box_faults,
    chosen_for_closure,
    closure_pct,
    pick_peaks,
    read_cluster,
    within_log_iqr,
)
from vinescan.perception.crops import Crop
from vinescan.perception.images import encode_jpeg, resize
from vinescan.perception.perceiver import Frame, Perceiver
from vinescan.simulation.drive import Drive
from vinescan.simulation.fruit import GREEN_RGB, ClusterShape
from vinescan.simulation.render import Renderer
from vinescan.simulation.scenario import Scenario
from vinescan.simulation.sprites import draw_cluster, draw_leaf, paste
from vinescan.simulation.vineyard import Vineyard


@pytest.fixture(scope="module")
def perceiver():
    return Perceiver()


@pytest.fixture(scope="module")
def frames():
    vineyard = Vineyard(Scenario(seed=31, rows=1, row_length_m=12))
    renderer = Renderer(vineyard)
    views = [view for view in Drive(vineyard).views() if view.row and 1 < view.station_m < 11]
    return [renderer.render(view) for view in views[::8]]


def lone_cluster(closure, berry_px=14):
    rng = np.random.default_rng(closure)
    shape = ClusterShape.random(rng, 60, closure)
    sprite = draw_cluster(shape, berry_px, np.array(GREEN_RGB), rng)
    rgb = np.full((500, 500, 3), 12, np.uint8)
    paste(rgb, sprite, 250, 250)
    half_px = np.array(sprite.mask.shape[::-1]) / 2 - 3
    return cv2.GaussianBlur(rgb, (0, 0), 0.6), np.concatenate([250 - half_px, 250 + half_px]), shape


@pytest.mark.parametrize("closure", [55, 70, 92])
def test_closure_berries_and_diameter_are_measured(perceiver, closure):
    rgb, box_px, shape = lone_cluster(closure)
    reading = read_cluster(perceiver.berry_network, rgb, box_px)
    assert not reading.withheld_reason
    assert closure_pct(reading.outline, reading.berry) == pytest.approx(
        shape.closure_pct(24), abs=5
    )
    assert len(reading.own_points_px) == pytest.approx(60, rel=0.15)
    assert reading.diameter_px == pytest.approx(14, rel=0.15)
    areas_px = np.bincount(reading.berry_masks().ravel())[1:] / reading.crop.scale.prod()
    assert np.median(areas_px) == pytest.approx(np.pi * 7**2, rel=0.3)


def test_closure_is_withheld_with_its_reason(perceiver):
    rgb, box_px, _ = lone_cluster(70)
    hidden = rgb.copy()
    paste(hidden, draw_leaf(230, np.random.default_rng(1)), 250, 215)
    cases = {
        "blurred": (cv2.blur(rgb, (13, 1)), box_px),
        "berries_too_small": (resize(rgb, 150, 150), box_px * 0.3),
        "mostly_hidden": (hidden, box_px),
    }
    for reason, case in cases.items():
        assert read_cluster(perceiver.berry_network, *case).withheld_reason == reason
    assert box_faults(np.array([[0, 50, 60, 150], [9, 50, 69, 150]]), 500, 500).tolist() == [
        "cut_by_frame",
        "",
    ]


def test_closure_counts_only_pixels_inside_the_outline():
    assert closure_pct(np.array([1, 1, 1, 1, 0], bool), np.array([1, 1, 1, 0, 1.0])) == 75


def test_every_peak_above_the_threshold_is_one_berry():
    heat = np.zeros((200, 200), np.float32)
    heat[2::4, 2::4], heat[2, 2], heat[6, 6:8] = 0.06, 0.04, 0.5
    assert len(pick_peaks(heat)) == 50 * 50 - 1


def test_the_iqr_filter_drops_merged_and_broken_masks():
    areas_px = np.array([90, 100, 110, 95, 105, 120, 85, 30000, 2, 0])
    assert within_log_iqr(areas_px).tolist() == [True] * 7 + [False] * 3


def test_the_clusters_read_live_are_chosen_by_place_and_not_by_score():
    boxes_px = np.array([[x, 100, x + 60, 200] for x in (10, 600, 400, 300, 0)])
    assert sorted(chosen_for_closure(boxes_px, 720, 1280)) == [2, 3]


@given(st.integers(0, 260), st.integers(0, 160), st.integers(8, 39), st.integers(8, 39))
def test_a_crop_centres_its_box_even_at_the_edge(left, top, width, height):
    image = np.zeros((200, 300), np.uint8)
    image[top : top + height, left : left + width] = 255
    crop = Crop.around(np.array([left, top, left + width, top + height]))
    rows, columns = np.nonzero(crop.cut(image) > 127)
    assert np.all(np.abs([columns.mean() - 63.5, rows.mean() - 95.5]) <= crop.scale / 2 + 1)


@pytest.mark.parametrize(
    ("reason", "ruin"),
    [
        ("too_dark", lambda rgb: rgb // 20),
        ("glare", lambda rgb: cv2.add(rgb, np.full_like(rgb, 235))),
        ("blur", lambda rgb: cv2.blur(rgb, (61, 1))),
        ("blur", lambda rgb: np.full_like(rgb, 120)),
        ("shoot", lambda rgb: cv2.circle(rgb.copy(), (360, 560), 330, (150, 190, 120), -1)),
    ],
)
def test_a_ruined_frame_is_unusable_rather_than_fruitless(perceiver, frames, reason, ruin):
    jpeg = encode_jpeg(ruin(frames[0]))
    assert perceiver.observe(Frame("left", 1, jpeg)).unusable_reason == reason


def test_damaged_jpegs_are_corrupt(perceiver, frames):
    jpeg = encode_jpeg(frames[0])
    assert perceiver.observe(Frame("left", 1, jpeg)).unusable_reason == ""
    for damaged in (b"", b"text", jpeg[:300], jpeg[: len(jpeg) // 2], jpeg[:9000] + jpeg[30000:]):
        assert perceiver.observe(Frame("left", 1, damaged)).unusable_reason == "corrupt"


def test_the_cpu_back_ends_agree(perceiver, frames):
    totals = []
    for each in (perceiver, Perceiver(Backend.ONNXRUNTIME)):
        found = np.concatenate(
            [each.observe(Frame("left", 1, encode_jpeg(f))).clusters for f in frames]
        )
        sizes_px = found["box_px"][:, 2:] - found["box_px"][:, :2]
        totals.append((sizes_px.prod(axis=1).sum(), np.nanmean(found["closure_pct"])))
    assert totals[0][0] == pytest.approx(totals[1][0], rel=0.03)
    assert totals[0][1] == pytest.approx(totals[1][1], abs=0.5)


def test_openvino_never_loads_its_telemetry():
    script = (
        "import sys, vinescan.engines.openvino_engine\n"
        "assert not [n for n, m in sys.modules.items() if m and n.startswith('openvino_telemetry')]"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def test_analyze_reads_any_photo_upright_and_in_order(vinescan, frames, tmp_path):
    photo, exif = Image.fromarray(frames[0]), Image.Exif()
    exif[0x0112] = 6
    photo.save(tmp_path / "plain.jpg", quality=95)
    photo.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.jpg", exif=exif, quality=95)
    photo.resize((1440, 2560)).save(tmp_path / "large.png")
    photo.convert("L").resize((900, 3)).save(tmp_path / "grey.png")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "plain.jpg").read_bytes()[:20000])
    names = ["plain.jpg", "cut.jpg", "turned.jpg", "large.png", "grey.png", "absent.jpg"]
    result = vinescan(
        "analyze", *names, "--json", "--out", "overlays", cwd=tmp_path, succeeds=False
    )
    plain, cut, turned, large, grey, absent = lines = list(
        map(json.loads, result.stdout.splitlines())
    )
    assert [line["image"] for line in lines] == names
    assert "cut.jpg: corrupt JPEG" in result.stderr
    assert not cut["usable"]
    assert "No such file" in absent["error"]
    assert "error" not in grey
    assert set(plain["clusters"][0]) == {
        "box",
        "score",
        "berry_count",
        "closure_pct",
        "closure_withheld",
        "berry_diameter_px",
        "mask",
    }
    for cluster in plain["clusters"]:
        assert (cluster["closure_pct"] is None) == bool(cluster["closure_withheld"])
        outline_px = np.concatenate(cluster["mask"]).reshape(-1, 2)
        assert np.all(
            (outline_px >= np.subtract(cluster["box"][:2], 1)) & (outline_px <= cluster["box"][2:])
        )
    canopy = np.asarray(Image.open(tmp_path / "overlays/large.canopy.png"))
    assert (canopy.shape, set(np.unique(canopy))) == ((2560, 1440), {0, 255})
    assert canopy.mean() / 2.55 == pytest.approx(large["canopy_pct"], abs=1)
    assert large["canopy_pct"] == pytest.approx(plain["canopy_pct"], abs=2)
    numbers = np.asarray(Image.open(tmp_path / "overlays/plain.berries.png"))
    assert len(np.unique(numbers)) == pytest.approx(len(plain["berries"]), rel=0.25)
    assert 0 < len(plain["berries"]) <= sum(c["berry_count"] or 0 for c in plain["clusters"])
    for other, scale in ((turned, 1), (large, 2)):
        boxes_px = np.array([cluster["box"] for cluster in other["clusters"]]) / scale
        assert np.abs(boxes_px - plain["clusters"][0]["box"]).max(axis=1).min() < 4
    assert Image.open(tmp_path / "overlays/turned.overlay.jpg").size == (720, 1280)
    again = vinescan("analyze", "plain.jpg", "--out", "overlays", cwd=tmp_path, succeeds=False)
    assert "already exists" in again.stderr
