import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import rasterio

from tests.support.environments import ROOT
from tests.support.results import read_csv


def test_the_docs_take_a_season_from_bags_to_a_report_and_a_geotiff(tmp_path):
    page = (ROOT / "docs/maps.md").read_text(encoding="utf-8")
    script = re.search(r"^for night.*?(?=```)", page, re.MULTILINE | re.DOTALL)[0]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env={**os.environ, "PATH": path}, check=True
    )
    truth = json.loads((tmp_path / "sim_09-05/truth.json").read_text())
    with rasterio.open(tmp_path / "gis/yield_t_ha.tif") as file:
        assert file.read(1, masked=True).sum() * 4e-4 == pytest.approx(truth["tonnes"], rel=0.15)
    nights = read_csv(tmp_path / "season/nights.csv")
    fruit = [float(night["fruit_area_m2_per_m"]) for night in nights]
    assert (len(fruit), fruit) == (5, sorted(fruit))
    report = (tmp_path / "season/report.html").read_text(encoding="utf-8")
    assert f"{float(nights[-1]['yield_t_ha']):.1f}\xa0t/ha" in report
    assert all(f'alt="{chart}' in report for chart in ("Closure", "Canopy", "Visible fruit"))
