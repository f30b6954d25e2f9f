"""The kit on simulated devices, respawned as launch would, through the events of FOLDER/plan.json.

Each event is [seconds into the drive, action, target]. Beside it lie kit.yaml and scenario.yaml.
"""

import json
import re
import sys
import time
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray
from listener import Listener, start
from sensor_msgs.msg import Image
from tf2_msgs.msg import TFMessage
from vinescan_msgs.msg import Alert, Observation, YieldWindow
from vinescan_msgs.srv import SetLights
from vinescan_nodes.shell import message_class, qos
from visualization_msgs.msg import MarkerArray

from vinescan.bags import topics
from vinescan.bags.cdr import Message
from vinescan.bags.writer import BagWriter
from vinescan.kit.graph import RESPAWN_DELAY_S, processes, start_night
from vinescan.survey.options import Options


class Run:
    def __init__(self, folder):
        self.folder, self.listener = folder, Listener()
        self.heard, self.node = self.listener.heard, self.listener.node
        self.night = start_night(Options(kit=folder / "kit.yaml"), True, folder / "scenario.yaml")
        self.devices = self.night.folder / "simulator"
        if (folder / "footage.npy").exists():
            (self.devices / "footage.npy").symlink_to(folder / "footage.npy")
        self.start_ns = json.loads((self.devices / "plan.json").read_text())["start_ns"]
        self.heard.update(night=str(self.night.folder), start_ns=self.start_ns, markers={})
        self.heard["clock_offset_ns"] = self.night.clock.offset_ns
        self.plans = {process.name: process for process in processes(self.night)}
        self.processes = {name: self.launch(name) for name in self.plans}
        self.died_s, self.witness = {}, None
        self.lights_service = self.node.create_client(SetLights, "/vinescan/lights/set")
        self.listener.listen("yield", YieldWindow)
        self.listener.listen("alerts", Alert)
        for side in ("left", "right"):
            self.listener.listen(f"{side}/observation", Observation)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self.on_diagnostics, 100)
        self.heard["diagnostics"] = {}

    def launch(self, name):
        _, executable, parameters = self.plans[name]
        return start(
            executable, *(f"{key}:={value}" for key, value in parameters.items()), name=name
        )

    def now_s(self):
        return (self.night.clock.now_ns() - self.start_ns) / 1e9

    def wait_until(self, time_s):
        while self.now_s() < time_s:
            self.listener.spin(0.1)
            for name, process in self.processes.items():
                if process.poll() is None:
                    continue
                if name not in self.died_s:
                    self.died_s[name] = time.monotonic()
                    self.heard["deaths"].append(name)
                elif time.monotonic() - self.died_s[name] > RESPAWN_DELAY_S:
                    self.processes[name] = self.launch(name)
                    del self.died_s[name]

    def on_diagnostics(self, message):
        for status in message.status:
            values = self.heard["diagnostics"].setdefault(status.name, {})
            values.update({pair.key: pair.value for pair in status.values})

    def on_markers(self, message):
        for marker in message.markers:
            shown = {"points": len(marker.points), "text": marker.text}
            self.heard["markers"][f"{marker.ns}/{marker.id}"] = None if marker.action else shown
            if marker.ns == "alert" and marker.text and marker.text not in self.heard["banners"]:
                self.heard["banners"].append(marker.text)

    # The actions.

    def unplug(self, device):
        (self.devices / f"unplug_{device}").touch()

    def plug(self, device):
        (self.devices / f"unplug_{device}").unlink()

    def hang(self, device):
        (self.devices / f"hang_{device}").touch()

    def kill(self, name):
        self.processes[name].kill()

    def note_relay(self, label):
        self.heard[f"relay {label}"] = json.loads((self.devices / "relay.json").read_text())

    def set_lights(self, words):
        side, mode = words.split()
        answer = self.lights_service.call_async(SetLights.Request(side=side, mode=mode))
        self.listener.spin(5, answer.done)
        self.heard["light answers"].append(answer.result().success)

    def view(self, _):
        """Subscribe as RViz would, from now on."""
        self.heard["markers"] = {}
        self.viewer = self.node.create_subscription(
            MarkerArray, topics.MARKERS.name, self.on_markers, 500
        )
        for side in ("left", "right"):
            self.listener.listen(f"{side}/preview", Image)

    def view_from_afar(self, _):
        """As a viewer on another computer, whose decoding costs this one nothing."""
        for topic in (topics.MARKERS, *topics.PREVIEW.values()):
            self.node.create_subscription(
                message_class(topic), topic.name, len, qos(topic), raw=True
            )

    def leave(self, _):
        self.node.destroy_subscription(self.viewer)

    def follow_pose(self, _):
        def note(message):
            place = message.transforms[0].transform.translation
            self.heard["pose"] = [place.x, place.y]

        self.node.create_subscription(TFMessage, "/tf", note, 10)

    def keep_witness(self, _):
        """Record the mapper's inputs independently of the kit's recorder."""
        (self.folder / "witness").mkdir()
        self.witness = BagWriter(self.folder / "witness")
        for topic in topics.MAPPER_INPUTS:

            def write(data, topic=topic):
                self.witness.write(Message(topic, self.night.clock.now_ns(), data))

            self.node.create_subscription(
                message_class(topic), topic.name, write, qos(topic), raw=True
            )

    def note_memory(self, _):
        """Each shared page counts once over all the processes. Footage is not the kit's."""

        def own_mb(pid):
            regions = re.split(r"\n(?=[0-9a-f]+-)", Path(f"/proc/{pid}/smaps").read_text())
            own = "".join(region for region in regions if "footage.npy" not in region)
            return sum(map(int, re.findall(r"^Pss: +(\d+)", own, re.MULTILINE))) * 1024 / 1e6

        self.heard["memory_mb"].append({n: own_mb(p.pid) for n, p in self.processes.items()})

    def end(self, _):
        self.listener.stop(self.processes)
        self.note_relay("at the end")
        if self.witness:
            self.witness.close()
        self.listener.save(self.folder)


if __name__ == "__main__":
    run = Run(Path(sys.argv[1]))
    for time_s, action, target in json.loads((run.folder / "plan.json").read_text()):
        run.wait_until(time_s)
        run.heard["events"].append([run.now_s(), action, target])
        getattr(run, action)(target)
