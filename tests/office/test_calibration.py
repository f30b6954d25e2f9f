import datetime
import json

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.results import read_csv
from vinescan.calibration import Description, Weights, calibrate, fit_calibration, tonnes_by
from vinescan.calibration.samples import read_samples
from vinescan.errors import VinescanError
from vinescan.mapping.weight.weigher import Weigher
from vinescan.settings import Calibration, read_yaml
from vinescan.survey.options import Options
from vinescan.survey.replay import replay
from vinescan.survey.stored import Survey


@pytest.fixture(scope="module")
def survey(leafy):
    return Survey.read(leafy / "survey")


@pytest.fixture(scope="module")
def truth(leafy):
    return json.loads((leafy / "truth.json").read_text())


@pytest.fixture(scope="module")
def fitted(leafy):
    about = Description(varieties={"": "Merlot"}, trellises={"": "VSP"})
    out = leafy.parent / "calibration.yaml"
    calibrate(leafy / "survey", out, Weights(leafy / "hand_samples.csv"), about)
    return out


def stretches(survey, tmp_path, text):
    (tmp_path / "samples.csv").write_text(text, encoding="utf-8")
    return np.array(read_samples(survey, tmp_path / "samples.csv", 1.5).stretches.tolist())


def test_the_command_and_a_replay_agree_on_tonnes_around_the_truth(
    vinescan, leafy, truth, tmp_path
):
    samples, out = leafy / "hand_samples.csv", tmp_path / "c.yaml"
    said = vinescan("calibrate", leafy / "survey", "--samples", samples, "--out", out).stdout
    (block,) = replay(leafy / "survey/bag", tmp_path / "s", Options(calibration=out))["blocks"]
    assert f"Simulated. Block simulated: {block['tonnes']:.2f} t at survey" in said
    assert block["tonnes_low"] < truth["tonnes"] < block["tonnes_high"] < 1.25 * block["tonnes"]
    for window in read_csv(tmp_path / "s/windows.csv"):
        low, middle, high = (float(window[f"yield{k}_t_ha"]) for k in ("_low", "", "_high"))
        assert (low < middle < high, window["weight_at"]) == (True, "survey")
    again = vinescan("calibrate", leafy / "survey", "--tonnes", 2, "--out", out, succeeds=False)
    assert "already exists" in again.stderr


def test_the_file_records_what_it_was_fitted_on(fitted):
    calibration = read_yaml(Calibration, fitted)
    (group,) = calibration.groups
    assert (group.variety, group.trellis, group.date.month) == ("Merlot", "VSP", 9)
    assert (calibration.scout, calibration.geometry["left.left_m"]) == ("simulated", 0.25)
    assert len(fitted.read_text().splitlines()) < 80


def test_a_total_is_reproduced_and_a_monitor_comes_close(leafy, survey, truth):
    def block(**weights):
        return tonnes_by(survey, fit_calibration(survey, Weights(**weights)))["simulated"]

    assert block(tonnes={"": 1.5})["tonnes"] == pytest.approx(1.5, rel=0.003)
    with pytest.raises(VinescanError, match="1500 t cannot have grown on the 240 m"):
        block(tonnes={"": 1500})
    by_monitor = block(monitor=leafy / "yield_monitor.csv")
    assert by_monitor["tonnes"] == pytest.approx(truth["harvest_tonnes"], rel=0.05)
    assert by_monitor["weight_at"] == "harvest"


def test_a_growth_factor_forecasts_the_harvest_with_a_wider_range(leafy, survey):
    now, later = (
        tonnes_by(survey, fit_calibration(survey, weights))["simulated"]
        for weights in (Weights(leafy / "hand_samples.csv", growth_factor=g) for g in (None, 2))
    )
    assert (later["weight_at"], later["tonnes"]) == ("harvest", pytest.approx(2 * now["tonnes"]))
    assert later["tonnes_high"] > 2.1 * now["tonnes_high"]


@pytest.mark.parametrize(
    "text",
    [
        "row,from_end,vine,vine_count,kg\n2,west,3,2,12",
        "\ufeffRow No;Start end;Vine;Weight (kg)\r\n02;W;3-4;12,0\r\n3;W;9;\r\n",
        "block,row,from,first vine,last vine,kg per vine\nSimulated,2,West end,4,3,6",
        "row,from_end,vine,length_m,kg/m\n2,south-west,3,3,4",
        "row,from_end,vine,vines,lbs\n2.0,east,37,2,26.4555",
    ],
)
def test_a_sample_means_the_same_however_it_is_typed(survey, tmp_path, text):
    assert stretches(survey, tmp_path, text) == pytest.approx(np.array([[1, 3, 6, 4]]), abs=0.01)


