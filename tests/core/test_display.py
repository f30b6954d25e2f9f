import numpy as np
import pytest
from ruamel.yaml import YAML

from tests.support.environments import ROOT
from vinescan.bags import topics
from vinescan.bags.cdr import typestore
from vinescan.display.map_view import MapView
from vinescan.display.shapes import VIEW_FRAME
from vinescan.display.transforms import OPTICAL
from vinescan.health import Alert
from vinescan.mapping.inputs import PublishedWindow
from vinescan.mapping.live import WindowFeed
from vinescan.mapping.redrive import redrive_stretches
from vinescan.simulation.drive import Drive
from vinescan.simulation.scenario import Scenario
from vinescan.simulation.scoring import map_drive
from vinescan.simulation.vineyard import Vineyard

SCENARIO = Scenario(seed=61, rows=4, gnss="rtk", alleys=(0, 1))


@pytest.fixture
def mapped():
    return map_drive(Drive(Vineyard(SCENARIO)), with_row_lines=True)


def markers_in(messages):
    arrays = [
        typestore().deserialize_cdr(message.data, topics.MARKERS.type) for message in messages
    ]
    return [marker for array in arrays for marker in array.markers]


def test_markers_are_unique_local_and_sent_only_when_they_change(mapped):
    mapper, windows = mapped
    view = MapView(mapper)
    markers = markers_in(view.messages(windows))
    assert len({(marker.ns, marker.id) for marker in markers}) == len(markers)
    assert max(np.hypot(point.x, point.y) for marker in markers for point in marker.points) < 50
    by_width = {m.scale.x: len(m.points) // 2 for m in markers if m.ns == "yield" and m.points}
    assert by_width == {1.8: 6, 0.7: 6}  # row 1 from both sides, row 2 from one
    assert view.messages(windows) == []
    assert len(markers_in(view.messages(windows, everything=True))) == len(markers)


@pytest.mark.parametrize(("side", "lengths_m"), [("right", [9.9]), ("left", [])])
def test_a_stretch_is_marked_only_if_the_camera_faced_a_row(mapped, side, lengths_m):
    mapper, _ = mapped
    start_ns = SCENARIO.start_ns + 4 * 10**9
    for held_s in (3, 1):  # in any order
        mapper.add(
            Alert(f"{side} view", side, "Dark", start_ns, start_ns + held_s * 10**9, True, True)
        )
    assert [stretch.length_m for stretch in redrive_stretches(mapper)] == pytest.approx(
        lengths_m, abs=0.7
    )


def test_a_restarted_mapper_withdraws_what_no_longer_stands(mapped):
    mapper, windows = mapped
    feed = WindowFeed(mapper)
    for window_id in ("simulated:9:w1", windows[0].window_id):
        feed.inherit(PublishedWindow(window_id, "simulated", "9", 1))
    withdrawn, *rest = feed.news(settle=True)
    assert (withdrawn.window_id, withdrawn.frames, rest) == ("simulated:9:w1", 0, windows)


@pytest.mark.parametrize(("side", "outward"), [("left", 1), ("right", -1)])
def test_optical_frames_look_out_with_y_down(side, outward):
    *axis, w = OPTICAL[side]
    turned = [v + 2 * np.cross(axis, np.cross(axis, v) + w * v) for v in np.eye(3)]
    np.testing.assert_allclose(turned[1:], [[0, 0, -1], [0, outward, 0]], atol=1e-9)


def test_the_rviz_configuration_names_our_topics_and_frame():
    manager = YAML(typ="safe").load(ROOT / "launch/vinescan.rviz")["Visualization Manager"]
    assert manager["Global Options"]["Fixed Frame"] == VIEW_FRAME
    shown = {
        (display["Topic"]["Value"], display["Topic"]["Depth"]) for display in manager["Displays"]
    }
    assert shown == {
        (topic.name, topic.depth) for topic in (topics.MARKERS, *topics.PREVIEW.values())
    }
