import pytest
import simplejpeg

from tests.support.environments import CV_BRIDGE, run_in_ros, run_other_camera
from tests.support.needs import require
from tests.support.results import final_values, read_csv


def test_another_drivers_raw_images_come_out_upright(tmp_path):
    require(CV_BRIDGE.exists(), "Debian's cv_bridge, which is installed only with CI=true")
    heard, log = run_other_camera(tmp_path, 160)
    assert heard["exit_codes"] == {"camera": 0}, log
    rgb = simplejpeg.decode_jpeg((tmp_path / "last.jpg").read_bytes())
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
