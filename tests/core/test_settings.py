import json

import pytest

from tests.support.environments import ROOT
from vinescan.blocks import read_blocks
from vinescan.errors import VinescanError
from vinescan.settings import Calibration, Kit, Settings, read_yaml
from vinescan.settings.calibration import Group
from vinescan.simulation.scenario import SIMULATED_KIT
from vinescan.survey.options import Options

LINE = [[7.0, 45.0], [7.0, 45.001]]


def features(*pairs):
    listed = [
        {"type": "Feature", "geometry": geometry, "properties": keys} for geometry, keys in pairs
    ]
    return json.dumps({"type": "FeatureCollection", "features": listed})


def test_the_example_kit_shows_the_defaults():
    assert read_yaml(Kit, ROOT / "calibration/kit.yaml") == Kit()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_kit_file_changes_only_what_it_names(tmp_path, encoding):
    (tmp_path / "kit.yaml").write_bytes(
        "# Rangée\r\ncameras:\r\n  left: {left_m: 0.4}\r\n".encode(encoding)
    )
    kit = Options(kit=tmp_path / "kit.yaml").applied_to(Settings(kit=SIMULATED_KIT)).kit
    assert (kit.cameras.left.left_m, kit.cameras.left.forward_m, kit.row_spacing_m) == (
        0.4,
        -0.5,
        3,
    )


def test_quotes_capitals_and_blanks_are_read_as_meant(tmp_path):
    typed = "{name: 7, blocks: 7, factor: '12', weight_at: Harvest, source: }"
    (tmp_path / "c.yaml").write_text(f"format: '1'\ngroups: [{typed}]")
    group = Group(name="7", blocks=["7"], factor=12, weight_at="harvest")
    assert read_yaml(Calibration, tmp_path / "c.yaml") == Calibration(groups=[group])


@pytest.mark.parametrize(
    ("model", "text", "words"),
    [
        (Kit, "cameras: {left: {lft_m: 1}}", "unknown key 'cameras.left.lft_m'"),
        (Kit, "row_spacing_m: 2,7", "row_spacing_m is '2,7'"),
        (Kit, "row_spacing_m: 300", "less than or equal to 8"),
        (Kit, "row_spacing_m: 3\nrow_spacing_m: 2", "duplicate key"),
        (Kit, "row_spacing_m = 3", "'key: value' lines"),
        (Kit, "capture: {exposure_us: 70000}", "capture.exposure_us is '70000'"),
        (Kit, "gnss: {port: 55555}", "gnss.port"),
        (Kit, "lights: {driver: gpio, left: 6}", "lights: pins must be among"),
        (Kit, "lights: {left: 11}", "give a driver"),
        (Kit, "cameras: {left: {serial: 1}, right: {serial: 1}}", "same serial"),
        (Kit, "format: 2", "upgrade Vinescan"),
        (Calibration, "groups: [{name: a, blocks: a, factor: 12}]", "weight_at' is missing"),
        (Calibration, "groups: [{name: a, blocks: a, factor: .nan, weight_at: survey}]", "finite"),
    ],
)
def test_mistakes_in_settings_are_named(tmp_path, model, text, words):
    (tmp_path / "file.yaml").write_text(text)
    with pytest.raises(VinescanError, match=words):
        read_yaml(model, tmp_path / "file.yaml")


def test_row_lines_as_gis_programs_write_them(tmp_path):
    (tmp_path / "rows.geojson").write_text(
        features(
            (
                {"type": "MultiLineString", "coordinates": [LINE, LINE]},
                {"Block": "A", "Row Number": 7.0},
            ),
            ({"type": "LineString", "coordinates": [[*p, 210] for p in LINE for _ in "ab"]}, None),
            ({"type": "Point", "coordinates": LINE[0]}, {}),
            (None, {}),
        ),
        encoding="utf-8-sig",
    )
    rows = read_blocks(tmp_path / "rows.geojson").rows
    assert [(row.block, row.row) for row in rows] == [("A", "7"), ("A", "7.2"), ("1", "3")]
    assert rows[2].longitude_latitude == [(7, 45), (7, 45.001)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("row,lon", "not GeoJSON"),
        ("[1]", "not well-formed"),
        (features(({"type": "Point", "coordinates": LINE[0]}, {})), "no row lines"),
        (
            features(({"type": "LineString", "coordinates": [[5e5, 4e6], [5e5, 4.1e6]]}, {})),
            "WGS 84",
        ),
        (
            features(({"type": "LineString", "coordinates": LINE[:1] * 2}, {})),
            "two different points",
        ),
    ],
)
def test_mistakes_in_row_lines_are_named(tmp_path, text, words):
    (tmp_path / "rows.geojson").write_text(text)
    with pytest.raises(VinescanError, match=words):
        read_blocks(tmp_path / "rows.geojson")
