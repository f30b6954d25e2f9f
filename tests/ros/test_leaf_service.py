import json

import pytest

from tests.support.environments import run_in_ros


def test_the_service_answers_as_the_command_does_and_outlives_bad_bytes(vinescan, data, tmp_path):
    photo = sorted((data / "leaves/val/esca").iterdir())[0]
    (tmp_path / "junk").write_bytes(b"not a picture")
    heard, _ = run_in_ros("leaf_client.py", tmp_path, tmp_path / "junk", photo)
    junk, answer = heard["answers"]
    assert (junk["success"], junk["disease"]) == (False, "unknown")
    assert "not an image" in junk["message"]
    expected = json.loads(vinescan("leaf", photo, "--json").stdout)
    assert (answer["disease"], answer["advice"]) == ("esca", expected["advice"])
    assert answer["severity_pct"] == pytest.approx(expected["severity_pct"], abs=0.2)
    assert answer["descriptor_names"] == list(expected["descriptors"])
    assert heard["exit_codes"] == {"leaf": 0}
