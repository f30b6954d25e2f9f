import os
import subprocess
import sys

import pytest
from hypothesis import settings

from tests.support.devices import Terminal
from tests.support.environments import ROOT
from tests.support.needs import require
from vinescan.simulation.scenario import Scenario
from vinescan.simulation.simulate import simulate
from vinescan.survey.options import Options
from vinescan.survey.replay import replay

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    folder = ROOT.parent / "shared" / "data"
    require(folder.is_dir(), "the public data sets in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def vinescan():
    """Run the command as users do. It must never show a traceback."""

    def run(*arguments, succeeds=True, cwd=None, python=sys.executable):
        result = subprocess.run(
            [python, "-m", "vinescan", *map(str, arguments)],
            capture_output=True,
            text=True,
            timeout=300,
            cwd=cwd,
            env={**os.environ, "PYTHONPATH": str(ROOT), "_ROS_WHEELS_BOOTSTRAP_COMPLETE": "1"},
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert (result.returncode == 0) == succeeds, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def rendered(tmp_path_factory):
    """A short simulated drive with images: both faces of one row."""
    folder = tmp_path_factory.mktemp("rendered") / "simulation"
    simulate(Scenario(seed=11, rows=1, row_length_m=15, gnss="rtk"), folder)
    return folder


@pytest.fixture(scope="session")
def rendered_survey(rendered):
    replay(rendered / "bag", rendered.parent / "survey")
    return rendered.parent / "survey"


@pytest.fixture(scope="session")
def unrendered(tmp_path_factory):
    """A simulated block whose bag holds observations."""
    folder = tmp_path_factory.mktemp("unrendered") / "simulation"
    simulate(Scenario(seed=12, rows=3, gnss="rtk"), folder, render=False)
    return folder


@pytest.fixture(scope="session")
def leafy(tmp_path_factory):
    """A simulated block with much hidden fruit, and its `survey` on row lines."""
    folder = tmp_path_factory.mktemp("leafy") / "simulation"
    scenario = Scenario(seed=13, rows=4, row_length_m=60, gnss="rtk", occlusion="leaves")
    simulate(scenario, folder, render=False)
    replay(folder / "bag", folder / "survey", Options(blocks=folder / "blocks.geojson"))
    return folder


@pytest.fixture(scope="session")
def rs():
    try:
        import pyrealsense2
    except ImportError:
        require(False, "pyrealsense2, with Debian's libusb-1.0-0")
    return pyrealsense2


@pytest.fixture
def terminal(tmp_path):
    return Terminal(tmp_path / "tty")
