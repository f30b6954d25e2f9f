import json
import subprocess

from tests.support.environments import ROOT, ROS_VENV, ros_variables, with_ros


def test_an_exception_switches_the_lights_off(terminal, tmp_path):
    kit = {
        "row_spacing_m": 3,
        "cameras": {"left": {"serial": "1"}},
        "gnss": {"port": str(tmp_path / "unused")},
        "lights": {"driver": "relay", "port": str(terminal.path), "left": 1, "mode": "on"},
        "recording": {"folder": str(tmp_path)},
    }
    (tmp_path / "kit.yaml").write_text(json.dumps(kit))
    command = with_ros(
        [ROS_VENV / "bin/python", ROOT / "tests/support/failing_lights.py", tmp_path]
    )
    result = subprocess.run(
        command, env=ros_variables(), capture_output=True, text=True, timeout=60
    )
    assert "ZeroDivisionError" in result.stderr
    assert terminal.read().endswith(bytes.fromhex("A00101A2 A00100A1"))