def test_samples_by_number_and_by_coordinates_in_a_workbook_are_the_same(leafy, survey, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Lat", "Lon", "kg per vine"])
    for sample in read_csv(leafy / "hand_samples.csv"):
        book.active.append([float(sample[key]) for key in ("latitude", "longitude", "kg")])
    book.save(tmp_path / "samples.xlsx")
    placed, counted = (
        np.array(read_samples(survey, path, 1.5).stretches.tolist())
        for path in (tmp_path / "samples.xlsx", leafy / "hand_samples.csv")
    )
    assert placed == pytest.approx(counted, abs=0.05)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("row,from_end,vine,weight\n2,west,3,6", "Name it kg"),
        ("row,from_end,vine,kg\n9,west,3,6", "no row '9'"),
        ("row,vine,kg\n2,3,6", "ends are west and east"),
        ("row,from_end,vine,kg\n2,west,300,6", "past the end"),
        ("row,from_end,vine,kg\n2,west,3,6000", "kg a metre"),
        ("row,from_end,vine,vines,kg\n2,west,3-4,3,6", "disagree"),
        ("longitude,latitude,kg_per_m\n37.5,-120.5,4", "swapped"),
        ("longitude,latitude,kg\n-120.5,37.5,4", "how much was picked"),
    ],
)
def test_a_doubtful_sample_is_named(survey, tmp_path, text, words):
    with pytest.raises(VinescanError, match=words):
        stretches(survey, tmp_path, text)


@given(
    st.lists(
        st.sampled_from(["", "0", "2", "-1", "3-", "1e9", "west", "x"]), min_size=5, max_size=5
    )
)
def test_any_line_is_a_stretch_on_its_row_or_a_message(survey, tmp_path_factory, cells):
    text = "row,from_end,vine,vine_count,kg\n" + ",".join(cells)
    try:
        found = stretches(survey, tmp_path_factory.getbasetemp(), text)
    except VinescanError:
        return
    assert all(0 <= start_m < end_m <= 61 and kg >= 0 for _, start_m, end_m, kg in found)


def test_another_mount_is_refused(leafy, fitted, tmp_path):
    (tmp_path / "kit.yaml").write_text("cameras: {left: {height_m: 1.3}}")
    with pytest.raises(VinescanError, match=r"left\.height_m 0\.98, but the kit has 1\.3"):
        replay(leafy / "survey/bag", tmp_path / "s", Options(tmp_path / "kit.yaml", None, fitted))


def test_another_block_or_stage_must_be_asked_for_and_widens_the_range(
    leafy, survey, fitted, tmp_path
):
    calibration = read_yaml(Calibration, fitted)
    with pytest.raises(VinescanError, match="another growth stage"):
        Weigher(calibration, survey.store).check_date(datetime.date(2026, 7, 1))
    blocks = tmp_path / "blocks.geojson"
    blocks.write_text((leafy / "blocks.geojson").read_text().replace("simulated", "other"))
    options = Options(blocks=blocks, calibration=fitted)
    unasked = replay(leafy / "bag", tmp_path / "a", options)
    assert unasked["blocks"][0]["tonnes"] is None
    assert "--use-group" in (tmp_path / "a/report.html").read_text()
    (asked,) = replay(leafy / "bag", tmp_path / "b", options._replace(use_group="simulated"))[
        "blocks"
    ]
    own = tonnes_by(survey, calibration)["simulated"]
    assert asked["tonnes"] == pytest.approx(own["tonnes"])
    assert asked["tonnes_high"] > 1.1 * own["tonnes_high"]


def test_the_walking_sheet_spans_the_crop_and_is_read_back(vinescan, leafy, survey, tmp_path):
    sheet = tmp_path / "sheet.csv"
    vinescan("calibrate", leafy / "survey", "--sheet", 12, "--vine-spacing", 1.5, "--out", sheet)
    places = read_csv(sheet)
    shares_pct = [int(place["fruit_against_mean_pct"]) for place in places]
    assert (len(places), np.mean(shares_pct)) == (12, pytest.approx(100, abs=5))
    assert max(shares_pct) > 1.8 * min(shares_pct)
    filled = stretches(survey, tmp_path, sheet.read_text().replace(",\n", ",6\n"))
    assert filled[:, 1] == pytest.approx([1.5 * (int(place["vine"]) - 1) for place in places])
