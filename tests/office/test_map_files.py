"""Blocks as GDAL's own converter writes them, and exports as its own tools read them."""

import json
import shutil
import subprocess
import zipfile

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely

from tests.support.needs import require
from tests.support.outlines import outline_of, write_geojson
from tests.support.results import read_csv
from vinescan.blocks import read_blocks
from vinescan.calibration import Weights, calibrate
from vinescan.errors import VinescanError
from vinescan.export import export
from vinescan.export.layers import reprojected
from vinescan.simulation.scenario import Scenario
from vinescan.simulation.vineyard import Vineyard
from vinescan.survey.options import Options
from vinescan.survey.replay import replay

NAME = '=Côte <b>&"1"</b>/../x'
ABOUT = {"name": NAME, "variety": "Grüner", "row_spacing": 3.0, "vine_spacing": "5 ft"}
OUTLINE = outline_of(Vineyard(Scenario(seed=13, rows=4, row_length_m=60)))


def gdal(*command):
    require(shutil.which(command[0]), "GDAL's tools (Debian's gdal-bin)")
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    assert "ERROR" not in result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def weighed(leafy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("weighed")
    blocks = write_geojson(folder / "blocks.geojson", (OUTLINE, ABOUT))
    replay(leafy / "bag", folder / "plain", Options(blocks=blocks))
    calibrate(folder / "plain", folder / "c.yaml", Weights(tonnes={"": 0.9}))
    replay(folder / "plain/bag", folder / "survey", Options(calibration=folder / "c.yaml"))
    export(folder / "survey", folder / "gis")
    return folder


@pytest.mark.parametrize(
    ("name", "crs"),
    [
        ("a.geojson", 32610),
        ("a.gpkg", 2227),
        ("a.shp", 3310),
        ("a.shp.zip", 32610),
        ("a.kml", 4326),
        ("a.kmz", 4326),
    ],
)
def test_every_format_and_grid_gives_the_same_block(tmp_path, name, crs):
    source = write_geojson(tmp_path / "source.geojson", (OUTLINE, ABOUT))
    utf_8 = ["-lco", "ENCODING=UTF-8"] * (".shp" in name)
    gdal("ogr2ogr", "-t_srs", f"EPSG:{crs}", *utf_8, tmp_path / name, source)
    ((block,), rows) = read_blocks(tmp_path / name)
    assert (block.name, block.variety, block.row_spacing_m, rows) == (NAME, "Grüner", 3, [])
    assert block.vine_spacing_m == pytest.approx(1.524)
    assert shapely.from_wkt(block.outline).hausdorff_distance(OUTLINE) < 1e-7


def test_a_zip_of_a_folder_with_outlines_and_rows(leafy, tmp_path):
    (tmp_path / "My farm").mkdir()
    source = write_geojson(tmp_path / "source.geojson", (OUTLINE, {"name": "Hill"}))
    gdal("ogr2ogr", tmp_path / "My farm/blocks.shp", source)
    gdal("ogr2ogr", "-select", "row", tmp_path / "My farm/rows.shp", leafy / "blocks.geojson")
    (tmp_path / "My farm/._blocks.shp").write_bytes(b"Mac")
    archive = shutil.make_archive(tmp_path / "farm", "zip", tmp_path, "My farm")
    rows = read_blocks(tmp_path / archive).rows
    assert [(row.block, row.row) for row in rows] == [("Hill", number) for number in "1234"]
    (tmp_path / "My farm/rows.prj").unlink()
    with pytest.raises(VinescanError, match=r"\.prj"):
        read_blocks(tmp_path / "My farm/rows.shp")


def test_files_that_cannot_be_blocks_name_the_cause(tmp_path):
    with zipfile.ZipFile(tmp_path / "huge.kmz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        for number in range(10_001):
            file.writestr(f"{number}.kml", "")
    (tmp_path / "cut.zip").write_bytes(b"PK\x03\x04")
    (tmp_path / "other.kml").write_text("<OGRVRTDataSource></OGRVRTDataSource>")
    write_geojson(tmp_path / "farm.geojson", (OUTLINE, {}), (OUTLINE.buffer(0.01), {}))
    write_geojson(tmp_path / "feet.geojson", (OUTLINE, {"row_spacing": 8}))
    causes = {
        "huge.kmz": "over the limit",
        "cut.zip": "not a whole",
        "other.kml": "not a .kml file",
        "farm.geojson": "overlap",
        "feet.geojson": "8 ft or 8 m",
    }
    for name, cause in causes.items():
        with pytest.raises(VinescanError, match=cause):
            read_blocks(tmp_path / name)


@pytest.mark.parametrize("name", ["windows.geojson", "survey.gpkg", "windows.shp", "windows.kml"])
def test_gdal_reads_the_windows_where_they_are_with_their_names_as_text(weighed, name):
    to_degrees = ["ogr2ogr", "-f", "GeoJSON", "-t_srs", "EPSG:4326", "/vsistdout/"]
    found = json.loads(gdal(*to_degrees, weighed / "gis" / name, "windows"))["features"]
    expected = read_csv(weighed / "survey/windows.csv")
    assert len(found) == len(expected) > 40
    for feature, window in zip(found, expected):
        assert feature["properties"]["block"] == NAME
        assert feature["properties"]["closure_pct" if "shp" not in name else "clos_pct"] > 50
        assert feature["properties"]["yield_t_ha"] == pytest.approx(float(window["yield_t_ha"]))
        start = float(window["start_longitude"]), float(window["start_latitude"])
        assert feature["geometry"]["coordinates"][0][:2] == pytest.approx(start, abs=1e-7)


def test_gdal_reads_every_file(weighed):
    for path in (weighed / "gis").iterdir():
        if path.suffix in (".csv", ".geojson", ".gpkg", ".shp", ".kml"):
            about = gdal("ogrinfo", "-so", "-al", path)
            assert "Feature Count: 0" not in about
            assert ("WGS 84" in about) == (path.suffix != ".csv")
    (band,) = json.loads(gdal("gdalinfo", "-json", weighed / "gis/yield_t_ha.tif"))["bands"]
    assert band["unit"] == "t/ha"
    row = read_csv(weighed / "gis/windows.csv")[0]
    assert (row["block"], row["crs"]) == (f"'{NAME}", "EPSG:4326")
    assert "<b>" not in pyogrio.raw.read(weighed / "gis/blocks.kml")[3][2][0]


def test_the_raster_fills_the_block_and_adds_up_to_its_tonnes(weighed):
    with rasterio.open(weighed / "gis/yield_t_ha.tif") as file:
        cells, outline = file.read(1, masked=True), reprojected(OUTLINE, 4326, file.crs)
        assert (file.res, file.crs.to_epsg()) == ((2, 2), 32610)
        assert shapely.contains_xy(outline, *file.xy(*np.nonzero(~cells.mask))).all()
        windows = read_csv(weighed / "survey/windows.csv")
        middles = shapely.points([(float(w["longitude"]), float(w["latitude"])) for w in windows])
        sampled = np.concatenate(
            list(file.sample(shapely.get_coordinates(reprojected(middles, 4326, file.crs))))
        )
    assert cells.sum() * 4 / 1e4 == pytest.approx(0.9, rel=0.04)
    yields = np.array([float(window["yield_t_ha"]) for window in windows])
    assert np.corrcoef(sampled[sampled >= 0], yields[sampled >= 0])[0, 1] > 0.7


@pytest.mark.parametrize(("count", "crs"), [(2, None), (5, "EPSG:2227")])
def test_zones_tile_the_block_from_low_to_high(weighed, tmp_path, count, crs):
    export(weighed / "survey", tmp_path / "gis", ["gpkg"], crs, count)
    about, _, shapes, columns = pyogrio.raw.read(tmp_path / "gis/survey.gpkg", "zones")
    zones, fields = shapely.from_wkb(shapes), dict(zip(about["fields"], columns))
    outline = reprojected(OUTLINE, 4326, about["crs"])
    assert fields["zone"].tolist() == list(range(1, count + 1))
    assert (np.diff(fields["yield_t_ha"]) > 0).all()
    assert shapely.is_valid(zones).all()
    assert shapely.area(zones).sum() == pytest.approx(shapely.union_all(zones).area)
    assert shapely.area(zones).sum() == pytest.approx(outline.area, rel=0.01)
    assert fields["area_ha"].sum() == pytest.approx(62 * 12 / 1e4, rel=0.02)


def test_a_calibration_given_to_export_or_report_equals_a_replay_with_it(
    vinescan, weighed, tmp_path
):
    arguments = [weighed / "plain", "--calibration", weighed / "c.yaml"]
    vinescan("export", *arguments, "--format", "csv", "--out", tmp_path / "gis")
    for name in ("windows.csv", "blocks.csv"):
        assert read_csv(tmp_path / "gis" / name) == read_csv(weighed / "gis" / name)
    assert "needs --out" in vinescan("report", *arguments, succeeds=False).stderr
    vinescan("report", *arguments, "--out", tmp_path / "weighed.html")
    assert (tmp_path / "weighed.html").read_bytes() == (weighed / "survey/report.html").read_bytes()


def test_exported_rows_give_the_same_windows_again(weighed, leafy, tmp_path):
    replay(leafy / "bag", tmp_path / "again", Options(blocks=weighed / "gis/rows.geojson"))
    again, first = (read_csv(f / "windows.csv") for f in (tmp_path / "again", weighed / "survey"))
    assert [w["window_id"] for w in again] == [w["window_id"] for w in first]


def test_rows_from_the_track_export_too(unrendered, tmp_path):
    (block,) = replay(unrendered / "bag", tmp_path / "survey")["blocks"]
    export(tmp_path / "survey", tmp_path / "gis")
    zones_ha = sum(float(zone["area_ha"]) for zone in read_csv(tmp_path / "gis/zones.csv"))
    assert zones_ha == pytest.approx(block["surveyed_area_ha"], rel=0.05)
    assert [row.row for row in read_blocks(tmp_path / "gis/rows.shp").rows] == ["2", "3", "4"]


def test_neighbouring_blocks_are_interpolated_apart(leafy, tmp_path):
    west, south, east, north = OUTLINE.bounds
    left = shapely.box(west, south, (west + east) / 2, north)
    halves = (OUTLINE.intersection(left), {"name": "A"}), (OUTLINE.difference(left), {"name": "B"})
    replay(
        leafy / "bag", tmp_path / "s", Options(blocks=write_geojson(tmp_path / "b.json", *halves))
    )
    calibrate(tmp_path / "s", tmp_path / "c.yaml", Weights(tonnes={"A": 0.1, "B": 1.0}))
    export(tmp_path / "s", tmp_path / "gis", ["tif"], calibration=tmp_path / "c.yaml")
    with rasterio.open(tmp_path / "gis/yield_t_ha.tif") as file:
        cells = file.read(1, masked=True)
        places = file.xy(*np.nonzero(~cells.mask))
        is_in_a = shapely.contains_xy(reprojected(halves[0][0], 4326, file.crs), *places)
    tonnes = [cells.compressed()[own].sum() * 4e-4 for own in (is_in_a, ~is_in_a)]
    assert tonnes == pytest.approx([0.1, 1.0], rel=0.08)


def test_without_a_calibration_no_yield_is_invented(vinescan, leafy, tmp_path):
    arguments = ["export", leafy / "survey", "--out", tmp_path / "gis"]
    assert "true-to-scale" in vinescan(*arguments, "--crs", "EPSG:3857", succeeds=False).stderr
    assert "no raster of yield" in vinescan(*arguments, "--format", "GeoTIFF,csv").stdout
    assert {row["yield_t_ha"] for row in read_csv(tmp_path / "gis/zones.csv")} == {""}
    (tmp_path / "gis/mine.qgz").touch()
    assert "mine.qgz" in vinescan(*arguments, "--overwrite", succeeds=False).stderr
