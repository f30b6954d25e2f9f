import datetime
import json

import numpy as np
import pytest

from tests.support.results import read_csv
from vinescan.simulation import harvester
from vinescan.simulation.drive import Drive
from vinescan.simulation.receiver import position_errors
from vinescan.simulation.render import Renderer
from vinescan.simulation.scenario import Event, Scenario
from vinescan.simulation.simulate import drive_messages
from vinescan.simulation.truth import true_windows
from vinescan.simulation.vineyard import Vineyard


@pytest.fixture(scope="module")
def long_rows():
    return Vineyard(Scenario(seed=41, rows=4, row_length_m=300, gnss="rtk"))


def test_a_seed_gives_the_same_drive_and_another_seed_does_not():
    def messages(seed):
        drive = Drive(Vineyard(Scenario(seed=seed, rows=1, row_length_m=10, alleys=(1,))))
        return [message.data for message in drive_messages(drive, render=True)]

    assert messages(1) == messages(1) != messages(2)


def test_the_command_writes_everything_and_labels_it(vinescan, tmp_path):
    arguments = [
        "--rows",
        2,
        "--row-length",
        20,
        "--seed",
        3,
        "--no-render",
        "--out",
        tmp_path / "s",
    ]
    assert "simulated" in vinescan("simulate", *arguments).stdout
    for name in (
        "blocks.geojson",
        "yield_monitor.csv",
        "truth.json",
        "truth_windows.csv",
        "truth_frames.csv",
    ):
        assert "simulated" in (tmp_path / "s" / name).read_text()
    truth = json.loads((tmp_path / "s/truth.json").read_text())
    windows = read_csv(tmp_path / "s/truth_windows.csv")
    assert truth["tonnes"] == pytest.approx(
        np.mean([float(w["yield_t_ha"]) for w in windows]) * 0.012
    )


def test_yield_is_correlated_along_and_across_rows(long_rows):
    yields = np.reshape([window.harvest_yield_t_ha for window in true_windows(long_rows)], (4, -1))
    assert yields.mean() == pytest.approx(12, rel=0.15)
    assert np.corrcoef(yields[:, 1:].ravel(), yields[:, :-1].ravel())[0, 1] > 0.5
    assert np.corrcoef(yields[1:].ravel(), yields[:-1].ravel())[0, 1] > 0.5


def test_leaves_hide_a_varying_share(long_rows):
    shares = [w.visible_clusters_per_m / w.clusters_per_m for w in true_windows(long_rows)]
    assert np.ptp(np.percentile(shares, [5, 95])) > 0.15
    assert max(shares) <= 1.05


def test_the_date_sets_closure_and_berry_size():
    early, late = (Vineyard(Scenario(date=datetime.date(2026, month, 5))) for month in (6, 9))
    assert (early.closures_pct.mean(), late.closures_pct.mean()) == pytest.approx((54, 92), abs=2)
    assert early.berry_diameter_m < 0.006 < 0.013 < late.berry_diameter_m


def test_the_harvester_weighs_the_crop_late(long_rows):
    measured = np.array([record[3] for record in harvester.harvest(long_rows)]).reshape(4, -1)
    true_t_ha = np.mean([window.harvest_yield_t_ha for window in true_windows(long_rows)])
    assert measured.sum() * harvester.SPEED_M_S / 1200 == pytest.approx(true_t_ha, rel=0.02)
    station_m, berries = long_rows.berries(1)
    picked = np.bincount((station_m / harvester.SPEED_M_S).astype(int), berries)
    matches = [np.corrcoef(picked, measured[0, lag:][: len(picked)])[0, 1] for lag in range(16)]
    assert np.argmax(matches) == pytest.approx(harvester.LAG_S, abs=1)


def test_sbas_error_is_three_quarters_of_a_metre_and_drifts():
    errors = position_errors(Scenario(gnss="sbas"), "vehicle", 100_000, 1)
    assert np.sqrt(np.mean(np.abs(errors) ** 2)) == pytest.approx(0.75, rel=0.1)
    assert np.abs(np.diff(errors)).mean() < 0.15


def test_frames_show_blur_fall_off_and_shoots(long_rows):
    renderer, views = Renderer(long_rows), [v for v in Drive(long_rows).views() if v.row == 1]
    view = next(view for view in views[200:] if not renderer.has_shoot(view))
    sharp, smeared = (renderer.render(view._replace(speed_m_s=speed)) for speed in (0, 40))
    edges = [
        np.count_nonzero(np.abs(np.diff(f[..., 1].astype(int))) > 25) for f in (sharp, smeared)
    ]
    assert edges[1] < edges[0] / 5
    assert renderer.render(view._replace(range_m=1.5))[300:500].mean() < 0.7 * sharp[300:500].mean()
    assert 0.005 < np.mean([renderer.has_shoot(view) for view in views]) < 0.05


@pytest.mark.parametrize(
    "values",
    [
        {"alleys": (9,)},
        {"events": (Event(pass_index=7, along_m=1),)},
        {"events": (Event(pass_index=0, along_m=99),)},
    ],
)
def test_a_drive_outside_the_block_is_refused(values):
    with pytest.raises(ValueError, match="outside"):
        Scenario(**values)
