import numpy as np
import pytest
from scipy import spatial, stats

from tests.support.results import read_csv
from vinescan.evaluation.metrics import binned, figures, square_bins
from vinescan.geodesy import LocalPlane


def test_the_figures_are_those_worked_by_hand():
    found = figures(np.array([10.0, 20, 30, 20]), np.array([12.0, 18, 24, 22]))
    # Errors are 2, -2, -6 and 2. About the means, Sxy is 120, Sxx 84 and Syy 200.
    expected = 4, 12**0.5, 15, 120**2 / 84 / 200, 60, 120 / 84, 20 - 19 * 120 / 84
    assert found == pytest.approx(expected)


def test_bins_are_squares_across_rows_and_leave_out_slivers():
    places = (np.arange(21)[:, None] + 3j * np.arange(4)).ravel() + 1000
    bins = square_bins(places, np.full(len(places), "a"), 10)
    assert binned(places.real, bins) == pytest.approx([1004.5, 1014.5])


def test_evaluate_scores_only_ground_that_lies_apart(vinescan, leafy, tmp_path):
    truth, out = leafy / "yield_monitor.csv", tmp_path / "out"
    said = vinescan("evaluate", leafy / "survey", "--truth", truth, "--out", out).stdout
    assert said.startswith("Simulated")
    table = {(row["estimator"], row["level"]): row for row in read_csv(out / "metrics.csv")}
    assert len(table) == 4 * 3
    points = read_csv(out / "points.csv")

    def column(name, *parts):
        return np.array([float(point[name]) for point in points if point["part"] in parts])

    def places_m(*parts):
        degrees = np.column_stack([column("longitude", *parts), column("latitude", *parts)])
        return LocalPlane(-120.5, 37.5).to_east_north(degrees)

    assert spatial.distance.cdist(places_m("test"), places_m("train", "validation")).min() >= 4.9
    measured, predicted = column("measured_t_ha", "test"), column("box_area_t_ha", "test")
    line, row = stats.linregress(predicted, measured), table["box_area", "points"]
    expected = line.slope, line.rvalue**2, 100 * np.mean(abs(predicted / measured - 1))
    assert [float(row[k]) for k in ("slope", "r2", "mape_pct")] == pytest.approx(expected, rel=0.01)
    assert column("mean_t_ha", "test") == pytest.approx(
        column("measured_t_ha", "train").mean(), 0.01
    )
    errors = {name: float(table[name, "points"]["mape_pct"]) for name in ("corrected", "box_area")}
    assert errors["corrected"] < errors["box_area"]
    assert all((out / f"{n}.png").stat().st_size > 10_000 for n in ("scatter", "maps", "heat_maps"))


def test_another_vineyards_harvest_is_a_message(vinescan, leafy, tmp_path):
    far = (leafy / "yield_monitor.csv").read_text().replace(",37.", ",38.")
    (tmp_path / "far.csv").write_text(far)
    refused = vinescan(
        "evaluate", leafy / "survey", "--truth", tmp_path / "far.csv", succeeds=False
    )
    assert "this vineyard's" in refused.stderr
