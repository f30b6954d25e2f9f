import json
import shutil

import numpy as np
import pytest
from rosbags.rosbag2 import Reader
from ruamel.yaml import YAML

from tests.support.results import read_csv, read_topic
from tests.support.row_drive import START_S, write_row_drive
from vinescan.bags import encode, topics
from vinescan.bags.importer import epoch_ns_in_name
from vinescan.bags.reader import BagReader
from vinescan.bags.writer import BagWriter
from vinescan.errors import VinescanError
from vinescan.perception.images import encode_jpeg
from vinescan.settings import Settings
from vinescan.survey.replay import replay


def copy_bag(source, target, keep=lambda message: message, **options):
    target.mkdir()
    with BagWriter(target, **options) as bag:
        bag.write_all(filter(None, map(keep, BagReader(source).messages(topics.RECORDED))))
    return target


@pytest.fixture
def images(rendered, tmp_path):
    frames = read_topic(rendered / "bag", "/vinescan/right/image/compressed")[32:72]
    for index, frame in enumerate(frames):
        (tmp_path / f"{index:02}.jpg").write_bytes(frame.data.tobytes())
    return sorted(tmp_path.glob("*.jpg"))


def test_import_keeps_bytes_and_times_and_one_bad_frame_costs_one(vinescan, images, tmp_path):
    images[20].write_bytes(images[20].read_bytes()[:5000])
    images[25].write_bytes(b"")
    sources = write_row_drive(images, tmp_path, with_rmc=False)
    vinescan("import", *sources, "--out", tmp_path / "bag")
    frames = read_topic(tmp_path / "bag", "/vinescan/left/image/compressed")
    assert [frame.data.tobytes() for frame in frames] == [path.read_bytes() for path in images]
    assert (frames[0].header.stamp.sec, frames[0].header.stamp.nanosec) == (START_S, 10**8)
    info = read_topic(tmp_path / "bag", "/vinescan/left/camera_info")[0]
    assert (info.width, info.height, round(info.k[0])) == (720, 1280, 924)

    arguments = ["replay", tmp_path / "bag", "--out", tmp_path / "survey"]
    assert "--row-spacing" in vinescan(*arguments, succeeds=False).stderr
    assert "4 corrupt" in vinescan(*arguments, "--row-spacing", 3).stdout
    summary = json.loads((tmp_path / "survey/summary.json").read_text())
    assert (summary["frames_total"], summary["frames_analyzed"], summary["frames_used"]) == (
        80,
        76,
        76,
    )
    assert {row["row"] for row in read_csv(tmp_path / "survey/windows.csv")} == {"1", "2"}


def test_import_refuses_a_log_from_another_night(vinescan, images, tmp_path):
    write_row_drive(images, tmp_path)
    (tmp_path / "later").mkdir()
    shutil.copy(images[0], tmp_path / "later" / f"{START_S + 86400}.jpg")
    arguments = [
        "--left",
        tmp_path / "later",
        "--gnss",
        tmp_path / "track.nmea",
        "--out",
        tmp_path / "bag",
    ]
    assert "No image was taken while" in vinescan("import", *arguments, succeeds=False).stderr
    assert not (tmp_path / "bag").exists()


@pytest.mark.parametrize(
    "stem",
    ["a1_1757030400.25", "1757030400250", "x-2-1757030400250000_left", "1757030400250000000"],
)
def test_epoch_times_in_any_unit(tmp_path, stem):
    assert epoch_ns_in_name(tmp_path / f"{stem}.jpg") == 1_757_030_400_250_000_000


@pytest.mark.parametrize("stem", ["000300", "frame", "20250905_213000", "20250905213000"])
def test_other_numbers_are_not_taken_for_times(tmp_path, stem):
    with pytest.raises(VinescanError, match="time since 1970"):
        epoch_ns_in_name(tmp_path / f"{stem}.jpg")


def test_splits_stand_alone_and_replay_as_one(unrendered, tmp_path):
    bag = copy_bag(unrendered / "bag", tmp_path / "split", split_bytes=80_000)
    information = YAML(typ="safe").load(bag / "metadata.yaml")["rosbag2_bagfile_information"]
    assert len(information["relative_file_paths"]) > 10
    assert BagReader(bag / "vinescan_7.mcap").settings().kit.row_spacing_m == 3
    assert (
        replay(bag, tmp_path / "a")["blocks"]
        == replay(unrendered / "bag", tmp_path / "b")["blocks"]
    )
    (bag / "vinescan_3.mcap").unlink()
    assert replay(bag, tmp_path / "c")["problems"] == ["vinescan_3.mcap is missing from the bag."]


