import dataclasses
import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vinescan.health import ERROR, OK
from vinescan.kit.berry_check import berry_status
from vinescan.mapping.canopy import band_cover_pct
from vinescan.mapping.frames import FRAME
from vinescan.mapping.mapper import Mapper
from vinescan.perception.observation import CANOPY_ROWS, TOO_DARK, Observation
from vinescan.settings import Camera, Canopy, Kit, Settings, validate
from vinescan.simulation.drive import Drive
from vinescan.simulation.scenario import Event, Scenario
from vinescan.simulation.scoring import fruit_area_m2, map_drive, mapper_inputs
from vinescan.simulation.truth import true_windows
from vinescan.simulation.vineyard import Vineyard


def cover_pct(camera, true_height_m, range_m):
    """Of a wall with fruit at 1.1 m and leaves up to 1.35 m, which is half of the band."""
    frames = np.zeros(3, FRAME)
    frames["height_px"], tilt_rad = 1280, np.radians(camera.tilt_deg)
    slopes = (640 - np.arange(1280) - 0.5) / 920
    heights_m = true_height_m + range_m * np.tan(np.arctan(slopes) + tilt_rad)
    frames["canopy_profile_pct"] = 100 * (heights_m < 1.35).reshape(CANOPY_ROWS, -1).mean(axis=1)
    frames["fruit_from_top"] = np.mean(heights_m > 1.1)
    return band_cover_pct(frames, np.full(3, 920), np.full(3, range_m), camera, Canopy())[0]


@given(st.floats(1.15, 1.5), st.floats(-6, 6), st.floats(1, 2), st.booleans())
def test_cover_does_not_depend_on_the_mount(height_m, tilt_deg, range_m, is_height_given):
    camera = Camera(height_m=height_m if is_height_given else None, tilt_deg=tilt_deg)
    assert cover_pct(camera, height_m, range_m) == pytest.approx(50, abs=2)


def test_a_band_out_of_view_is_not_measured():
    assert np.isnan(cover_pct(Camera(height_m=0.6), 0.6, 1.0))


@pytest.fixture(scope="module")
def gappy():
    return Vineyard(Scenario(seed=41, rows=2, row_length_m=45, missing_vine_share=0.2, gnss="rtk"))


def test_missing_vines_are_gaps_and_hold_no_fruit(gappy):
    windows = map_drive(Drive(gappy), True)[1]
    missing = np.array([gappy.is_missing(row, np.arange(0.75, 45, 1.5)) for row in (1, 2)])
    for row, is_missing in zip("12", missing):
        # The canopy is never seen to resume beyond a row's ends.
        inner = np.trim_zeros(1 - is_missing.astype(int)) == 0
        own = [window for window in windows if window.row == row]
        ends = len(is_missing) - len(inner)
        assert 0 <= sum(w.gaps for w in own) - (np.diff(inner.astype(int)) == 1).sum() <= ends
        assert sum(w.gap_length_m for w in own) == pytest.approx(1.3 * inner.sum(), abs=1.5)
    assert missing.sum() >= 8
    assert fruit_area_m2(windows) == pytest.approx(fruit_area_m2(true_windows(gappy)), rel=0.04)


def test_a_failed_lamp_is_not_a_gap():
    drive = Drive(Vineyard(Scenario(seed=42, rows=1, gnss="rtk")))
    dark_ns = {view.stamp_ns for view in drive.views() if view.row and 12 < view.station_m < 14}
    mapper = Mapper()
    for item in mapper_inputs(drive, True):
        if isinstance(item, Observation) and item.stamp_ns in dark_ns:
            nothing = {
                "clusters": item.clusters[:0],
                "canopy_profile_pct": 0 * item.canopy_profile_pct,
            }
            item = dataclasses.replace(item, unusable_reason=TOO_DARK, **nothing)
        mapper.add(item)
    window = mapper.windows()[2]
    assert window.seen_length_m < 4.5
    lit_pct = map_drive(drive, True)[1][2].canopy_pct
    assert (window.gaps, window.canopy_pct) == (0, pytest.approx(lit_pct, abs=2))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"speed_m_s": 1.0},
        {"alleys": (0, 1, 0, 1)},
        {"events": (Event(pass_index=0, along_m=9, stop_s=9),)},
    ],
    ids=["plain", "slow", "twice", "stop"],
)
def test_each_cluster_counts_once_towards_closure(changes):
    july = {"date": datetime.date(2026, 7, 5), "image_width_px": 1080}
    vineyard = Vineyard(Scenario(seed=43, rows=1, gnss="rtk", **july, **changes))
    windows, truths = map_drive(Drive(vineyard), True)[1], true_windows(vineyard)
    visible = sum(truth.visible_clusters_per_m * truth.length_m for truth in truths)
    assert 0.5 * visible < sum(window.closure_clusters for window in windows) < 1.05 * visible
    for window, truth in zip(windows, truths):
        assert 0.3 < window.closure_se_pct < 2
        assert abs(window.closure_pct - truth.closure_pct) < 3 * window.closure_se_pct
        assert window.berry_diameter_mm == pytest.approx(1000 * vineyard.berry_diameter_m, rel=0.03)


@pytest.mark.parametrize(
    ("preset", "spacing_m", "speed_m_s", "level", "words"),
    [
        ("Closure", 2.0, 2.0, OK, "4 mm is 6.5 px at 0.85 m"),
        ("closure", 3.0, 2.0, ERROR, "within 0.92 m"),
        ("closure", 2.0, 3.3, ERROR, "under 2.4 m/s"),
        ("night", 2.0, 1.0, ERROR, "preset to closure"),
    ],
)
def test_the_doctor_says_whether_berries_resolve(preset, spacing_m, speed_m_s, level, words):
    kit = validate(Kit, {"row_spacing_m": spacing_m, "capture": {"preset": preset}}, "kit")
    status = berry_status(Settings(kit=kit), "left", 4, speed_m_s)
    assert status.level == level
    assert words in status.message
