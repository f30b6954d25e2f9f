"""Run the replay graph as separate processes, and listen to it with typed rclpy subscriptions.

Runs inside the ROS environment: graph.py REPORT.json OUT_BAG [player parameter:=value ...]
"""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import rclpy
from ament_index_python.packages import get_package_prefix
from sensor_msgs.msg import CameraInfo
from vinescan_msgs.msg import ClosureWindow, Observation, YieldWindow

TIMEOUT_S = 600


def start(name, *parameters):
    program = Path(get_package_prefix("vinescan_nodes"), "lib/vinescan_nodes", name)
    arguments = [word for parameter in parameters for word in ("-p", parameter)]
    return subprocess.Popen([sys.executable, program, "--ros-args", *arguments])


def main(report_path, out, *player_parameters):
    rclpy.init()
    node = rclpy.create_node("listener")
    heard = {"yield": [], "closure": [], "observation": [], "camera_info": []}

    def listen(topic, message_type):
        def note(message):
            fields = {name: getattr(message, name) for name in message.get_fields_and_field_types()}
            plain = {
                key: value for key, value in fields.items() if isinstance(value, (int, float, str))
            }
            stamp = message.header.stamp
            plain.update(stamp_ns=stamp.sec * 10**9 + stamp.nanosec, heard_s=time.monotonic())
            heard[topic.split("/")[-1]].append({**plain, "topic": topic})

        node.create_subscription(message_type, f"/vinescan/{topic}", note, 5000)

    listen("yield", YieldWindow)
    listen("closure", ClosureWindow)
    for side in ("left", "right"):
        listen(f"{side}/observation", Observation)
        listen(f"{side}/camera_info", CameraInfo)

    nodes = {
        "perception": start("perception"),
        "mapper": start("mapper"),
        "recorder": start("recorder", f"out:={out}"),
        "player": start("player", "wait_for:=perception mapper recorder", *player_parameters),
    }
    deadline_s = time.monotonic() + TIMEOUT_S
    while (
        all(process.poll() is None for process in nodes.values()) and time.monotonic() < deadline_s
    ):
        rclpy.spin_once(node, timeout_sec=0.1)
    for process in nodes.values():
        process.send_signal(signal.SIGINT)
    while any(process.poll() is None for process in nodes.values()):
        rclpy.spin_once(node, timeout_sec=0.05)
    exit_codes = {name: process.returncode for name, process in nodes.items()}
    Path(report_path).write_text(json.dumps({**heard, "exit_codes": exit_codes}))


if __name__ == "__main__":
    main(*sys.argv[1:])
