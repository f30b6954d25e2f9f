"""Several bags, an interrupted replay, and a cluster: each must change nothing."""

import os
import signal
import subprocess
import sys
import time

import pytest
from distributed import LocalCluster

from tests.support.results import read_csv
from vinescan.bags import encode, topics
from vinescan.bags.decode import decode
from vinescan.bags.reader import BagReader
from vinescan.bags.series import shifted
from vinescan.bags.writer import BagWriter
from vinescan.errors import VinescanError
from vinescan.perception.models import MODELS_FOLDER
from vinescan.survey.options import Options
from vinescan.survey.replay import replay


def write_bag(folder, messages):
    folder.mkdir()
    with BagWriter(folder) as bag:
        bag.write_all(messages)
    return folder


def windows_of(survey):
    return [{**window, "stamp_ns": None} for window in read_csv(survey / "windows.csv")]


def test_bags_with_clocks_of_their_own_make_one_survey_in_any_order(unrendered, tmp_path):
    settings, *messages = BagReader(unrendered / "bag").messages(topics.RECORDED)
    halves = messages[: len(messages) // 2], messages[len(messages) // 2 :]
    bags = []
    for name, half in zip("ab", halves):  # each from a computer that had just booted in 1970
        since_boot = [shifted(m, (60 - half[0].stamp_ns // 10**9) * 10**9) for m in half]
        bags.append(write_bag(tmp_path / name, [settings._replace(stamp_ns=0), *since_boot]))
    whole = replay(unrendered / "bag", tmp_path / "whole")
    joined = replay([bags[1], bags[0], bags[1]], tmp_path / "joined")
    assert joined["started_utc"] == whole["started_utc"]
    assert windows_of(tmp_path / "joined") == windows_of(tmp_path / "whole")

    with pytest.raises(VinescanError, match="at the same time"):
        replay([unrendered / "bag", bags[1]], tmp_path / "twice")
    recorded = decode(settings.topic, settings.data)
    other = recorded.model_copy(
        update={"kit": recorded.kit.model_copy(update={"row_spacing_m": 2})}
    )
    narrow = write_bag(tmp_path / "narrow", [encode.settings_message(other, 1), *halves[1]])
    with pytest.raises(VinescanError, match="different mounts"):
        replay([bags[0], narrow], tmp_path / "mixed")


def test_a_killed_replay_resumes(rendered, rendered_survey, tmp_path):
    command = [
        sys.executable,
        "-m",
        "vinescan",
        "replay",
        rendered / "bag",
        "--out",
        tmp_path / "out",
    ]
    process, journal = subprocess.Popen(command), tmp_path / ".out.resume"
    while not (journal.exists() and journal.stat().st_size > 20_000):
        assert process.poll() is None
        time.sleep(0.02)
    process.send_signal(signal.SIGSTOP)
    with pytest.raises(VinescanError, match="Another replay"):
        replay(rendered / "bag", tmp_path / "out")
    process.send_signal(signal.SIGCONT)
    time.sleep(0.2)  # to finish its commit
    process.kill()
    process.wait()
    summary = replay(rendered / "bag", tmp_path / "out")
    assert 0 < summary["frames_resumed"] < summary["frames_total"]
    assert windows_of(tmp_path / "out") == windows_of(rendered_survey)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_cluster_that_loses_a_worker_gives_the_same_survey(rendered, rendered_survey, tmp_path):
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        victims = [next(iter(cluster.workers.values())).pid]

        def kill_one(share_done):
            if share_done > 0.6 and victims:
                os.kill(victims.pop(), signal.SIGKILL)

        options = Options(models=[MODELS_FOLDER / "berry.onnx"])  # as the user's own would travel
        where = {"on_progress": kill_one, "scheduler": cluster.scheduler_address}
        replay(rendered / "bag", tmp_path / "out", options, **where)
    assert not victims
    assert read_csv(tmp_path / "out/frames.csv") == read_csv(rendered_survey / "frames.csv")
    assert windows_of(tmp_path / "out") == windows_of(rendered_survey)
