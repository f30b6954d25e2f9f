import datetime
import functools
import json
import random

import numpy as np
import pytest

from vinescan.blocks import read_blocks
from vinescan.errors import VinescanError
from vinescan.geodesy import LocalPlane
from vinescan.mapping.accounting import frame_fates
from vinescan.mapping.frames import REASONS
from vinescan.mapping.inputs import CameraInfo, Position, Velocity
from vinescan.mapping.live import WindowFeed
from vinescan.mapping.mapper import Mapper
from vinescan.mapping.track import build_track
from vinescan.optics import Intrinsics
from vinescan.perception.observation import Observation, unmeasured_clusters
from vinescan.settings import Calibration, Camera, Cameras, Kit, Mount, Settings
from vinescan.settings.calibration import Errors, Group
from vinescan.simulation.drive import Drive
from vinescan.simulation.scenario import Event, Scenario
from vinescan.simulation.scoring import fruit_area_m2, map_drive, mapper_inputs, score_placement
from vinescan.simulation.truth import true_windows
from vinescan.simulation.vineyard import Vineyard

with_and_without_lines = pytest.mark.parametrize("lines", [True, False], ids=["lines", "track"])
PLANE = LocalPlane(10.0, 45.0)
GROUP = Group(name="all", blocks=["1"], weight_at="harvest", factor=30)


@functools.lru_cache(maxsize=None)
def block(name="straight"):
    south = {"latitude": -34.6, "longitude": 179.9999, "date": datetime.date(2026, 3, 5)}
    shapes = {
        "straight": {"seed": 21, "row_bearing_deg": 203},
        "curved": {
            "seed": 22,
            "row_bearing_deg": 341,
            "curve_radius_m": 50,
            "row_spacing_m": 2.5,
            **south,
        },
    }
    return Vineyard(Scenario(rows=4, row_length_m=40, gnss="rtk", **shapes[name]))


def drive(name="straight", **changes):
    return Drive(block(name).driven_with(**changes))


@functools.lru_cache(maxsize=None)
def plain_windows(lines):
    return map_drive(drive(), lines)[1]


