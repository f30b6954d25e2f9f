import subprocess

from tests.support.environments import KIT_VENV, ROOT, is_installed
from tests.support.needs import require


def test_the_core_passes_its_tests_on_python_38():
    require(is_installed(KIT_VENV), "Python 3.8")
    python = KIT_VENV / "bin/python"
    assert subprocess.check_output([python, "-V"], text=True).startswith("Python 3.8.")
    command = [python, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/core"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stdout[-8000:]
