import errno
import threading
import time

import numpy as np
import pytest
from mcap.reader import make_reader

from vinescan.bags import encode, topics
from vinescan.bags.reader import BagReader
from vinescan.bags.writer import BagWriter
from vinescan.health import ERROR
from vinescan.kit import recorder as recorder_module
from vinescan.kit.frame_queue import FrameQueue
from vinescan.kit.night import Night
from vinescan.kit.recorder import Recorder
from vinescan.perception.observation import CLUSTER, Observation
from vinescan.perception.perceiver import Frame
from vinescan.settings import Kit, Settings


def start(folder, **recording):
    devices = {"cameras": {"left": {"serial": "1"}}, "gnss": {"port": "unused"}}
    kit = Kit(
        row_spacing_m=3, recording={"folder": str(folder), "reserve_gb": 0, **recording}, **devices
    )
    night = Night.start(Settings(kit=kit))
    recorder = Recorder(kit.recording, night.new_bags)
    recorder.submit(encode.settings_message(night.settings, 1))
    return night, recorder


def submit(recorder, stamps, reason=""):
    for stamp in stamps:
        recorder.submit(encode.frame_message(Frame("left", stamp, bytes(100_000))))
        if reason is not None:
            seen = Observation("left", stamp, 720, 1280, np.empty(0, CLUSTER), "", "", reason)
            recorder.submit(encode.observation_message(seen))


def stamps(folder, wanted=topics.IMAGES):
    return [message.stamp_ns for message in BagReader(folder).messages(wanted)]


def wait_for(condition):
    deadline_s = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("mode", "expected"), [("all", [1, 2, 3]), ("kept", [1, 3]), ("results", [])]
)
def test_the_modes(tmp_path, mode, expected):
    night, recorder = start(tmp_path, mode=mode)
    for stamp, reason in ((1, ""), (2, "too_dark"), (3, None)):  # perception dropped the third
        submit(recorder, [stamp], reason)
    recorder.close()
    assert stamps(night.folder) == expected
    assert stamps(night.folder, topics.OBSERVATIONS) == [1, 2]
    assert [seen.stamp_ns for seen in night.recorded_results()] == [1, 2]


def test_every_start_gets_new_folders(tmp_path):
    (first, recorder), (second, other) = start(tmp_path), start(tmp_path)
    recorder.close()
    other.close()
    assert (first.folder.name, second.folder.name) == ("night_0001", "night_0002")
    assert first.new_bags().everything == first.folder / "bag_0002"


def test_a_power_cut_leaves_a_bag_that_recover_makes_whole(vinescan, tmp_path):
    night, recorder = start(tmp_path, split_mb=1)
    submit(recorder, range(1, 26))
    bag = night.folder / "bag_0001"
    wait_for(lambda: (bag / "vinescan_2.mcap").exists() and len(stamps(bag)) == 25)  # never closed
    submit(recorder, [26])
    wait_for(lambda: len(stamps(bag)) == 26)
    last = bag / "vinescan_2.mcap"
    last.write_bytes(last.read_bytes()[:-50_000])
    before = {path: path.read_bytes() for path in bag.iterdir()}
    output = vinescan("recover", bag, "--out", tmp_path / "whole").stdout
    assert "vinescan_2.mcap is cut off" in output
    assert " 0 bytes" not in output
    assert before == {path: path.read_bytes() for path in bag.iterdir()}
    with (tmp_path / "whole/vinescan_0.mcap").open("rb") as file:
        indexed = make_reader(file, validate_crcs=True).iter_messages([topics.IMAGE["left"].name])
        assert [message.log_time for _, _, message in indexed] == list(range(1, 26))
    assert (
        "already exists"
        in vinescan("recover", bag, "--out", tmp_path / "whole", succeeds=False).stderr
    )


def test_recover_keeps_other_programs_topics(vinescan, data, tmp_path):
    vinescan("recover", data / "bags/rosbag2/mcap_talker", "--out", tmp_path / "copy")
    original, copy = (
        list(BagReader(bag).all_messages())
        for bag in (data / "bags/rosbag2/mcap_talker", tmp_path / "copy")
    )
    assert len(original) == 20
    assert copy == original


@pytest.mark.parametrize(("limit_bytes", "is_lossless"), [(2**28, True), (10**6, False)])
def test_a_stalled_disk_never_blocks_and_any_gap_is_reported(
    tmp_path, monkeypatch, limit_bytes, is_lossless
):
    disk, write = threading.Event(), BagWriter.write
    monkeypatch.setattr(BagWriter, "write", lambda *arguments: (disk.wait(), write(*arguments)))
    monkeypatch.setattr(recorder_module, "MAX_QUEUED_BYTES", limit_bytes)
    night, recorder = start(tmp_path)
    submit(recorder, range(1, 151))  # five seconds of frames, and it returns with the disk stuck
    (status,) = recorder.statuses()
    disk.set()
    recorder.close()
    assert (status.level < ERROR) == is_lossless == (len(stamps(night.folder)) == 150)
    assert status.values["dropped_messages"] == 150 - len(stamps(night.folder))
    assert len(stamps(night.folder, topics.OBSERVATIONS)) == 150


def test_below_the_reserve_images_stop_and_results_go_on(tmp_path, monkeypatch):
    free = [9 * 10**9]
    monkeypatch.setattr(recorder_module, "free_bytes", lambda _: free[0])
    night, recorder = start(tmp_path, reserve_gb=5)
    submit(recorder, [1])
    wait_for(lambda: recorder.statuses()[0].message == "9 GB free" and stamps(night.folder))
    free[0] = 4 * 10**9
    wait_for(lambda: "nearly full" in recorder.statuses()[0].message)
    submit(recorder, [2])
    recorder.close()
    assert (stamps(night.folder), stamps(night.folder, topics.OBSERVATIONS)) == ([1], [1, 2])


def test_after_a_disk_error_recording_goes_on_in_a_new_bag(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(recorder_module, "RETRY_S", 0)
    night, recorder = start(tmp_path)
    submit(recorder, [1])
    wait_for(lambda: recorder.statuses()[0].message and stamps(night.folder))
    with monkeypatch.context() as broken:
        broken.setattr(BagWriter, "flush", fail)
        wait_for(lambda: "Recording has stopped. Input/output" in recorder.statuses()[0].message)
    submit(recorder, [2])
    recorder.close()
    assert stamps(night.folder) == [1, 2]
    assert BagReader(night.folder / "bag_0002").settings() == night.settings


def test_overloaded_perception_keeps_the_newest_frames_and_counts_the_rest():
    gate, done, failures = threading.Event(), [], []
    frames = FrameQueue(
        lambda frame: (gate.wait(), done.append(frame.stamp_ns)), 6, failures.append
    )
    for stamp in range(300):
        frames.submit(Frame("left", stamp, b""))
    gate.set()
    frames.close()
    assert sorted(done)[-6:] == list(range(294, 300))
    assert (len(done) + frames.dropped, failures) == (300, [])
    assert frames.dropped > 200