def test_a_long_drive_mapped_as_it_goes_equals_one_mapped_at_once():
    events = (
        Event(pass_index=2, along_m=140, stop_s=70, reverse_m=8),
        Event(pass_index=4, along_m=60, fix_loss_s=4),
    )
    scenario = Scenario(seed=23, rows=5, row_length_m=170, speed_m_s=8, events=events)
    items = list(mapper_inputs(Drive(Vineyard(scenario)), False))
    items.sort(key=lambda item: getattr(item, "stamp_ns", 0))
    items.append(items.pop(len(items) // 5))  # one that comes very late
    live, heard = Mapper(), {}
    feed = WindowFeed(live)
    for number, item in enumerate(items, start=1):
        live.add(item)
        if number % 173 == 0 or number == len(items):
            heard.update({w.window_id: w for w in feed.news(settle=number == len(items))})
    at_once = Mapper()
    for item in items:
        at_once.add(item)
    assert {w for w in heard.values() if w.frames} == set(at_once.windows())
    assert len(at_once.passes) == 6
    whole = build_track(live._positions.records, live._velocities.records, live.plane)
    np.testing.assert_allclose(live.track.speed_m_s, whole.speed_m_s, atol=1e-6)
    assert (live.track.is_turning == whole.is_turning).all()


def mapped(items):
    mapper = Mapper()
    for item in items:
        mapper.add(item)
    return mapper


def by_id(windows):
    return {window.window_id: window for window in windows}


def straight_run(settings, start=0j, heading=1j, seconds=10, start_s=0, plane=PLANE):
    """At 2 m/s. Left frames hold one 100 px square in the middle; right ones are empty."""
    yield settings
    for side in ("left", "right"):
        yield CameraInfo(side, 0, Intrinsics(800, 1200, 1000, 1000, 400, 600))
    for step in range(10 * seconds + 1):
        stamp_ns = (10 * start_s + step + 1) * 10**8
        ((longitude, latitude),) = plane.to_degrees(np.full(2, start + heading * 0.2 * step))[:1]
        yield Position(stamp_ns, longitude, latitude, 0.02)
        for side, boxes in (("left", [[350, 500, 450, 600]]), ("right", np.empty((0, 4)))):
            clusters = unmeasured_clusters(np.array(boxes), np.ones(len(boxes)))
            clusters["closure_pct"] = 80
            yield Observation(side, stamp_ns, 800, 1200, clusters, "scout-a", "berry-a")


def test_a_case_worked_by_hand():
    cameras = Cameras(left=Camera(left_m=0.3, forward_m=-1))
    kit = Kit(
        row_spacing_m=3, fruit_zone_half_width_m=0.2, antenna=Mount(left_m=0.4), cameras=cameras
    )
    errors = Errors(scale_pct=2, patch_pct=4, metre_pct=5**0.5 * 2, one_side_pct=1)  # 5% in all
    calibration = Calibration(groups=[GROUP.model_copy(update={"errors": errors})])
    windows = mapped(straight_run(Settings(kit=kit, calibration=calibration))).windows()
    assert [window.window_id for window in windows] == [f"1:1:w{n}" for n in (1, 2, 3, 4)]
    window = windows[1]
    # Range is 1.5 - 0.3 - 0.2 = 1 m: a 0.01 m2 box in 0.8 m of row. Mid-frame counts twice the
    # frame's mean, and the unseen face is taken to match the seen one.
    assert window.fruit_area_m2_per_m == pytest.approx(0.01 / 0.8 * 2 * 2, rel=1e-3)
    assert window.clusters_per_m == pytest.approx(1 / 0.8 * 2 * 2, rel=1e-3)
    assert window.yield_t_ha == pytest.approx(5.0, rel=1e-3)
    assert window.yield_low_t_ha == pytest.approx(5.0 * (1 - 1.645 * 0.05), rel=1e-3)
    assert (window.sides, window.closure_pct) == (1, pytest.approx(80))
    # Heading north, left is west. The antenna is 0.4 m left of mid-alley, the camera 1 m behind it.
    (middle,) = PLANE.to_metres(window.longitude, window.latitude)
    assert middle == pytest.approx(-1.1 + (7.5 - 1 - 0.05) * 1j, abs=0.01)


@with_and_without_lines
@pytest.mark.parametrize("name", ["straight", "curved"])
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"alleys": (0, 2, 4, 3, 1)},
        {"alleys": (0, 1, 1, 2, 3, 4), "weave_m": 0.3},
        {
            "events": (
                Event(pass_index=0, along_m=30, reverse_m=20),
                Event(pass_index=3, along_m=3, stop_s=9),
            )
        },
        {
            "events": (
                Event(pass_index=0, along_m=10, fix_loss_s=4),
                Event(pass_index=2, along_m=36, fix_loss_s=9),
            )
        },
    ],
    ids=["plain", "every other alley", "repeated alley", "reversing", "fix loss"],
)
def test_frames_land_on_the_right_row_and_side(name, changes, lines):
    driven = drive(name, **changes)
    mapper, windows = map_drive(driven, lines)
    facing, used, correct = score_placement(driven, mapper)
    assert correct == used
    assert used > (0.85 if "events" in changes else 0.99) * facing
    truth_m2 = sum(
        window.fruit_area_m2_per_m * window.length_m for window in true_windows(block(name))
    )
    seen_share = sum(w.length_m for w in windows) / sum(
        w.length_m for w in true_windows(block(name))
    )
    assert seen_share > (0.9 if "events" in changes else 0.98)
    assert fruit_area_m2(windows) / seen_share == pytest.approx(truth_m2, rel=0.03)


