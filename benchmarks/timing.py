"""A command's time and peak memory, start-up included."""

from __future__ import annotations

import subprocess
import sys

# A child begins with its parent's peak, so a small process stands between us and the command.
WAITER = """
import os, sys, time
start_s = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(status, time.perf_counter() - start_s, usage.ru_maxrss)
"""


def run_command(name: str, *arguments: object, module: str = "vinescan") -> float:
    """Prints nothing without a name. Returns the seconds."""
    command = [sys.executable, "-c", WAITER, sys.executable, "-m", module, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    status, seconds, peak_kb = map(float, result.stdout.split())
    if status:
        raise SystemExit(f"vinescan {arguments[0]} failed: {result.stderr}")
    if name:
        print(f"{name}: {seconds:.2f} s, {peak_kb / 1e3:.0f} MB", flush=True)
    return seconds
