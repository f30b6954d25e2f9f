"""The GNSS receiver: fix, velocity and status."""

from __future__ import annotations

from vinescan.bags import topics
from vinescan.kit.receiver import Receiver
from vinescan_nodes.shell import Shell, run


class GnssNode(Shell):
    def __init__(self) -> None:
        super().__init__("gnss")
        night = self.kit_night()
        self.advertise([topics.FIX, topics.VELOCITY, topics.GNSS_STATUS])
        receiver = Receiver(night.kit.gnss, night.clock, self.publish)
        self.report(receiver.statuses)
        self.drive(receiver.step, receiver.close)


def main() -> None:
    run(GnssNode)
