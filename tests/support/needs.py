import os

import pytest


def require(is_available, what):
    """Skip without it, except in CI, where a skipped test would pass for a passed one."""
    if not is_available:
        if os.environ.get("CI") == "true":
            pytest.fail(f"CI needs {what}.")
        pytest.skip(f"Needs {what}.")
