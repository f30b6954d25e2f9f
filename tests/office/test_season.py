import datetime
import json

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from vinescan.errors import VinescanError
from vinescan.season import season
from vinescan.season.curve import Curves, estimate, fit_curves
from vinescan.season.readings import Reading, read_readings
from vinescan.season.series import fit_series
from vinescan.simulation.scenario import Scenario
from vinescan.simulation.simulate import simulate
from vinescan.survey.replay import replay
from vinescan.tables import Table

WEEKS = np.arange(7.0)
DATES = [datetime.date(2026, 6, 1) + datetime.timedelta(7 * week) for week in range(7)]
PAPER = Curves(*np.array([[93.67], [52.36], [0.506]]))
CLOSURES = PAPER.closure_pct(WEEKS)[0].round(2).tolist()


def table(path, header="date,closure_pct", line="{0},{1}", end="\n"):
    path.write_bytes(end.join([header, *map(line.format, DATES, CLOSURES)]).encode())
    return path


def test_the_papers_curve_is_recovered_with_its_weeks_to_the_asymptote(vinescan, tmp_path):
    done = vinescan("season", table(tmp_path / "a.csv"), "--out", tmp_path / "out", "--closure", 85)
    (series,) = json.loads((tmp_path / "out/season.json").read_text())["series"]
    names = "asymptote_pct", "intercept_pct", "rate_per_week", "weeks_to_asymptote"
    assert [series[n]["value"] for n in names] == pytest.approx(
        [93.67, 52.36, 0.506, 4.31], rel=0.005
    )
    assert "Reaches 85%: 2026-06-23" in done.stdout  # ln(41.31 / 8.67) / 0.506 = 3.09 weeks
    assert Image.open(tmp_path / "out/closure.png").width > 500
    assert season([tmp_path / "a.csv"], target_pct=99)[0]["target_date"]["value"] is None


def test_the_intervals_cover_the_truth():
    rng, covered = np.random.default_rng(0), []
    for _ in range(40):
        curves = fit_curves(WEEKS, CLOSURES + rng.normal(0, 1.5, 7), np.zeros(7))
        covered += [
            estimate(found)[1] <= true[0] <= estimate(found)[2]
            for found, true in zip(curves, PAPER)
        ]
    assert 0.85 <= np.mean(covered) < 1


@pytest.mark.parametrize(
    ("closures", "message"),
    [
        ([50, 70, 80], "at least 4 dates"),
        ([80] * 6, "does not rise"),
        ([90, 80, 70, 65, 60], "does not rise"),
        ([78, 86, 75, 88, 76, 84], "does not rise"),
    ],
)
def test_a_poor_series_gets_a_message(closures, message):
    (series,) = fit_series(Reading("A", "phone", *pair) for pair in zip(DATES, closures))
    assert series.curves is None
    assert message in series.problem


def test_only_windows_of_every_date_count_and_sources_stay_apart():
    steady = [Reading("A", "tractor", *pair, "w1") for pair in zip(DATES, CLOSURES)]
    late = [Reading("A", "tractor", date, 99, "w2") for date in DATES[3:]]
    phone = [Reading("A", "phone", date, 20) for date in DATES]
    by_phone, by_tractor = fit_series(steady + late + phone)
    assert [point.closure_pct for point in by_tractor.points] == CLOSURES
    assert {point.closure_pct for point in by_phone.points} == {20}


