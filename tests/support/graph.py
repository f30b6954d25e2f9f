"""The replay graph as separate processes: graph.py FOLDER [player parameter:=value ...]"""

import sys

from listener import Listener, start
from sensor_msgs.msg import CameraInfo
from vinescan_msgs.msg import CanopyWindow, ClosureWindow, Observation, YieldWindow


def main(folder, *player_parameters):
    listener = Listener()
    listener.listen("yield", YieldWindow)
    listener.listen("closure", ClosureWindow)
    listener.listen("canopy", CanopyWindow)
    for side in ("left", "right"):
        listener.listen(f"{side}/observation", Observation)
        listener.listen(f"{side}/camera_info", CameraInfo)
    nodes = {
        "perception": start("perception"),
        "mapper": start("mapper"),
        "recorder": start("recorder", f"out:={folder}/recorded"),
        "player": start("player", "wait_for:=perception mapper recorder", *player_parameters),
    }
    listener.node.create_timer(1, lambda: listener.note_peak_memory(nodes))  # the player ends first
    listener.spin(600, lambda: any(process.poll() is not None for process in nodes.values()))
    listener.stop(nodes)
    listener.save(folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
