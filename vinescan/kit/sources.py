"""Opening a camera without loading its driver until it is needed."""

from __future__ import annotations

from vinescan.errors import VinescanError
from vinescan.kit.camera import Source
from vinescan.kit.clock import KitClock
from vinescan.settings import Kit


def open_realsense(side: str, kit: Kit, clock: KitClock) -> Source:
    try:
        from vinescan.kit.realsense import RealSense
    except ImportError as error:
        raise VinescanError(
            f"pyrealsense2 does not load ({error}). Install Vinescan's kit extra, and libusb."
        ) from error
    return RealSense(kit.camera(side).serial or "", kit.capture, clock)