def test_each_window_matches_the_truth():
    windows, truth = plain_windows(True), true_windows(block())
    assert [(w.row, w.start_m, w.sides) for w in windows] == [
        (str(t.row), t.start_m, 2) for t in truth
    ]
    for window, true in zip(windows, truth):
        assert window.fruit_area_m2_per_m == pytest.approx(true.fruit_area_m2_per_m, rel=0.07)
        assert window.clusters_per_m == pytest.approx(true.visible_clusters_per_m, rel=0.07)
        assert window.closure_pct == pytest.approx(true.closure_pct, abs=2)
        assert (window.longitude, window.latitude) == pytest.approx(true[2:4], abs=1e-7)
        assert window.yield_t_ha is None


@with_and_without_lines
@pytest.mark.parametrize(
    "changes",
    [
        {"events": (Event(pass_index=2, along_m=13, stop_s=30),)},
        {"alleys": (0, 1, 2, 3, 4, 2)},
        {"speed_m_s": 1.5},
    ],
    ids=["stop", "second pass", "slow"],
)
def test_how_the_block_is_driven_moves_no_window_by_3_percent(changes, lines):
    before, after = by_id(plain_windows(lines)), by_id(map_drive(drive(**changes), lines)[1])
    assert after.keys() == before.keys()
    for window_id, window in before.items():
        assert after[window_id].fruit_area_m2_per_m == pytest.approx(
            window.fruit_area_m2_per_m, rel=0.03
        )


def test_an_unseen_side_is_not_a_side_without_fruit():
    windows = map_drive(drive(alleys=(1, 3)), True)[1]
    assert {window.sides for window in windows} == {1}
    assert fruit_area_m2(windows) == pytest.approx(fruit_area_m2(plain_windows(True)), rel=0.1)


@with_and_without_lines
def test_sbas_drift_moves_the_total_under_3_percent(lines):
    windows = map_drive(drive(gnss="sbas"), lines)[1]
    assert fruit_area_m2(windows) == pytest.approx(fruit_area_m2(plain_windows(lines)), rel=0.03)


@pytest.mark.parametrize(
    ("alley", "error_m", "rows", "is_doubtful"),
    [(2, 0.1, "23", False), (2, 1.3, "23", True), (0, 1.8, "1", True), (0, -1.8, "1", True)],
)
def test_a_pass_far_from_mid_alley_is_doubtful(alley, error_m, rows, is_doubtful):
    driven = drive(alleys=(alley,))
    plane, across = driven.scenario.plane, 1j * np.exp(1j * np.radians(90 - 203))

    def shifted(item):
        if not isinstance(item, Position):
            return item
        points = np.repeat(plane.to_metres(item.longitude, item.latitude), 2) + error_m * across
        return Position(item.stamp_ns, *plane.to_degrees(points)[0], 0.75)

    mapper = mapped(map(shifted, mapper_inputs(driven, True)))
    assert {window.row for window in mapper.windows()} == set(rows)
    assert [bool(one_pass.alley.doubt) for one_pass in mapper.passes] == [is_doubtful]


def test_an_alley_between_looping_turns_is_not_taken_for_headland():
    driven = Drive(
        Vineyard(Scenario(seed=23, rows=4, row_length_m=40, row_spacing_m=2.8, gnss="rtk"))
    )
    facing, used, correct = score_placement(driven, map_drive(driven, False)[0])
    assert correct == used > 0.99 * facing


def test_a_drive_along_the_headland_lays_no_rows():
    driven = Drive(Vineyard(Scenario(seed=24, rows=9, gnss="rtk", alleys=(1, 8))))
    mapper, _ = map_drive(driven, False)
    assert [mapped.source.is_headland for mapped in mapper.passes] == [False, True, False]
    assert [row.name for row in mapper.layout.rows] == ["1", "2", "9", "8"]


@with_and_without_lines
def test_the_order_of_arrival_changes_nothing(lines):
    items = list(mapper_inputs(drive(), lines))
    random.Random(1).shuffle(items)
    mapper = Mapper()
    for index, item in enumerate(items + items[:200]):
        mapper.add(item)
        if index % 700 == 0:
            mapper.windows()
    assert mapper.windows() == plain_windows(lines)


