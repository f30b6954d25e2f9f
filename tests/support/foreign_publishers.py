"""Our nodes fed by programs that are not ours: foreign_publishers.py FOLDER (WIDTH_PX | BAG)"""

import array
import json
import sys
import time
from pathlib import Path

import numpy as np
from listener import Listener, start
from mcap.reader import make_reader
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from vinescan_msgs.msg import YieldWindow
from vinescan_nodes.shell import message_class

from vinescan.bags.topics import BY_NAME
from vinescan.kit.graph import start_night
from vinescan.survey.options import Options

RAW_FRAMES = 30


def camera_driver(listener, folder, width_px):
    """A raw BGR stream, red in its top left corner, with stamps from 1970."""
    kit = {
        "row_spacing_m": 3,
        "cameras": {"left": {"topic": "/other/image_raw", "rotation_deg": 90}},
        "gnss": {"port": str(folder / "unused")},
        "recording": {"folder": str(folder)},
    }
    (folder / "kit.yaml").write_text(json.dumps(kit))
    night = start_night(Options(kit=folder / "kit.yaml"))
    nodes = {"camera": start("camera", f"night:={night.folder}", "side:=left")}
    images = listener.node.create_publisher(Image, "/other/image_raw", qos_profile_sensor_data)
    infos = listener.node.create_publisher(CameraInfo, "/other/camera_info", 10)
    size = {"height": width_px * 9 // 16, "width": width_px}
    pixels = np.random.default_rng(0).integers(0, 60, (*size.values(), 3), np.uint8)
    pixels[:30, :30] = 0, 0, 255
    image = Image(**size, encoding="bgr8", step=3 * width_px)
    image.data = array.array("B", pixels.tobytes())
    info = CameraInfo(**size, k=[100.0, 0.0, 70.0, 0.0, 110.0, 40.0, 0.0, 0.0, 1.0])
    heard, node = listener.heard, listener.node
    node.create_subscription(
        CameraInfo, "/vinescan/left/camera_info", lambda m: heard["k"].append(m.k.tolist()), 9
    )
    arrivals = []
    node.create_subscription(CompressedImage, "/vinescan/left/image/compressed", arrivals.append, 9)
    while len(heard["took_s"]) < RAW_FRAMES and len(heard["sent_s"]) < 300:
        arrivals.clear()
        heard["sent_s"].append(sent_s := time.monotonic())
        image.header.stamp = Time(seconds=sent_s).to_msg()
        infos.publish(info)
        images.publish(image)
        listener.spin(0.2, lambda: arrivals)
        if arrivals:
            heard["took_s"].append(time.monotonic() - sent_s)
            (folder / "last.jpg").write_bytes(arrivals[-1].data)
        listener.spin(sent_s + 1 / 15 - time.monotonic())
    return nodes


def bag_play_with_clock(listener, bag):
    """As `ros2 bag play --clock`: every topic, typed, with the QoS that the bag recorded."""
    nodes = {name: start(name, "use_sim_time:=true") for name in ("perception", "mapper")}
    listener.listen("yield", YieldWindow)
    clock, publishers = listener.node.create_publisher(Clock, "/clock", 10), {}
    with (bag / "vinescan_0.mcap").open("rb") as file:
        reader = make_reader(file)
        for channel in reader.get_summary().channels.values():
            (offered,) = json.loads(channel.metadata["offered_qos_profiles"])
            qos = QoSProfile(
                **{key: offered[key] for key in ("depth", "reliability", "durability")}
            )
            publishers[channel.id] = listener.node.create_publisher(
                message_class(BY_NAME[channel.topic]), channel.topic, qos
            )
        listener.spin(
            60, lambda: all(each.get_subscription_count() for each in publishers.values())
        )
        listener.spin(1.5)
        start_s, first_ns = time.monotonic(), None
        for _, channel, message in reader.iter_messages():
            first_ns = first_ns or message.log_time
            listener.spin(start_s + (message.log_time - first_ns) / 1e9 - time.monotonic())
            clock.publish(Clock(clock=Time(nanoseconds=message.log_time).to_msg()))
            publisher = publishers[channel.id]
            publisher.publish(deserialize_message(message.data, publisher.msg_type))
    listener.spin(4)  # /clock stands still now, and the mapper must settle all the same
    listener.heard["before shutdown"] = list(listener.heard["yield"])
    return nodes


if __name__ == "__main__":
    folder, listener = Path(sys.argv[1]), Listener()
    listener.stop(
        camera_driver(listener, folder, int(sys.argv[2]))
        if sys.argv[2].isdigit()
        else bag_play_with_clock(listener, Path(sys.argv[2]))
    )
    listener.save(folder)
