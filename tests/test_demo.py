import json

import pytest


def test_the_demo_maps_yield_and_closure(vinescan, tmp_path):
    (tmp_path / "demo-output/1").mkdir(parents=True)
    assert "demo-output/2/survey/report.html" in vinescan("demo", "--seed", 5, cwd=tmp_path).stdout
    folder = tmp_path / "demo-output/2"
    truth = json.loads((folder / "simulation/truth.json").read_text())
    (block,) = json.loads((folder / "survey/summary.json").read_text())["blocks"]
    assert block["fruit_area_m2"] == pytest.approx(truth["fruit_area_m2"], rel=0.08)
    assert block["closure_pct"] == pytest.approx(truth["closure_pct"], abs=3)
    assert block["tonnes_low"] < truth["tonnes"] < block["tonnes_high"] < 1.3 * block["tonnes"]
