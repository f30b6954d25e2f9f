import csv
from collections import Counter

import numpy as np
import openpyxl
import pyogrio
import pyproj
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from tests.support.results import read_csv
from vinescan.errors import VinescanError
from vinescan.geodesy import LocalPlane
from vinescan.monitor import Layout, clean_monitor_file
from vinescan.monitor.passes import find_passes
from vinescan.simulation import harvester
from vinescan.simulation.scenario import Scenario
from vinescan.simulation.vineyard import Vineyard

PLANE = LocalPlane(15.0, 45.0)
HEADER = ["Time", "Lon", "Lat", "Yield (t/ha)"]


def plain_rows(rows=4):
    """Up and down 40 m rows at 1 m/s, with 9 to 11 t/ha."""
    along_m = np.arange(41.0)
    points = np.concatenate([3 * row + 1j * along_m[:: (-1) ** row] for row in range(rows)])
    places = PLANE.to_degrees(points).round(9).tolist()
    return [[at + 30 * (at // 41), *place, 9 + at % 3] for at, place in enumerate(places)]


def save(path, rows, header=HEADER, delimiter=","):
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([header, *rows])
    return path


def cleaned(path, lag_s=0, layout=Layout(), **options):  # noqa: B008
    out = path.with_name(f"{path.name}.clean.csv")
    clean_monitor_file(path, out, layout, lag_s=lag_s, overwrite=True, **options)
    return read_csv(out)


def values(rows):
    numbers = [[float(row[key]) for key in ("longitude", "latitude", "yield_t_ha")] for row in rows]
    return np.array(numbers), [row["removed"] for row in rows]


def write_shapes(path, shapes, crs, **fields):
    columns = [
        np.array(column, object if isinstance(column[0], str) else float)
        for column in fields.values()
    ]
    kind = shapes[0].geom_type
    pyogrio.raw.write(
        path, shapely.to_wkb(shapes), columns, list(fields), geometry_type=kind, crs=crs
    )
    return path


def test_each_planted_fault_keeps_its_record_and_its_reason(tmp_path):
    rows = plain_rows(5)
    rows[10][3], rows[12][3], rows[14][3], rows[16][1:3] = "", -2.5, 40, (0, 0)
    rows[20][1] += 0.0002
    rows = [*rows[:164], *rows[164::3], rows[22]]
    rows = [[*row, "=1+1"] for row in rows]
    result = cleaned(save(tmp_path / "a.csv", rows, [*HEADER, "@note"]))
    reasons = [row["removed"] for row in result]
    planted = {0: "row_end", 10: "blank", 12: "no_yield", 14: "outlier", 16: "no_position"}
    planted.update({20: "off_row", 22: "", 170: "sparse_row", len(rows) - 1: "repeat"})
    assert {at: reasons[at] for at in planted} == planted
    assert set(reasons[46:76]) == {""}
    assert (len(result), result[12]["raw_Yield (t/ha)"], result[0]["'@note"]) == (
        len(rows),
        "-2.5",
        "'=1+1",
    )


def test_every_format_and_unit_gives_the_same_records(tmp_path):
    rows = plain_rows()
    expected = values(cleaned(save(tmp_path / "a.csv", rows), 2))
    time_s, longitude, latitude, t_ha = np.array(rows).T
    east, north = pyproj.Transformer.from_crs(4326, 32633, always_xy=True).transform(
        longitude, latitude
    )
    clock = [
        f"{int(s + 86340) // 3600 % 24}:{int(s + 86340) // 60 % 60:02}:{int(s) % 60:02}"
        for s in time_s
    ]
    commas = [[str(cell).replace(".", ",") for cell in row] for row in rows]
    book = openpyxl.Workbook()
    for row in [["Yield map"], [], HEADER, *rows]:
        book.active.append(row)
    book.save(tmp_path / "b.xlsx")
    points = shapely.points(east, north)
    files = {
        tmp_path / "b.xlsx": Layout(),
        save(tmp_path / "c.csv", [HEADER, *commas], ["Yield"], ";"): Layout(),
        save(
            tmp_path / "d.csv", zip(clock, east, north, t_ha * 0.3), ["TIME", "X", "Y", "kg/m"]
        ): Layout(crs="EPSG:32633", row_spacing_m=3),
        write_shapes(tmp_path / "e.shp", points, "EPSG:32633", time=time_s, load=t_ha): Layout(
            "load", unit="t/ha"
        ),
        write_shapes(
            tmp_path / "f.gpkg",
            points,
            "EPSG:32633",
            time=time_s,
            yield_tons_per_acre=t_ha * 0.44609,
        ): Layout(),
    }
    for path, layout in files.items():
        numbers, reasons = values(cleaned(path, 2, layout))
        assert reasons == expected[1]
        np.testing.assert_allclose(numbers[:, :2], expected[0][:, :2], atol=1e-7, rtol=0)
        np.testing.assert_allclose(numbers[:, 2], expected[0][:, 2], rtol=1e-4)
    (moved,) = PLANE.to_metres(*expected[0][20, :2])
    assert moved == pytest.approx(18j, abs=0.01)


def test_each_block_is_scaled_to_its_weight(tmp_path):
    boxes = shapely.box([-1.5, 4.5], 0, [4.5, 7.5], 40)
    outlines = shapely.transform(boxes, lambda xy: PLANE.to_degrees(xy[:, 0] + 1j * xy[:, 1]))
    blocks = write_shapes(tmp_path / "blocks.gpkg", outlines, "EPSG:4326", Name=["West", "East"])
    path = save(tmp_path / "a.csv", plain_rows(), [*HEADER[:3], "Yield"])
    result = cleaned(path, blocks=blocks, tonnes={"West": 0.48, "East": 0.06})
    for block, t_ha in (("West", 20), ("East", 5)):
        kept = [float(r["yield_t_ha"]) for r in result if r["block"] == block and not r["removed"]]
        assert np.mean(kept) == pytest.approx(t_ha, rel=1e-3)
    assert {row["removed"] for row in result[-41:]} == {"outside_block"}
    with pytest.raises(VinescanError, match="East, West"):
        cleaned(path, blocks=blocks, tonnes={"": 0.5})


@pytest.mark.parametrize(("lag_s", "curve_radius_m"), [(4, None), (8, 60), (13, None)])
def test_a_planted_lag_is_found_and_never_applied_twice(tmp_path, lag_s, curve_radius_m):
    vineyard = Vineyard(
        Scenario(seed=lag_s, rows=8, row_length_m=60, curve_radius_m=curve_radius_m)
    )
    once = cleaned(
        save(tmp_path / "a.csv", harvester.harvest(vineyard, lag_s), harvester.COLUMNS), None
    )
    assert float(once[0]["lag_applied_s"]) == pytest.approx(lag_s, abs=1)
    twice = cleaned(tmp_path / "a.csv.clean.csv", None)
    np.testing.assert_allclose(values(twice)[0], values(once)[0], atol=1e-7, rtol=0)
    assert values(twice)[1] == values(once)[1]
    with pytest.raises(VinescanError, match="already has a lag"):
        cleaned(tmp_path / "a.csv.clean.csv", 5)


@given(st.floats(0, 6.3), st.floats(0.3, 4), st.integers(1, 5))
def test_a_pass_is_found_for_each_row(bearing_rad, step_m, rows):
    along_m = np.arange(0, 50, step_m)
    points = np.concatenate([3 * row + 1j * along_m[:: (-1) ** row] for row in range(rows)])
    passes = find_passes(points * np.exp(1j * bearing_rad), np.arange(len(points)))
    assert [set(one.records // len(along_m)) for one in passes] == [{row} for row in range(rows)]


@pytest.mark.parametrize(
    ("header", "lag_s", "message"),
    [
        (["Time", "Lon", "Lat", "Yield"], 0, "states no unit"),
        (["Yield_dry", "Lon", "Lat", "Yield_wet"], 0, "--yield-column"),
        (["Time", "x", "y", "t/ha"], 0, "--crs"),
        (["Time", "a", "b", "t/ha"], 0, "--x-column"),
        (["Time", "Lon", "Lat", "kg/m"], 0, "--row-spacing"),
        (["Number", "Lon", "Lat", "t/ha"], 5, "no times"),
        (HEADER, None, "do not show the conveyor's lag"),
    ],
)
def test_what_is_ambiguous_gets_a_message(tmp_path, header, lag_s, message):
    with pytest.raises(VinescanError, match=message):
        cleaned(save(tmp_path / "a.csv", plain_rows(), header), lag_s)
    assert len(list(tmp_path.iterdir())) == 1


def test_a_real_harvesters_file(vinescan, data, tmp_path):
    source, out = data / "yield_monitor/area1_yield_ascii_wgs84.csv", tmp_path / "clean.csv"
    done = vinescan("monitor", source, "--out", out, "--tonnes", 240, "--area-ha", 24)
    assert "13 s had been applied already" in done.stdout
    rows = read_csv(out)
    reasons, kept = Counter(row["removed"] for row in rows), [r for r in rows if not r["removed"]]
    assert (len(rows), reasons["blank"]) == (14756, 1000)
    assert len({row["Time"] for row in kept}) == len(kept) > 10000
    assert np.mean([float(row["yield_t_ha"]) for row in kept]) == pytest.approx(10)
    assert all(float(r["longitude"]) == pytest.approx(float(r["raw_Lon"]), abs=1e-8) for r in kept)
    box = "--blocks", data / "yield_monitor/area1_onebox_94mga54.shp"
    vinescan("monitor", source, "--out", out, "--unit", "t/ha", *box, "--overwrite")
    assert sum(bool(row["block"]) for row in read_csv(out)) == 708
