"""A bag's sensor topics, played at their recorded pace. Exits when the map is complete."""

from __future__ import annotations

import time
from typing import Callable

from std_srvs.srv import Trigger

from vinescan.bags import encode, topics
from vinescan.bags.cdr import Message
from vinescan.bags.reader import BagReader
from vinescan.bags.topics import Topic
from vinescan.errors import VinescanError
from vinescan.mapping.mapper import Mapper
from vinescan.survey.options import Options
from vinescan_nodes.shell import SETTLE_SERVICE, Shell, run

MAX_FRAMES_AHEAD = 30  # half of what the image queues hold
STALL_S = 30.0
START_TIMEOUT_S = 900.0  # the first start on a Jetson builds its engines


class PlayerNode(Shell):
    def __init__(self) -> None:
        super().__init__("player")
        bag = self.path_parameter("bag")
        if bag is None:
            raise VinescanError("Give bag, the bag to play.")
        kit, blocks, calibration = map(self.path_parameter, ("kit", "blocks", "calibration"))
        options = Options(kit, blocks, calibration, self.number_parameter("row_spacing"))
        rate = self.number_parameter("rate")
        self._rate = 1.0 if rate is None else rate
        if not self._rate > 0:
            raise VinescanError(f"rate must be above 0, not {rate}.")
        self._awaited_nodes = self.parameter("wait_for", "perception mapper").split()
        self._reader = BagReader(bag)
        self._settings = options.applied_to(self._reader.settings())
        self._reader.assume(self._settings.kit)
        Mapper().add(self._settings)  # refuses what the mapper node would, before anything plays
        has_images = any(message.topic in topics.IMAGES for message in self._reader.opening())
        self._frame_topics = topics.IMAGES if has_images else topics.OBSERVATIONS
        self._frames_sent = self._frames_observed = self._mapper_inputs = 0
        self._held_s, self._has_sent_a_fix = 0.0, False
        self._settle = self.node.create_client(Trigger, SETTLE_SERVICE)
        self.advertise([topics.SETTINGS, *topics.CONTEXT, *self._frame_topics])
        self.subscribe(topics.OBSERVATIONS, self._on_observation)

    def work(self) -> None:
        self._wait_for_nodes()
        self._send(encode.settings_message(self._settings, 0))
        start_s, first_ns = time.monotonic(), None
        for message in self._reader.messages([*topics.CONTEXT, *self._frame_topics]):
            first_ns = first_ns or message.stamp_ns
            due_s = start_s + self._held_s + (message.stamp_ns - first_ns) / 1e9 / self._rate
            self.spin_until(lambda: False, due_s - time.monotonic())
            if self.is_stopping:
                return
            self._send(message)
            self._wait_for_perception(MAX_FRAMES_AHEAD)
        held_s, played_s = self._held_s, time.monotonic() - start_s
        if not self._frames_sent:
            raise VinescanError(self._reader.describe_lack("camera frames"))
        if not self._has_sent_a_fix:
            raise VinescanError(self._reader.describe_lack("GNSS fix to place its frames with"))
        self._wait_for_perception(0)
        self._wait_for_mapper()
        self.wait_for_delivery()
        for problem in sorted(self._reader.problems):
            self.log.warning(problem)
        self.log.info(
            f"Played {self._frames_sent} frames in {played_s:.2f} s, of which {held_s:.2f} s "
            f"waiting for perception; {self._frames_observed} were analysed."
        )

    def _send(self, message: Message) -> None:
        self.publish(message)
        self._frames_sent += message.topic in self._frame_topics
        self._has_sent_a_fix |= message.topic == topics.FIX
        self._mapper_inputs += 1  # an image reaches the mapper as its observation

    def _on_observation(self, _topic: Topic, _data: bytes) -> None:
        self._frames_observed += 1

    def _wait_for_nodes(self) -> None:
        """A message sent before its reader has been discovered would be lost."""

        def missing() -> list[str]:
            heard = {
                reader.node_name
                for topic in (topics.FIX, *topics.IMAGES)
                for reader in self.node.get_subscriptions_info_by_topic(topic.name)
            }
            return [name for name in self._awaited_nodes if name not in heard]

        if not self.spin_until(lambda: not missing(), START_TIMEOUT_S) and not self.is_stopping:
            raise VinescanError(f"These nodes did not start: {', '.join(missing())}.")
        self.spin_until(lambda: False, 1.5)  # for them to discover each other too

    def _wait_for_perception(self, frames_ahead: int) -> None:
        """Hold back rather than lose frames when this machine is slower than the bag."""
        if "perception" not in self._awaited_nodes:
            return
        while (waiting := self._frames_sent - self._frames_observed) > frames_ahead:
            start_s = time.monotonic()
            if not self.spin_until(self._has_news(), STALL_S):
                if self.is_stopping:
                    return
                raise VinescanError(f"Perception stopped answering, with {waiting} frames to go.")
            self._held_s += time.monotonic() - start_s

    def _has_news(self) -> Callable[[], bool]:
        observed = self._frames_observed
        return lambda: self._frames_observed > observed

    def _wait_for_mapper(self) -> None:
        received, deadline_s = 0, time.monotonic() + STALL_S
        while "mapper" in self._awaited_nodes and not self.is_stopping:
            answer = self._settle.call_async(Trigger.Request())
            if self.spin_until(answer.done, 5.0):
                received = int(answer.result().message)
            if received >= self._mapper_inputs:
                return
            if time.monotonic() > deadline_s:
                raise VinescanError(f"The mapper got {received} of {self._mapper_inputs} messages.")
            self.spin_until(lambda: False, 0.2)


def main() -> None:
    run(PlayerNode)
