"""One simulated night in which every device is unplugged and every node is killed."""

from pathlib import Path

import numpy as np
import pytest

from tests.support.environments import run_kit
from tests.support.results import final_values, read_csv
from vinescan.bags import topics
from vinescan.bags.cdr import header_stamp_ns
from vinescan.bags.reader import BagReader
from vinescan.survey.replay import replay

SCENARIO = {"seed": 51, "rows": 3, "row_length_m": 150, "alleys": [1, 2], "gnss": "rtk"}
KILLS_S = {
    "right_camera": 43,
    "perception": 56,
    "gnss": 63,
    "lights": 70,
    "mapper": 72,
    "monitor": 80,
    "recorder": 88,
}
UNPLUGS_S = {"left_camera": 6, "gnss": 16, "relay": 26, "right_camera": 33}
UNPLUGGED_S = 7
BACK_WITHIN_S = 10  # of a kill, or of plugging back
EVENTS = sorted(
    [
        (-7, "keep_witness", ""),
        (2, "view", ""),
        (2, "follow_pose", ""),
        (5, "note_relay", "surveying"),
        (11, "note_relay", "without the left camera"),
        (75, "leave", ""),
        (82, "note_relay", "after the kill"),
        (83, "set_lights", "right off"),
        (83.5, "set_lights", "top on"),
        (85, "note_relay", "on request"),
        (85.5, "set_lights", "both on"),
        (90, "hang", "left_camera"),  # its stop will never return
        (100, "view", ""),
        (106, "end", ""),
        *((time_s, "kill", name) for name, time_s in KILLS_S.items()),
        *((time_s, "unplug", name) for name, time_s in UNPLUGS_S.items()),
        *((time_s + UNPLUGGED_S, "plug", name) for name, time_s in UNPLUGS_S.items()),
    ]
)


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    folder = tmp_path_factory.mktemp("night")
    heard, log = run_kit(folder, SCENARIO, EVENTS, {"split_mb": 50, "reserve_gb": 0})
    (folder / "log.txt").write_text(log)
    return {**heard, "folder": folder, "log": log}


@pytest.fixture(scope="module")
def survey(night):
    return replay(night["folder"] / "witness", night["folder"] / "survey")


def recorded_times_s(night, topic, bag=""):
    messages = BagReader(Path(night["night"], bag)).messages([topic])
    return (
        np.array([header_stamp_ns(message.data) - night["start_ns"] for message in messages]) / 1e9
    )


def test_only_killed_nodes_die_and_all_end_cleanly(night):
    assert night["deaths"] == list(KILLS_S), night["log"]
    assert set(night["exit_codes"].values()) == {0}, night["log"]
    assert "Traceback" not in night["log"]


@pytest.mark.parametrize(
    ("device", "topic"),
    [
        ("left_camera", topics.IMAGE["left"]),
        ("right_camera", topics.IMAGE["right"]),
        ("gnss", topics.GNSS_STATUS),
    ],
)
def test_a_stream_is_recorded_except_while_its_own_chain_is_down(night, device, topic):
    outages_s = [(UNPLUGS_S[device], UNPLUGS_S[device] + UNPLUGGED_S + 3)]
    outages_s += [(KILLS_S["recorder"] - 2, KILLS_S["recorder"] + BACK_WITHIN_S)]
    outages_s += [(KILLS_S[device], KILLS_S[device] + BACK_WITHIN_S)] if device in KILLS_S else []
    times_s = np.sort(recorded_times_s(night, topic))
    assert times_s[0] < 6 < 98 < times_s[-1]
    for at in np.flatnonzero(np.diff(times_s) > 2):
        gap_s = times_s[at], times_s[at + 1]
        assert any(start_s - 0.5 < gap_s[0] and gap_s[1] < end_s for start_s, end_s in outages_s), (
            gap_s
        )


def test_killing_the_recorder_costs_its_bag_under_two_seconds(night):
    killed_s = next(time_s for time_s, *event in night["events"] if event == ["kill", "recorder"])
    assert 0 < killed_s - recorded_times_s(night, topics.IMAGE["left"], "bag_0001").max() < 2
    assert len(list(Path(night["night"]).glob("bag_0001/*.mcap"))) > 1
    assert Path(night["night"], "bag_0002/metadata.yaml").exists()


