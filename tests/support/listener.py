"""For the scripts that run inside the ROS environment: start nodes, and listen with typed rclpy."""

import collections
import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import rclpy
from ament_index_python.packages import get_package_prefix


def start(executable, *parameters, name=None):
    program = Path(get_package_prefix("vinescan_nodes"), "lib/vinescan_nodes", executable)
    arguments = [word for parameter in parameters for word in ("-p", parameter)]
    arguments += ["-r", f"__node:={name or executable}"]
    return subprocess.Popen([sys.executable, program, "--ros-args", *arguments])


class Listener:
    def __init__(self):
        rclpy.init()
        self.node = rclpy.create_node("listener")
        self.executor = rclpy.executors.SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.heard = collections.defaultdict(list)

    def listen(self, topic, message_type):
        """Note each message's plain fields under the last part of the topic's name."""

        def note(message):
            fields = {name: getattr(message, name) for name in message.get_fields_and_field_types()}
            plain = {
                key: value for key, value in fields.items() if isinstance(value, (int, float, str))
            }
            stamp = message.header.stamp
            plain.update(stamp_ns=stamp.sec * 10**9 + stamp.nanosec, heard_s=time.monotonic())
            self.heard[topic.split("/")[-1]].append({**plain, "topic": topic})

        self.node.create_subscription(message_type, f"/vinescan/{topic}", note, 5000)

    def spin(self, seconds, until=lambda: False):
        end_s = time.monotonic() + seconds
        while not until() and (left_s := end_s - time.monotonic()) > 0:
            self.executor.spin_once(timeout_sec=min(left_s, 0.05))

    def note_peak_memory(self, processes):
        peaks_mb = self.heard.setdefault("peak_mb", {})
        for name, process in processes.items():
            status = (
                Path(f"/proc/{process.pid}/status").read_text() if process.poll() is None else ""
            )
            for peak_kb in re.findall(r"VmHWM:\s+(\d+)", status):
                peaks_mb[name] = round(int(peak_kb) / 1e3)

    def stop(self, processes):
        """Ctrl-C, and after ten seconds SIGKILL, as launch does."""
        self.note_peak_memory(processes)
        for process in processes.values():
            process.send_signal(signal.SIGINT)
        self.spin(10, lambda: all(process.poll() is not None for process in processes.values()))
        for process in processes.values():
            process.kill()
        self.heard["exit_codes"] = {name: process.wait() for name, process in processes.items()}

    def save(self, folder):
        Path(folder, "heard.json").write_text(json.dumps(self.heard))
