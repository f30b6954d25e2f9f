"""The reports, in a real browser."""

import base64
import json

import pytest
import shapely
from selenium.webdriver import ActionChains
from selenium.webdriver.support.ui import Select

from tests.support.browser import open_browser, show
from tests.support.outlines import write_geojson
from tests.support.results import read_csv
from vinescan.calibration import Weights, calibrate
from vinescan.mapping.inputs import Snapshot
from vinescan.report import map_data
from vinescan.report.survey import report
from vinescan.simulation.scenario import Event, Scenario
from vinescan.simulation.simulate import simulate
from vinescan.survey import snapshots
from vinescan.survey.options import Options
from vinescan.survey.replay import replay

NAME = "</script><img src=x onerror=alert(1)>{{7*7}}"


@pytest.fixture(scope="module")
def browser():
    with open_browser() as browser:
        yield browser


@pytest.fixture(scope="module")
def survey(rendered, rendered_survey, tmp_path_factory):
    """Calibrated afterwards, from its own bag, which has no images but its snapshots."""
    folder = tmp_path_factory.mktemp("report")
    rows = json.loads((rendered / "blocks.geojson").read_text())
    rows["features"][0]["properties"]["block"] = NAME
    (folder / "rows.geojson").write_text(json.dumps(rows))
    replay(rendered_survey / "bag", folder / "plain", Options(blocks=folder / "rows.geojson"))
    calibrate(folder / "plain", folder / "c.yaml", Weights(tonnes={"": 0.05}))
    replay(folder / "plain/bag", folder / "survey", Options(calibration=folder / "c.yaml"))
    return folder / "survey"


def text_of(browser, selector):
    return browser.find_element("css selector", selector).text


def drawn(browser):
    browser.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")
    return browser.execute_script("return document.getElementById('map').toDataURL()")


def tap_the_middle(browser):
    canvas = browser.find_element("id", "map")
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", canvas)
    ActionChains(browser).click(canvas).perform()


@pytest.mark.parametrize("width_px", [1100, 360])
def test_a_tap_shows_a_windows_numbers_and_a_frame(browser, survey, width_px):
    show(browser, survey / "report.html", width_px)
    assert text_of(browser, ".block h2") == f"Block {NAME}"
    assert "0.05 t" in text_of(browser, ".figures")
    tap_the_middle(browser)
    middle = read_csv(survey / "windows.csv")[1]
    assert f"Block {NAME}, row 1" in text_of(browser, "#details")
    assert f"Yield {float(middle['yield_t_ha']):.1f} t/ha" in text_of(browser, "#details")
    assert browser.find_element("css selector", "#details img").get_property("naturalWidth") == 180
    assert text_of(browser, "#details figcaption") == "A frame of this stretch"
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width_px
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []


def test_the_map_pans_zooms_and_changes_layer_and_units(browser, survey):
    show(browser, survey / "report.html")
    pictures, scale = [drawn(browser)], text_of(browser, "#scale")
    for _ in range(2):
        browser.find_element("id", "zoom-out").click()
    pictures.append(drawn(browser))
    assert text_of(browser, "#scale") != scale
    ActionChains(browser).drag_and_drop_by_offset(
        browser.find_element("id", "map"), 60, 20
    ).perform()
    pictures.append(drawn(browser))
    assert not browser.find_element("id", "details").is_displayed()
    browser.find_element("id", "fit").click()
    assert drawn(browser) == pictures[0]
    Select(browser.find_element("id", "units")).select_by_value("us")
    drawn(browser)
    assert "0.06 tons" in text_of(browser, ".figures")
    assert "tons/acre" in text_of(browser, "#legend")
    assert text_of(browser, "#scale").endswith(" ft")
    Select(browser.find_element("id", "layer")).select_by_visible_text("Canopy cover")
    assert len({*pictures, drawn(browser)}) == 4
    assert "over 85%" in text_of(browser, "#legend")


def test_it_prints_every_layer(browser, survey):
    show(browser, survey / "report.html")
    assert base64.b64decode(browser.print_page()).startswith(b"%PDF")
    assert len(browser.find_elements("css selector", "#printed canvas")) == 4


def test_leaf_photos_appear_on_the_map(browser, vinescan, survey, tmp_path):
    middle = read_csv(survey / "windows.csv")[1]
    place = shapely.Point(float(middle["longitude"]), float(middle["latitude"]))
    write_geojson(tmp_path / "leaves.geojson", (place, {"image": NAME, "disease": "esca"}))
    vinescan("report", survey, "--leaves", tmp_path, "--units", "US", "--out", tmp_path / "r.html")
    show(browser, tmp_path / "r.html")
    tap_the_middle(browser)
    assert f"Leaf: esca\nPhoto {NAME}" in text_of(browser, "#details")
    assert "tons" in text_of(browser, ".figures")


def test_each_block_says_what_needs_attention(browser, tmp_path):
    loss = Event(pass_index=1, along_m=10, fix_loss_s=3)
    simulate(Scenario(rows=4, gnss="rtk", alleys=(0, 1), events=(loss,)), tmp_path / "sim", False)
    replay(
        tmp_path / "sim/bag", tmp_path / "survey", Options(blocks=tmp_path / "sim/blocks.geojson")
    )
    show(browser, tmp_path / "survey/report.html")
    said = text_of(browser, ".block .attention")
    for words in (
        "No calibration yet",
        "rows 2, 3, 4. Drive",
        "one side only: rows 1, 2",
        "fix was lost",
    ):
        assert words in said


def test_pictures_thin_out_evenly_to_keep_the_size(survey, tmp_path, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_SNAPSHOTS", 100)
    keeper = snapshots.SnapshotKeeper()
    for frame in range(20_000):
        keeper.add(Snapshot("left", frame * 10**9 // 15, b""))
    seconds = [snapshot.stamp_ns / 1e9 for snapshot in keeper.snapshots]
    assert 50 <= len(seconds) <= 100
    assert max(b - a for a, b in zip(seconds, seconds[1:])) < 26
    monkeypatch.setattr(map_data, "MAX_PAGE_BYTES", 8000)
    page = report(survey, tmp_path / "small.html").read_text(encoding="utf-8")
    assert 0 < page.count('"/9j/') < (survey / "report.html").read_text("utf-8").count('"/9j/')
