import json

import pytest
import simplejpeg

from tests.support.environments import CV_BRIDGE, run_in_ros
from tests.support.needs import require
from tests.support.results import final_values, read_csv


def test_another_drivers_raw_images_come_out_upright(tmp_path):
    require(CV_BRIDGE.exists(), "Debian's cv_bridge, which is installed only with CI=true")
    kit = {
        "row_spacing_m": 3,
        "cameras": {"left": {"topic": "/other/image_raw", "rotation_deg": 90}},
        "gnss": {"port": str(tmp_path / "unused")},
        "recording": {"folder": str(tmp_path)},
    }
    (tmp_path / "kit.yaml").write_text(json.dumps(kit))
    heard, log = run_in_ros(
        "foreign_publishers.py", tmp_path, "camera", variables={"PYTHONPATH": str(CV_BRIDGE)}
    )
    assert heard["exit_codes"] == {"camera": 0}, log
    rgb = simplejpeg.decode_jpeg(bytes(heard["jpeg"][-1]))
    assert rgb.shape == (160, 90, 3)
    assert rgb[10, 80].tolist() == pytest.approx([255, 0, 0], abs=8)  # now the top right
    assert heard["k"][-1][:6] == [110, 0, 49, 0, 100, 70]


def test_the_nodes_follow_a_bag_played_with_its_clock_and_qos(rendered, rendered_survey, tmp_path):
    heard, log = run_in_ros("foreign_publishers.py", tmp_path, rendered / "bag")
    assert set(heard["exit_codes"].values()) == {0}, log
    live = final_values(heard["before shutdown"], ["fruit_area_m2_per_m"])
    windows = read_csv(rendered_survey / "windows.csv")
    assert live == {
        w["window_id"]: [pytest.approx(float(w["fruit_area_m2_per_m"]), rel=0.02)] for w in windows
    }
