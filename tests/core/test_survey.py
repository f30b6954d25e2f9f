import json
import tracemalloc

import pytest

from tests.support.environments import ROOT
from tests.support.results import read_csv, read_topic
from vinescan.errors import VinescanError
from vinescan.outputs import new_folder
from vinescan.survey.options import Options
from vinescan.survey.replay import replay

PUBLIC_COLUMNS = (
    "window_id block row longitude latitude length_m sides frames fruit_area_m2_per_m "
    "clusters_per_m yield_t_ha yield_low_t_ha yield_high_t_ha closure_pct canopy_pct"
)


def test_rendered_frames_give_the_true_fruit_and_closure(rendered, rendered_survey):
    windows, truth = (
        read_csv(rendered_survey / "windows.csv"),
        read_csv(rendered / "truth_windows.csv"),
    )
    assert list(windows[0])[:15] == PUBLIC_COLUMNS.split()
    assert len(windows) == len(truth) == 3
    for window, true in zip(windows, truth):
        assert float(window["fruit_area_m2_per_m"]) == pytest.approx(
            float(true["fruit_area_m2_per_m"]), rel=0.12
        )
        assert float(window["closure_pct"]) == pytest.approx(float(true["closure_pct"]), abs=4)
        assert (window["sides"], window["yield_t_ha"], window["simulated"]) == ("2", "", "True")


def test_every_frame_is_accounted_for(rendered_survey):
    summary = json.loads((rendered_survey / "summary.json").read_text())
    frames, windows = (read_csv(rendered_survey / name) for name in ("frames.csv", "windows.csv"))
    assert summary["frames_used"] + sum(summary["frames_left_out"].values()) == len(frames)
    for window in windows:
        assert int(window["frames"]) == sum(f["window_id"] == window["window_id"] for f in frames)
    assert summary["models"][0]["scout"].startswith("scout-")
    assert summary["started_utc"] == "2026-09-06T08:00:00.000Z"


def test_a_survey_is_calibrated_from_its_own_bag(vinescan, rendered_survey, tmp_path):
    calibration = ROOT / "calibration/yield.yaml"
    vinescan(
        "replay", rendered_survey / "bag", "--calibration", calibration, "--out", tmp_path / "s"
    )
    before, after = (
        read_csv(folder / "windows.csv") for folder in (rendered_survey, tmp_path / "s")
    )
    messages = {m.window_id: m for m in read_topic(tmp_path / "s/bag", "/vinescan/yield")}
    assert len(messages) == len(after) == len(before)
    for old, new in zip(before, after):
        message = messages[new["window_id"]]
        assert new["fruit_area_m2_per_m"] == old["fruit_area_m2_per_m"]
        expected_t_ha = 15 * float(old["fruit_area_m2_per_m"]) / 3 * 10
        assert float(new["yield_t_ha"]) == pytest.approx(expected_t_ha) == message.yield_t_ha
    assert "t/ha" in (tmp_path / "s/report.html").read_text(encoding="utf-8")


def test_replay_does_not_hold_the_images(rendered, tmp_path):
    held = []

    def note_memory(_done):
        held.append(tracemalloc.get_traced_memory()[0])

    tracemalloc.start()
    replay(rendered / "bag", tmp_path / "survey", on_progress=note_memory)
    tracemalloc.stop()
    quarter, bag_bytes = len(held) // 4, (rendered / "bag/vinescan_0.mcap").stat().st_size
    assert min(held[3 * quarter :]) - min(held[quarter : 2 * quarter]) < bag_bytes / 10


def test_names_from_a_users_file_stay_text(unrendered, tmp_path):
    blocks = json.loads((unrendered / "blocks.geojson").read_text())
    for feature in blocks["features"]:
        feature["properties"]["block"] = "=Côte<script>"
    (tmp_path / "blocks.geojson").write_text(json.dumps(blocks))
    replay(unrendered / "bag", tmp_path / "survey", Options(blocks=tmp_path / "blocks.geojson"))
    report, windows = (
        (tmp_path / "survey/report.html").read_text(encoding="utf-8"),
        read_csv(tmp_path / "survey/windows.csv"),
    )
    assert "te<script>" not in report
    assert "=Côte&lt;script&gt;" in report
    assert "This page is simulated" in report
    assert windows[0]["block"] == "'=Côte<script>"


def test_rows_far_from_the_drive_give_an_empty_map_that_says_why(unrendered, tmp_path):
    line = {"type": "LineString", "coordinates": [[-120.6, 37.5], [-120.6, 37.501]]}
    (tmp_path / "far.geojson").write_text(json.dumps(line))
    summary = replay(
        unrendered / "bag", tmp_path / "survey", Options(blocks=tmp_path / "far.geojson")
    )
    assert summary["windows"] == summary["frames_used"] == 0
    assert summary["frames_left_out"]["off_row"] > 500
    assert "No frame could be placed" in (tmp_path / "survey/report.html").read_text(
        encoding="utf-8"
    )


def test_rows_with_latitude_first_are_refused_at_once(unrendered, tmp_path):
    line = {"type": "LineString", "coordinates": [[37.5, -60.5], [37.501, -60.5]]}
    (tmp_path / "swapped.geojson").write_text(json.dumps(line))
    options, done = Options(blocks=tmp_path / "swapped.geojson"), []
    with pytest.raises(VinescanError, match="longitude first"):
        replay(unrendered / "bag", tmp_path / "survey", options, on_progress=done.append)
    assert len(done) < 100


def test_an_output_is_replaced_only_when_asked_and_only_if_it_is_ours(
    vinescan, unrendered, tmp_path
):
    out = tmp_path / "survey"
    arguments = ["replay", unrendered / "bag", "--out", out]
    vinescan(*arguments)
    (out / "windows.csv").write_text("edited")
    assert "already exists" in vinescan(*arguments, succeeds=False).stderr
    onto_itself = vinescan("replay", out / "bag", "--out", out, "--overwrite", succeeds=False)
    assert "holds the input" in onto_itself.stderr
    (out / "notes.txt").write_text("mine")
    assert "notes.txt" in vinescan(*arguments, "--overwrite", succeeds=False).stderr
    assert (out / "windows.csv").read_text() == "edited"
    (out / "notes.txt").unlink()
    vinescan(*arguments, "--overwrite")
    assert len(read_csv(out / "windows.csv")) == 18


def test_a_folder_that_holds_only_a_bag_is_not_taken_for_a_survey(unrendered, tmp_path):
    (tmp_path / "bag").mkdir()
    with pytest.raises(VinescanError, match="holds bag"):
        replay(unrendered / "bag", tmp_path, overwrite=True)


def test_a_failed_run_leaves_the_old_output_whole(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/a").write_text("old")

    def fail():
        with new_folder(tmp_path / "out", True, ["a"]) as folder:
            (folder / "a").write_text("new")
            raise VinescanError("full disk")

    with pytest.raises(VinescanError, match="full disk"):
        fail()
    assert [path.read_text() for path in tmp_path.rglob("a")] == ["old"]
