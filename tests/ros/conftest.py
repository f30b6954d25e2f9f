import pytest

from tests.support import environments
from tests.support.environments import ROS_VENV
from tests.support.needs import require


@pytest.fixture(scope="session", autouse=True)
def workspace():
    require(
        environments.is_installed(ROS_VENV), "ROS 2 (x86-64 Linux, Python 3.10 to 3.12, CMake, C++)"
    )
    require(environments.has_private_network(), "a private network namespace (unshare)")
    result = environments.build_workspace()
    assert result.returncode == 0, result.stdout + result.stderr
