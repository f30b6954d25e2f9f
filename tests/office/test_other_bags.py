"""Bags that another library wrote, with another recorder's topics."""

import cv2
import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from tests.support.results import read_topic
from vinescan.bags import topics
from vinescan.bags.decode import decode
from vinescan.bags.foreign import TopicChoice
from vinescan.bags.reader import BagReader
from vinescan.errors import VinescanError
from vinescan.perception.images import JpegPicture
from vinescan.survey.options import Options
from vinescan.survey.replay import replay

STORE = get_typestore(Stores.ROS2_HUMBLE)
RENAMED = {
    "/vinescan/right/image/compressed": "/cam_right/color/image_raw/compressed",
    "/vinescan/right/camera_info": "/cam_right/color/camera_info",
    "/vinescan/gnss/fix": "/gps/fix",
}


@pytest.fixture(scope="module")
def messages(rendered):
    """Two seconds beside the row."""
    found = [(new, m) for old, new in RENAMED.items() for m in read_topic(rendered / "bag", old)]
    stamped = [(m.header.stamp.sec * 10**9 + m.header.stamp.nanosec, t, m) for t, m in found]
    start_ns = stamped[36][0]
    return sorted((m for m in stamped if 0 <= m[0] - start_ns < 2e9), key=lambda m: m[0])


def write_bag(path, messages, storage="SQLITE3", compression=None):
    if storage == "ROS1":
        writer = rosbag1.Writer(path)
        writer.set_compression(writer.CompressionFormat.LZ4)
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
        if compression:
            writer.set_compression(
                rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD
            )
    store, connections = get_typestore(Stores.ROS1_NOETIC) if storage == "ROS1" else STORE, {}
    with writer:
        for stamp_ns, topic, message in messages:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            data = STORE.serialize_cdr(message, kind)
            writer.write(
                connections[topic],
                stamp_ns,
                STORE.cdr_to_ros1(data, kind) if storage == "ROS1" else data,
            )
    return path


def read(path, **choice):
    reader = BagReader(path, choice=TopicChoice(**choice))
    return [decode(m.topic, m.data) for m in reader.messages(topics.RECORDED)], reader.problems


@pytest.fixture(scope="module")
def plain(messages, tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("plain") / "bag", messages)


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        ("MCAP", None),
        ("MCAP", "STORAGE"),
        ("MCAP", "FILE"),
        ("SQLITE3", "FILE"),
        ("SQLITE3", "MESSAGE"),
        ("ROS1", None),
    ],
)
def test_every_storage_gives_the_same_messages(messages, plain, tmp_path, storage, compression):
    bag = write_bag(tmp_path / "drive.bag", messages, storage, compression)
    expected = read(plain)
    assert len(expected[0]) == len(messages)
    assert read(bag) == expected
    if bag.is_dir():
        (bag / "metadata.yaml").unlink()
        assert read(bag) == expected


def test_raw_images_on_their_side_give_the_same_survey(vinescan, messages, plain, tmp_path):
    lying = []
    for stamp_ns, topic, message in messages:
        if "compressed" in topic:
            bgr = np.rot90(cv2.imdecode(message.data, cv2.IMREAD_COLOR))
            rows = np.pad(bgr.reshape(720, -1), ((0, 0), (0, 8)))
            fields = message.header, 720, 1280, "bgr8", 0, rows.shape[1], rows.ravel()
            lying.append((stamp_ns, "/usb/image", STORE.types["sensor_msgs/msg/Image"](*fields)))
        elif "fix" in topic:
            lying += [(stamp_ns, name, message) for name in (topic, "/ekf/fix")]
    bag = write_bag(tmp_path / "raw", lying, "MCAP")
    arguments = ["replay", bag, "--row-spacing", 3, "--out", tmp_path / "a"]
    assert "--left-topic, --right-topic" in vinescan(*arguments, succeeds=False).stderr
    with pytest.raises(VinescanError, match=r"/ekf/fix, /gps/fix. Choose with --fix-topic"):
        read(bag, right="usb/image")
    named = ["--right-topic", "/usb/image", "--fix-topic", "/gps/fix", "--rotate", "right=90"]
    assert "69.4 degrees" in vinescan(*arguments, *named).stderr
    again = replay(tmp_path / "a/bag", tmp_path / "again")
    expected = replay(plain, tmp_path / "b", Options(row_spacing_m=3))
    assert again["frames_used"] == expected["frames_used"] > 20
    areas_m2 = [summary["blocks"][0]["fruit_area_m2"] for summary in (again, expected)]
    assert areas_m2[0] == pytest.approx(areas_m2[1], rel=0.04)
    assert expected["started_utc"].startswith("2026-09")


@pytest.mark.parametrize(
    ("encoding", "tile"),
    [
        ("bayer_rggb8", [[200, 100], [100, 30]]),
        ("bayer_bggr8", [[30, 100], [100, 200]]),
        ("bayer_gbrg8", [[100, 30], [200, 100]]),
        ("bayer_grbg8", [[100, 200], [30, 100]]),
    ],
)
def test_bayer_images_keep_their_colours(messages, tmp_path, encoding, tile):
    stamp_ns, _, message = messages[0]
    fields = message.header, 32, 32, encoding, 0, 32, np.tile(np.uint8(tile), (16, 16)).ravel()
    image = STORE.types["sensor_msgs/msg/Image"](*fields)
    (_, frame), _ = read(write_bag(tmp_path / "bag", [(stamp_ns, "/left/image", image)]))
    assert JpegPicture(frame.jpeg).rgb()[16, 16].tolist() == pytest.approx([200, 100, 30], abs=3)


@pytest.mark.parametrize("name", ["mcap_talker", "sqlite3_talker"])
def test_the_talker_bags_are_not_read_as_empty(data, name):
    assert len(list(BagReader(data / "bags/rosbag2" / name).all_messages())) == 20


def test_real_ros_1_bags(data):
    fixes, _ = read(data / "bags/ros1_navsatfix_husky/test1.bag")
    assert (len(fixes), fixes[0].latitude) == (989, 42.375812)
    spot = data / "bags/ros1_compressed/compressed.bag"
    with pytest.raises(VinescanError, match=r"hand_color.*--left-topic"):
        read(spot)
    (info, frame), _ = read(spot, left="/spot/camera/hand_color/image/compressed")
    assert JpegPicture(frame.jpeg).width_px == info.intrinsics.width_px > 100
    realsense = data / "bags/realsense_bag/single_depth_color_640x480.bag"
    items, problems = read(realsense, left="/device_0/sensor_1/Color_0/image/data")
    assert JpegPicture(items[-1].jpeg).rgb().shape == (480, 640, 3)
    assert (items[0].intrinsics.focal_x_px, problems) == (pytest.approx(615, abs=15), set())


def test_a_cut_off_sqlite_file_says_so(plain, tmp_path):
    whole = next(plain.glob("*.db3")).read_bytes()
    (tmp_path / "cut.db3").write_bytes(whole[: len(whole) // 2])
    assert "cut off" in " ".join(read(tmp_path / "cut.db3")[1])
