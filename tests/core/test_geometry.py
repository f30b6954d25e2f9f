import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

from vinescan.geodesy import LocalPlane
from vinescan.mapping.lines import Line, smooth_path
from vinescan.mapping.table import StampedTable
from vinescan.mapping.windows import window_edges_m

angles = st.floats(0, 6.28)


def arc(along_m, radius_m, angle):
    return 1j * radius_m * (1 - np.exp(1j * along_m / radius_m)) * np.exp(1j * angle)


@given(st.floats(-180, 180), st.floats(-70, 70), st.floats(0, 359), st.floats(1, 3000))
def test_the_local_plane_keeps_distance_and_bearing(longitude, latitude, bearing_deg, distance_m):
    plane = LocalPlane(longitude, latitude)
    there = Geod(ellps="WGS84").fwd(longitude, latitude, bearing_deg, distance_m)[:2]
    points = plane.to_metres(*np.array([there, there]).T)
    assert points[0] == pytest.approx(
        distance_m * np.exp(1j * np.radians(90 - bearing_deg)), abs=0.01
    )
    assert plane.to_metres(*plane.to_degrees(points).T) == pytest.approx(points, abs=1e-4)


@given(st.floats(30, 500), angles, st.floats(1, 59), st.floats(-3, 3))
def test_projection_finds_station_and_offset_on_a_curve(radius_m, angle, station_m, left_m):
    line = Line(arc(np.arange(61.0), radius_m, angle))
    normal = 1j * np.exp(1j * (angle + station_m / radius_m))
    seen = line.project(np.array([arc(station_m, radius_m, angle) + left_m * normal]))
    assert (seen.station_m[0], seen.left_m[0]) == pytest.approx((station_m, left_m), abs=0.06)


def test_stations_run_on_past_the_ends():
    line = Line(np.array([0, 10j]), first_station_m=5)
    assert line.project(np.array([-1 - 2j, 1 + 13j])).station_m.tolist() == [3, 18]
    assert line.at(np.array([3.0, 18.0])).tolist() == [-2j, 13j]


@given(st.floats(40, 1000), angles, angles)
def test_smoothing_removes_weave_and_keeps_the_curve(radius_m, angle, phase):
    along_m = np.concatenate([np.arange(0, 120, 0.33), np.full(300, 50.0)])  # with a stop
    weave = 0.2j * np.sin(along_m / 2.4 + phase) * np.exp(1j * (angle + along_m / radius_m))
    points, nodes_m = smooth_path(arc(along_m, radius_m, angle) + weave, along_m)
    assert np.abs(points - arc(nodes_m, radius_m, angle))[15:-15].max() < 0.05


@given(st.floats(-100, 100), st.floats(2.5, 200))
def test_windows_cover_the_row_without_slivers(start_m, length_m):
    edges_m = window_edges_m(start_m, start_m + length_m, 5)
    assert (edges_m[0], edges_m[-1]) == (start_m, start_m + length_m)
    assert np.all((np.diff(edges_m) > 2.499) & (np.diff(edges_m) < 10.001))
    assert np.all(edges_m[1:-1] % 5 == 0)


@given(st.lists(st.lists(st.integers(0, 50), max_size=20), max_size=6))
def test_the_table_sorts_and_drops_repeats(batches):
    table, stamps = StampedTable(np.dtype([("stamp_ns", "i8")])), set()
    for batch in batches:
        for stamp in batch:
            table.add((stamp,))
        stamps.update(batch)
        assert table.between(10, 30)["stamp_ns"].tolist() == sorted(stamps & set(range(10, 31)))
        assert table.records["stamp_ns"].tolist() == sorted(stamps)