def test_the_live_map_survives_the_restarted_mapper(night, survey):
    live = final_values(night["yield"], ["fruit_area_m2_per_m"])
    expected = {row["window_id"]: row for row in read_csv(night["folder"] / "survey/windows.csv")}
    assert len(expected) == survey["windows"] > 65
    # A respawned node reaches its readers one by one, so they may differ by a second or two.
    assert len(live.keys() ^ expected.keys()) <= 4
    expected = {key: row for key, row in expected.items() if key in live}
    errors = [
        abs(live[key][0] / float(row["fruit_area_m2_per_m"]) - 1) for key, row in expected.items()
    ]
    assert np.mean(np.array(errors) < 1e-6) > 0.8


def test_frames_and_fixes_pair_within_20_ms(night):
    # The simulated receiver fixes on whole tenths, and the left camera exposes 11 ms after 1/15ths.
    for topic, period_s, phase_s in (
        (topics.GNSS_STATUS, 0.1, 0),
        (topics.CAMERA_INFO["left"], 1 / 15, 0.011),
    ):
        errors_s = (
            recorded_times_s(night, topic) - phase_s + period_s / 2
        ) % period_s - period_s / 2
        assert np.percentile(np.abs(errors_s), 95) < 0.01


def test_each_lasting_fault_raises_an_alert_and_marks_its_stretch(night, survey):
    for device, kind in (("left_camera", "left camera"), ("gnss", "gnss"), ("relay", "lights")):
        first = next(
            a
            for a in night["alerts"]
            if a["kind"] == kind and a["stamp_ns"] > night["start_ns"] + UNPLUGS_S[device] * 1e9
        )
        assert (first["stamp_ns"] - night["start_ns"]) / 1e9 < UNPLUGS_S[device] + 10
    assert any("left camera is down" in banner for banner in night["banners"])
    lost_fix = next(stretch for stretch in survey["redrive"] if "No GNSS fix" in stretch["why"])
    assert UNPLUGGED_S * 3.3 < lost_fix["length_m"] < 15 * 3.3


def test_the_lights_follow_cameras_requests_and_shutdown(night):
    states = {
        key[6:]: (value["1"], value["2"])
        for key, value in night.items()
        if key.startswith("relay ")
    }
    assert states == {
        "surveying": (True, True),
        "without the left camera": (False, True),
        "after the kill": (True, True),
        "on request": (True, False),
        "at the end": (False, False),
    }
    assert night["light answers"] == [True, False, True]


def test_a_late_viewer_sees_the_whole_map(night):
    shown = {key: marker for key, marker in night["markers"].items() if marker}
    for layer in ("yield", "closure", "canopy"):
        points = sum(marker["points"] for key, marker in shown.items() if key.startswith(layer))
        assert points == 2 * len(final_values(night["yield"], []))
    assert {"track", "vehicle", "rows", "redrive", "status"} <= {key.split("/")[0] for key in shown}
    assert {(image["topic"], image["encoding"]) for image in night["preview"]} == {
        ("left/preview", "rgb8"),
        ("right/preview", "rgb8"),
    }
    assert np.hypot(*night["pose"]) < 160


def test_diagnostics_cover_the_kit(night):
    keys = {key for values in night["diagnostics"].values() for key in values}
    assert {
        "rate_hz",
        "dropped_frames",
        "worst_latency_ms",
        "mode",
        "exposure_us",
        "free_gb",
    } <= keys


def test_the_night_replays_as_one_survey_dated_by_gnss(night, tmp_path):
    results = tmp_path / "night"
    results.mkdir()
    for number in (1, 2):  # the copies without images, which are quicker
        (results / f"bag_000{number}").symlink_to(Path(night["night"], f"results_000{number}"))
    summary = replay(results, tmp_path / "survey")
    assert summary["started_utc"].startswith("2026-09-06T08:00")
    assert summary["simulated"]
    assert summary["windows"] > 65
    assert [problem.split("/")[0] for problem in summary["problems"]] == ["bag_0001"]
