"""The lights node with a bug that strikes while the lights are on: failing_lights.py FOLDER"""

import sys
from pathlib import Path

from vinescan_nodes.lights import LightsNode
from vinescan_nodes.shell import run

from vinescan.bags import topics
from vinescan.kit.graph import start_night
from vinescan.survey.options import Options


class FailingNode(LightsNode):
    def __init__(self):
        super().__init__()
        self._on_heartbeat(topics.CAMERA_INFO["left"], b"")
        self._controller.tick()
        self.every(0.2, lambda: 1 / 0)


night = start_night(Options(kit=Path(sys.argv[1], "kit.yaml")))
sys.argv += ["--ros-args", "-p", f"night:={night.folder}"]
run(FailingNode)
