"""The nodes as colcon installs them, as separate processes on real rclpy."""

from tests.support.environments import ROOT, ROS_INSTALL, ROS_VENV, run_graph
from tests.support.results import WINDOW_FIELDS, YIELD_FIELDS, final_values, read_topic
from tests.support.row_drive import write_row_drive


def play_and_compare(vinescan, bag, folder, frames, **options):
    heard, log = run_graph(bag, folder, *(f"{name}:={value}" for name, value in options.items()))
    assert set(heard["exit_codes"].values()) == {0}, log
    assert len(heard["observation"]) == frames
    flags = [
        word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", value)
    ]
    vinescan("replay", bag, "--out", folder / "survey", *flags, python=ROS_VENV / "bin/python")
    finals = {}
    for topic, fields in WINDOW_FIELDS.items():
        finals[topic] = final_values(
            read_topic(folder / "survey/bag", f"/vinescan/{topic}"), fields
        )
        assert final_values(heard[topic], fields) == finals[topic]
        assert (
            final_values(read_topic(folder / "recorded", f"/vinescan/{topic}"), fields)
            == finals[topic]
        )
    assert (
        heard["yield"][0]["heard_s"] < heard["observation"][-1]["heard_s"]
    )  # live, not at the end
    return finals


def test_real_night_frames_give_live_what_replay_gives(vinescan, data, tmp_path):
    images = sorted((data / "night_row").glob("*.jpg"), reverse=True)  # they face right
    vinescan("import", *write_row_drive(images, tmp_path), "--out", tmp_path / "bag")
    finals = play_and_compare(vinescan, tmp_path / "bag", tmp_path, 360, row_spacing=3)
    assert len(finals["yield"]) == 16
    recorded = read_topic(tmp_path / "recorded", "/vinescan/left/image/compressed")
    assert [frame.data.tobytes() for frame in recorded] == [path.read_bytes() for path in images]


def test_a_simulated_drive_gives_live_closure_and_tonnes(vinescan, rendered, tmp_path):
    frames = len((rendered / "truth_frames.csv").read_text().splitlines()) - 1
    files = {"blocks": rendered / "blocks.geojson", "calibration": ROOT / "calibration/yield.yaml"}
    finals = play_and_compare(vinescan, rendered / "bag", tmp_path, frames, **files)
    assert [80 < closure_pct < 100 for _, closure_pct, *_ in finals["closure"].values()] == [
        True
    ] * 3
    assert all(values[YIELD_FIELDS.index("yield_t_ha")] > 1 for values in finals["yield"].values())


def test_a_missing_bag_is_a_message(tmp_path):
    heard, log = run_graph(tmp_path / "absent", tmp_path)
    assert heard["exit_codes"]["player"] == 1
    assert "does not exist" in log
    assert not (tmp_path / "recorded").exists()


def test_the_recorder_leaves_an_existing_bag_alone(rendered, tmp_path):
    (tmp_path / "recorded").mkdir()
    (tmp_path / "recorded/vinescan_0.mcap").write_text("last night")
    heard, log = run_graph(rendered / "bag", tmp_path)
    assert heard["exit_codes"]["recorder"] == 1
    assert "already exists" in log
    assert (tmp_path / "recorded/vinescan_0.mcap").read_text() == "last night"


def test_colcon_installs_the_launch_file_models_and_examples():
    share = ROS_INSTALL / "vinescan/share/vinescan"
    for name in ("launch/replay.launch.py", "models/scout.onnx", "calibration/kit.yaml"):
        assert (share / name).read_bytes() == (ROOT / name).read_bytes()