@pytest.mark.parametrize(
    "style",
    [
        {"header": "\ufeffDate , Closure (%)", "line": "{0} , {1}%", "end": "\r\n\r\n"},
        {"header": "Closure, 2026;\n;\nDATE;Closure %", "line": "{0:%d.%m.%Y};{1}"},
        {"header": "date\tclosure", "line": "{0:%m/%d/%y}\t{1}"},
        {"line": '"{0:%B %d, %Y}",{1}'},
        {"line": "{0:%Y/%m/%d} 22:30,{1}"},
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, style):
    typed = table(tmp_path / "typed.csv", **style)
    if ";" in style["line"]:
        head, _, body = typed.read_text().partition("%")
        typed.write_text(
            f"{head}%" + "\n".join(",".join(r.rsplit(".", 1)) for r in body.split("\n"))
        )
    assert read_readings([typed]) == read_readings([table(tmp_path / "clean.csv")])


def test_excel_dates_and_percentages(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Date", "Closure"])
    for date, closure in zip(DATES, CLOSURES):
        book.active.append([date, closure / 100])
        book.active.cell(book.active.max_row, 2).number_format = "0.0%"
    book.save(tmp_path / "a.xlsx")
    readings, _ = read_readings([tmp_path / "a.xlsx"])
    assert [reading.date for reading in readings] == DATES
    assert [reading.closure_pct for reading in readings] == pytest.approx(CLOSURES)


@given(
    st.lists(st.dates(datetime.date(2000, 1, 1), datetime.date(2060, 1, 1)), min_size=1),
    st.booleans(),
)
def test_dates_are_read_right_or_refused(tmp_path_factory, dates, day_first):
    path = tmp_path_factory.mktemp("dates") / "a.csv"
    path.write_text(
        "\n".join(["date", *(f"{d:%d/%m/%Y}" if day_first else f"{d:%m/%d/%Y}" for d in dates)])
    )
    read = Table(path, {"date": "date"}, {})
    if max(date.day for date in dates) <= 12 and any(date.day != date.month for date in dates):
        with pytest.raises(VinescanError, match="day first or month first"):
            read.dates("date")
    else:
        assert read.dates("date") == dates


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"when,closure\n2026-06-01,50", "needs a header row"),
        (b"date,closure\n2026-06-01,50,5", "row 2: it has more cells"),
        (b"date,closure\n2026-06-01,50\nJune 8,60", "row 3: 'June 8' is not a whole date"),
        (b"date,closure\n2026-06-01,fifty", "not a number"),
        (b"date,closure\n2026-06-01,150", "not from 0 to 100"),
        (b"date,closure\n2026-06-01,0.5", "in per cent"),
        (b"date,closure,vcc\n2026-06-01,50,60", "could each be"),
        (b"date,closure,block\n2026-06-01,50,A\n2026-06-08,60,", "row 3: the block is empty"),
        (b"date,closure,block\n2026-06-01,50,Ros\xe9", "CSV UTF-8"),
    ],
)
def test_a_bad_table_gets_a_message(tmp_path, content, message):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(VinescanError, match=message):
        read_readings([tmp_path / "a.csv"])


def test_surveys_are_matched_on_the_ground_whichever_way_they_were_driven(tmp_path):
    days, truths = (14, 21, 35, 56), []
    for day, alleys in zip(days, [(0, 1, 2), (2, 1, 0)] * 2):
        date = DATES[0] + datetime.timedelta(day)
        scenario = Scenario(
            seed=3, rows=2, gnss="rtk", date=date, image_width_px=1080, alleys=alleys
        )
        truths.append(simulate(scenario, tmp_path / f"drive{day}", render=False)["closure_pct"])
        replay(tmp_path / f"drive{day}/bag", tmp_path / f"survey{day}")
    (series,) = season([tmp_path / f"survey{day}" for day in days], week_zero=DATES[0])
    assert series["source"] == "simulated tractor"
    assert series["points"][0]["date"] == "2026-06-15"
    assert series["points"][0]["readings"] >= 10
    assert [point["closure_pct"] for point in series["points"]] == pytest.approx(truths, abs=1.5)


def test_photos_take_their_date_from_their_folder_or_their_exif(data, tmp_path):
    source = Image.open(sorted((data / "closure/images").iterdir())[0])
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2026:06:15 09:00:00"
    for name in ("north/2026-06-08/a.jpg", "south/b.jpg"):
        (tmp_path / name).parent.mkdir(parents=True)
        source.save(tmp_path / name, exif=exif)
    (north, south), _ = read_readings([tmp_path])
    assert (north[:3], south[:3]) == (("north", "phone", DATES[1]), ("south", "phone", DATES[2]))
    assert 30 < north.closure_pct == south.closure_pct <= 100
    source.save(tmp_path / "south/c.jpg")
    with pytest.raises(VinescanError, match=r"c\.jpg has no date"):
        read_readings([tmp_path])
