"""The `vinescan` command, with two of librealsense's software devices for cameras 0 and 1."""

import contextlib
from unittest import mock

import pyrealsense2 as rs

from tests.support.devices import SoftwareCamera
from vinescan.cli import main

if __name__ == "__main__":
    cameras = [SoftwareCamera(rs, serial) for serial in "01"]
    with contextlib.ExitStack() as stack:
        context = stack.enter_context(mock.patch.object(rs, "context"))
        context().query_devices.return_value = [camera.device for camera in cameras]
        for camera in cameras:
            stack.enter_context(camera.streaming())
        main()
