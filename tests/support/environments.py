"""The Python 3.8 and ROS 2 environments that some tests run in.

Run as a script, it installs whichever of them this machine can have. Tests skip without one,
or fail under CI=true.
"""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
KIT_VENV = ROOT / ".venv-kit"
ROS_VENV = ROOT / ".venv-ros"
CV_BRIDGE = ROS_VENV / "debian/usr/lib/python3/dist-packages"
ROS_INSTALL = ROS_VENV / "workspace" / "install"


def is_installed(venv):
    return (venv / "installed.txt").exists()


def ros_variables():
    """What a sourced ROS 2 installation would set."""
    libraries = [ROS_VENV / "lib", *sorted(ROS_VENV.glob("lib/python*/site-packages/ros_*.libs"))]
    return {
        **os.environ,
        "PATH": f"{ROS_VENV / 'bin'}:{os.environ['PATH']}",
        "AMENT_PREFIX_PATH": str(ROS_VENV),
        "CMAKE_PREFIX_PATH": str(ROS_VENV),
        "LD_LIBRARY_PATH": ":".join(map(str, libraries)),
        "ROS_DISTRO": "jazzy",
        "ROS_VERSION": "2",
        "ROS_PYTHON_VERSION": "3",
        "ROS_LOG_DIR": str(ROS_VENV / "log"),
        "_ROS_WHEELS_BOOTSTRAP_COMPLETE": "1",
    }


def build_workspace():
    workspace = ROS_INSTALL.parent
    command = ["colcon", "--log-base", workspace / "log", "build"]
    command += ["--build-base", workspace / "build", "--install-base", ROS_INSTALL]
    command += ["--paths", ".", "ros2_ws/src/*", "tests/ros/tf2_msgs"]
    command += ["--cmake-args", "-DBUILD_TESTING=OFF"]
    return subprocess.run(command, cwd=ROOT, env=ros_variables(), capture_output=True, text=True)


def in_private_network(command):
    """Wrap a command so that DDS finds only loopback and its own shared memory."""
    setup = "import tests.support.environments as e; e.raise_loopback()"
    script = (
        f"mount -t tmpfs tmpfs /dev/shm && (cd '{ROOT}' && '{sys.executable}' -c '{setup}') "
        '&& exec "$@"'
    )
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    # With its own process tree too, so that no node outlives the test.
    unshare = ["unshare", *as_root, "--net", "--mount", "--pid", "--mount-proc", "--kill-child"]
    return [*unshare, "bash", "-c", script, "bash", *map(str, command)]


def with_ros(command):
    """Wrap a command so that it runs privately with the built workspace sourced."""
    source = f"source '{ROS_INSTALL}/local_setup.bash' && \"$@\"; exit"
    return in_private_network(["bash", "-c", source, "bash", *command])


def run_graph(bag, folder, *player_parameters):
    return run_in_ros("graph.py", folder, f"bag:={bag}", *player_parameters)


def run_other_camera(folder, width_px):
    variables = {"PYTHONPATH": str(CV_BRIDGE)}
    return run_in_ros("foreign_publishers.py", folder, width_px, variables=variables)


def run_kit(folder, scenario, events, recording=()):
    """Run the kit on the simulator through the events that kit_graph.py describes."""
    kit = {"recording": {"folder": str(folder), **dict(recording)}}
    for name, content in (("kit.yaml", kit), ("scenario.yaml", scenario), ("plan.json", events)):
        (folder / name).write_text(json.dumps(content))
    return run_in_ros("kit_graph.py", folder, timeout_s=events[-1][0] + 120)


def run_in_ros(script, folder, *arguments, timeout_s=700, variables=()):
    """Run a script of tests/support that writes heard.json. Returns that, and what was printed."""
    command = [ROS_VENV / "bin/python", ROOT / "tests/support" / script, folder, *arguments]
    result = subprocess.run(
        with_ros(command),
        cwd=folder,
        env={**ros_variables(), **dict(variables)},
        capture_output=True,
        text=True,
        timeout=timeout_s,
    )
    assert result.returncode == 0, result.stderr
    return json.loads((folder / "heard.json").read_text()), result.stderr