@with_and_without_lines
def test_live_windows_come_early_and_end_as_replay_does(lines):
    items = sorted(mapper_inputs(drive(), lines), key=lambda item: getattr(item, "stamp_ns", 0))
    mapper, delays_s, history = Mapper(), {}, []
    feed = WindowFeed(mapper)
    for index, item in enumerate(items):
        mapper.add(item)
        for window in feed.news() if index % 25 == 24 else []:
            history.append(window)
            delays_s.setdefault(window.window_id, (item.stamp_ns - window.stamp_ns) / 1e9)
    history += feed.news(settle=True)
    final = {key: window for key, window in by_id(history).items() if window.frames}
    assert final == by_id(plain_windows(lines))
    assert 0 < np.median(list(delays_s.values())) < 1.6
    assert next(w.sides for w in history if w.window_id.endswith(":2:w4")) == 1
    assert len(history) < 6 * len(final)
    assert feed.news(settle=True) == []


def test_heading_comes_from_positions_when_there_is_no_velocity():
    driven = drive()
    mapper = mapped(item for item in mapper_inputs(driven, False) if not isinstance(item, Velocity))
    assert fruit_area_m2(mapper.windows()) == pytest.approx(
        fruit_area_m2(plain_windows(False)), rel=0.01
    )
    _, used, correct = score_placement(driven, mapper)
    assert correct == used > 1000


def test_every_frame_left_out_has_its_reason():
    events = (
        Event(pass_index=1, along_m=10, stop_s=20),
        Event(pass_index=2, along_m=10, fix_loss_s=4),
    )
    mapper, _ = map_drive(drive(events=events), True)
    reasons = [REASONS[code] for code in frame_fates(mapper, "left")["reason"]]
    assert reasons.count("stopped") == pytest.approx(20 * 15, abs=8)
    assert reasons.count("no_fix") == pytest.approx(4 * 15, abs=3)


def test_a_longer_pass_lengthens_the_row_and_keeps_its_windows():
    settings = Settings(kit=Kit(row_spacing_m=3))
    mapper = mapped(straight_run(settings))
    before = by_id(mapper.windows())
    for item in straight_run(settings, start=-3 + 40j, heading=-1j, seconds=25, start_s=100):
        mapper.add(item)
    after = by_id(mapper.windows())  # heading south, the left camera faces the same row
    assert {window.row for window in after.values()} == {"1"}
    assert sum(window.length_m for window in after.values()) == pytest.approx(50, abs=0.2)
    assert (before["1:1:w1"].sides, after["1:1:w1"].sides) == (1, 2)
    assert after["1:1:w1"].latitude == pytest.approx(before["1:1:w1"].latitude, abs=1e-8)


def test_real_surveyed_rows_are_told_apart(data):
    (path,) = (data / "rows").glob("*.geojson")
    rows = read_blocks(path).rows
    plane = LocalPlane(*rows[0].longitude_latitude[0])
    fifth, sixth = (plane.to_metres(*np.array(row.longitude_latitude).T) for row in rows[4:6])
    start, end = (fifth[[0, -1]] + sixth[[0, -1]]) / 2
    run = straight_run(Settings(rows=rows), start, (end - start) / abs(end - start), 8, plane=plane)
    has_fruit = {window.row: window.fruit_area_m2_per_m > 0 for window in mapped(run).windows()}
    assert has_fruit == {"05": True, "06": False}  # heading south, and row 5 lies to the east
    assert len(rows) == sum(
        f["geometry"]["type"] == "LineString" for f in json.loads(path.read_text())["features"]
    )


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (Settings(), "row spacing is unknown"),
        (Settings(kit=Kit(row_spacing_m=1, fruit_zone_half_width_m=0.4)), "in the fruit zone"),
        (
            Settings(
                kit=Kit(row_spacing_m=3),
                calibration=Calibration(groups=[GROUP], scout="scout-b"),
            ),
            "fitted with scout-b",
        ),
    ],
)
def test_settings_that_cannot_give_true_numbers_are_refused(settings, words):
    with pytest.raises(VinescanError, match=words):
        mapped(straight_run(settings))