def test_another_library_opens_the_bag(rendered_survey):
    with Reader(rendered_survey / "bag") as reader:
        types = {connection.topic: connection.msgtype for connection in reader.connections}
        assert sum(1 for _ in reader.messages()) == reader.message_count > 500
    assert types["/vinescan/yield"] == "vinescan_msgs/msg/YieldWindow"


def test_a_cut_off_bag_gives_what_it_has_and_says_so(vinescan, rendered, tmp_path):
    whole = (rendered / "bag/vinescan_0.mcap").read_bytes()
    (tmp_path / "cut.mcap").write_bytes(whole[: len(whole) // 3])
    result = vinescan("replay", tmp_path / "cut.mcap", "--out", tmp_path / "survey")
    assert "cut.mcap is cut off" in result.stderr
    assert "cut.mcap is cut off" in (tmp_path / "survey/report.html").read_text(encoding="utf-8")
    assert {row["sides"] for row in read_csv(tmp_path / "survey/windows.csv")} == {"1"}


def test_a_bag_cut_or_damaged_anywhere_never_crashes(unrendered, tmp_path):
    whole, rng = (unrendered / "bag/vinescan_0.mcap").read_bytes(), np.random.default_rng(0)
    for length in [9, 20, 50, 500, *rng.integers(len(whole), size=8)]:
        for tail in (b"", bytes(300), rng.bytes(300)):
            (tmp_path / "bag.mcap").write_bytes(whole[:length] + tail)
            reader = BagReader(tmp_path / "bag.mcap")
            list(reader.messages(topics.RECORDED))
            assert reader.problems


def test_bags_that_cannot_be_surveyed_name_the_cause(vinescan, unrendered, tmp_path):
    source = unrendered / "bag"
    (tmp_path / "empty").mkdir()
    (tmp_path / "zero.mcap").touch()
    (tmp_path / "notes.txt").write_text("rows 1 to 4")
    (tmp_path / "stump.mcap").write_bytes((source / "vinescan_0.mcap").read_bytes()[:200])
    newer = encode.settings_message(Settings.model_construct(format=2), 1)
    copy_bag(source, tmp_path / "newer", lambda m: newer if m.topic == topics.SETTINGS else m)
    copy_bag(source, tmp_path / "silent", lambda _: None)
    copy_bag(source, tmp_path / "blind", lambda m: m.topic not in topics.OBSERVATIONS and m)
    copy_bag(source, tmp_path / "lost", lambda m: m.topic != topics.FIX and m)
    causes = {
        "absent": "does not exist",
        "empty": "has no .mcap, .db3 or .bag file",
        "zero.mcap": "is empty",
        "notes.txt": "not a bag",
        "stump.mcap": "cut off",
        "newer": "upgrade Vinescan",
        "silent": "holds no messages",
        "blind": "no camera frames",
        "lost": "no GNSS fix",
    }
    for name, cause in causes.items():
        assert (
            cause in vinescan("replay", name, "--out", "out", cwd=tmp_path, succeeds=False).stderr
        )
    assert not list(tmp_path.glob("*out*"))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("rosbag2/mcap_talker", "no NavSatFix. Its topics are /rosout, /topic"),
        ("rosbag2/mcap_multiple_files", "no camera images"),
        ("rosbag2/sqlite3_talker", "no NavSatFix. Its topics are /rosout, /topic"),
        ("ros1_compressed/compressed.bag", "which way each camera faced"),
    ],
)
def test_foreign_bags_name_the_cause(data, tmp_path, name, cause):
    with pytest.raises(VinescanError, match=cause):
        replay(data / "bags" / name, tmp_path / "survey")


def test_recorded_observations_stand_in_for_missing_images(rendered, rendered_survey, tmp_path):
    bag = copy_bag(rendered_survey / "bag", tmp_path / "bag")
    black = encode_jpeg(np.zeros((1280, 720, 3), np.uint8))
    used = [row for row in read_csv(rendered_survey / "frames.csv") if not row["left_out"]][20]
    (tmp_path / "extra").mkdir()
    with BagWriter(tmp_path / "extra") as extra:
        extra.write(
            encode.frame_message(encode.Frame(used["camera"], int(used["stamp_ns"]), black))
        )
    shutil.move(tmp_path / "extra/vinescan_0.mcap", bag / "vinescan_1.mcap")
    before = json.loads((rendered_survey / "summary.json").read_text())
    after = replay(bag, tmp_path / "survey")
    assert (
        after["frames_total"]
        == before["frames_total"]
        == len(read_csv(rendered / "truth_frames.csv"))
    )
    assert after["frames_used"] == before["frames_used"] - 1  # the image outranks its observation
