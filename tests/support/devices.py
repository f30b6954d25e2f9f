"""Stand-ins for the hardware, as near to the real thing as a plain computer has."""

import contextlib
import os
import select
import socket
import threading
import time
import tty

import numpy as np


class Terminal:
    """A pseudo-terminal behind a fixed name, like a USB serial device behind its udev link."""

    def __init__(self, path):
        self.path = path
        self.plug()

    def plug(self):
        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        self.path.symlink_to(os.ttyname(self._far))

    def unplug(self):
        self.path.unlink()
        os.close(self._near)
        os.close(self._far)

    def write(self, data):
        os.write(self._near, data)

    def read(self):
        data = b""
        while select.select([self._near], [], [], 0.05)[0]:
            data += os.read(self._near, 4096)
        return data


class Server:
    """A receiver's TCP port on loopback."""

    def __init__(self):
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.port, self._client = self._socket.getsockname()[1], None

    def write(self, data):
        self._client = self._client or self._socket.accept()[0]
        self._client.sendall(data)

    def unplug(self):
        self._client.close()
        self._client = None

    def plug(self):
        pass


class SoftwareCamera:
    """librealsense's software device, dressed as a D435i that has just been powered up."""

    def __init__(self, rs, serial="012345678901", usb="3.2", size_px=(1280, 720)):
        self.rs, self.device, self.size_px = rs, rs.software_device(), size_px
        self.device.register_info(rs.camera_info.serial_number, serial)
        self.device.register_info(rs.camera_info.usb_type_descriptor, usb)
        self.colour, self._colour_profile = self._add_sensor(
            "RGB Camera", rs.stream.color, rs.format.rgb8, 3, size_px
        )
        self.depth, self._depth_profile = self._add_sensor(
            "Stereo Module", rs.stream.depth, rs.format.z16, 2, (848, 480)
        )
        self.depth.add_read_only_option(rs.option.depth_units, 0.0005)
        defaults = {
            "exposure": (10000, 156),
            "gain": (128, 32),
            "white_balance": (6500, 4600),
            "enable_auto_exposure": (1, 1),
            "enable_auto_white_balance": (1, 1),
            "auto_exposure_priority": (1, 1),
        }
        for name, (most, default) in defaults.items():
            limits = rs.option_range()
            limits.min, limits.max, limits.step, limits.default = 0, most, 1, default
            self.colour.add_option(getattr(rs.option, name), limits, True)
        self._count = 0

    def option(self, name):
        return self.colour.get_option(getattr(self.rs.option, name))

    def send(self, pixels, time_ms):
        is_colour, frame = pixels.ndim == 3, self.rs.software_video_frame()
        self._count += 1
        frame.bpp = 3 if is_colour else 2
        frame.pixels, frame.stride = pixels, pixels.shape[1] * frame.bpp
        frame.timestamp, frame.frame_number = time_ms, self._count
        frame.domain = self.rs.timestamp_domain.hardware_clock
        frame.profile = (
            self._colour_profile if is_colour else self._depth_profile
        ).as_video_stream_profile()
        (self.colour if is_colour else self.depth).on_video_frame(frame)

    @contextlib.contextmanager
    def streaming(self, rate_hz=15):
        """A grey picture, red in its top left corner."""
        rgb, is_done = np.full((*self.size_px[::-1], 3), 90, np.uint8), threading.Event()
        rgb[:100, :100] = 255, 0, 0

        def stream():
            while not is_done.wait(1 / rate_hz):
                for pixels in (np.full((480, 848), 3000, np.uint16), rgb):
                    with contextlib.suppress(RuntimeError):  # the sensor is not started
                        self.send(pixels, time.monotonic() * 1000)

        thread = threading.Thread(target=stream)
        thread.start()
        try:
            yield
        finally:
            is_done.set()
            thread.join()

    def _add_sensor(self, name, kind, pixel_format, bytes_per_pixel, size_px):
        lens, stream = self.rs.intrinsics(), self.rs.video_stream()
        lens.width, lens.height = stream.width, stream.height = size_px
        lens.fx, lens.fy, lens.ppx, lens.ppy = 910, 920, 650, 350
        stream.type, stream.fmt, stream.bpp, stream.fps = kind, pixel_format, bytes_per_pixel, 15
        stream.index, stream.uid, stream.intrinsics = 0, bytes_per_pixel, lens
        sensor = self.device.add_sensor(name)
        return sensor, sensor.add_video_stream(stream)