def raise_loopback():
    """`ip link set lo up`, on machines without iproute2."""
    import fcntl
    import socket
    import struct

    set_interface_flags, up = 0x8914, 0x1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_interface_flags, struct.pack("16sH22x", b"lo", up))


def has_private_network():
    probe = shutil.which("unshare") and subprocess.run(in_private_network(["true"]))
    return bool(probe) and probe.returncode == 0


def _install(venv, python, requirements):
    pins = (ROOT / "requirements" / requirements).read_text()
    stamp = venv / "installed.txt"
    if stamp.exists() and stamp.read_text() == pins:
        return
    print(f"Installing {venv.name}", flush=True)
    subprocess.run([python, "-m", "venv", "--clear", venv], check=True)
    pip = [venv / "bin/python", "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    subprocess.run([*pip, "--requirement", ROOT / "requirements" / requirements], check=True)
    for export in venv.glob("share/*/cmake/*generator_pyExport.cmake"):
        # The ROS wheels name include folders that existed only on their builder.
        export.write_text(
            re.sub(r'(INTERFACE_INCLUDE_DIRECTORIES) ".*"', r'\1 ""', export.read_text())
        )
    stamp.write_text(pins)


def _unpack_cv_bridge():
    """Debian's build, unpacked rather than installed, which would bring ROS 1's sensor_msgs."""
    if CV_BRIDGE.exists() or not shutil.which("apt-get") or os.geteuid() != 0:
        return
    libraries = ["libcv-bridge2d", "libboost-python1.74.0", "libpython3.11", "libusb-1.0-0"]
    with tempfile.TemporaryDirectory() as scratch:
        steps = (
            ["apt-get", "-qq", "update"],
            ["apt-get", "-qq", "install", "--no-install-recommends", *libraries],
            ["apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download", "python3-cv-bridge"],
        )
        if all(
            subprocess.run(step, cwd=scratch, stdout=subprocess.DEVNULL).returncode == 0
            for step in steps
        ):
            subprocess.run(
                ["dpkg", "-x", *Path(scratch).glob("*.deb"), ROS_VENV / "debian"], check=True
            )


def _install_outside_tools():
    """A browser for the reports, and GDAL's own readers for the exports."""
    tools = {"chromium": "chromium", "chromedriver": "chromium-driver", "ogrinfo": "gdal-bin"}
    missing = [package for tool, package in tools.items() if not shutil.which(tool)]
    if missing and shutil.which("apt-get") and os.geteuid() == 0:
        install = ["apt-get", "-qq", "install", "--no-install-recommends", *missing]
        for step in (["apt-get", "-qq", "update"], install):
            subprocess.run(step, stdout=subprocess.DEVNULL, check=True)


def _find_python_38():
    pyenv_root = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for python in (shutil.which("python3.8"), *pyenv_root.glob("versions/3.8*/bin/python")):
        if python and subprocess.run([python, "-V"], capture_output=True).returncode == 0:
            return python
    if shutil.which("micromamba"):
        prefix = ROOT / ".venv-python38"
        create = ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "python=3.8"]
        if subprocess.run(create).returncode == 0:
            return prefix / "bin/python"
    return None


def _can_have_ros():
    return (
        (sys.platform, platform.machine()) == ("linux", "x86_64")
        and (3, 10) <= sys.version_info[:2] <= (3, 12)
        and all(shutil.which(tool) for tool in ("cmake", "c++"))
    )


if __name__ == "__main__":
    if os.environ.get("CI") == "true":  # elsewhere, leave the system's packages alone
        _install_outside_tools()
    if python_38 := _find_python_38():
        _install(KIT_VENV, python_38, "kit.txt")
    if _can_have_ros():
        _install(ROS_VENV, sys.executable, "ros.txt")
        if os.environ.get("CI") == "true":
            _unpack_cv_bridge()
