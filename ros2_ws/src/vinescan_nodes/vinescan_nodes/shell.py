"""What every node shares: topics, parameters, start and shutdown."""

from __future__ import annotations

import faulthandler
import functools
import importlib
import logging
import os
import signal
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import Any, Callable, Iterable

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from vinescan.bags import encode
from vinescan.bags.cdr import Message
from vinescan.bags.decode import DamagedMessageError
from vinescan.bags.topics import DIAGNOSTICS, Topic
from vinescan.engines import Backend
from vinescan.errors import VinescanError
from vinescan.health import OK, Status
from vinescan.kit.night import Night

SETTLE_SERVICE = "/vinescan/mapper/settle"
POLL_S, BATCH_PERIOD_S = 0.1, 0.06
REPORT_PERIOD_S = 1.0
HUNG_DEVICE_S = 20.0
MAX_DRAIN_S = 3.0
DESTROY_TIMEOUT_S = 2.0


class Shell:
    """Messages stay serialized: the core's codec is the only one, live and in replay."""

    drain_quiet_s = 0.0  # longer downstream, so that each node outlasts those that feed it
    is_hurried = False  # or else messages may wait for the next batch

    def __init__(self, name: str) -> None:
        self.node = rclpy.create_node(name, namespace="vinescan", start_parameter_services=False)
        self.log = self.node.get_logger()
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.publishers: dict[Topic, Any] = {}
        self.is_stopping = False
        self.last_message_s = time.monotonic()
        folder = self.path_parameter("night")
        self.night = Night(folder) if folder else None
        self._served = 0
        self._threads: list[threading.Thread] = []
        self._failure: Exception | None = None

    def kit_night(self) -> Night:
        if self.night is None:
            raise VinescanError("This node needs a night's folder: start it with kit.launch.py.")
        return self.night

    def every(self, period_s: float, callback: Callable[[], None]) -> Any:
        """On the steady clock, which neither a paused /clock nor a stepped wall clock disturbs."""
        return self.node.create_timer(
            period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

    def report(self, statuses: Callable[[], list[Status]]) -> None:
        """Publish them on /diagnostics once a second, and log each change of level."""
        levels: dict[str, int] = {}

        def publish() -> None:
            current = statuses()
            now_ns = self.night.clock.now_ns() if self.night else time.time_ns()
            self.publish(encode.diagnostics_message(current, now_ns))
            for status in current:
                if status.level != levels.get(status.name, OK):
                    self.log.warning(f"{status.name}: {status.message or 'ok'}")
                levels[status.name] = status.level

        self.advertise([DIAGNOSTICS])
        self.every(REPORT_PERIOD_S, publish)

    def drive(self, step: Callable[[], None], finish: Callable[[], None]) -> None:
        """Call a device's blocking `step` on a thread of its own until the node stops."""

        def loop() -> None:
            try:
                while not self.is_stopping:
                    # A driver can deadlock holding the GIL. This still ends us, to be respawned.
                    faulthandler.dump_traceback_later(HUNG_DEVICE_S, exit=True)
                    step()
                finish()
            except Exception as error:  # noqa: BLE001 - raised again on the main thread
                self.fail(error)

        self._threads.append(threading.Thread(target=loop, daemon=True))
        self._threads[-1].start()

    def fail(self, error: Exception) -> None:
        self._failure, self.is_stopping = error, True

    def parameter(self, name: str, default: object = "") -> str:
        """As text, because launch files and command lines guess types from how a value looks."""
        descriptor = ParameterDescriptor(dynamic_typing=True, read_only=True)
        return str(self.node.declare_parameter(name, default, descriptor).value)

    def path_parameter(self, name: str) -> Path | None:
        text = self.parameter(name)
        return Path(text).expanduser() if text else None

    def backend_parameter(self) -> Backend:
        backend, known = self.parameter("backend", Backend.AUTO.value), [b.value for b in Backend]
        if backend not in known:
            raise VinescanError(f"backend must be one of {', '.join(known)}, not {backend!r}.")
        return Backend(backend)

    def number_parameter(self, name: str) -> float | None:
        text = self.parameter(name)
        try:
            return float(text) if text else None
        except ValueError as error:
            raise VinescanError(f"{name} must be a number, not {text!r}.") from error

    def advertise(self, topics: Iterable[Topic]) -> None:
        for topic in topics:
            publisher = self.node.create_publisher(message_class(topic), topic.name, qos(topic))
            self.publishers[topic] = publisher

    def publish(self, message: Message) -> None:
        self.publishers[message.topic].publish(message.data)

    def wait_for_delivery(self) -> None:
        for publisher in self.publishers.values():
            publisher.wait_for_all_acked(Duration(seconds=1))

    def subscribe(self, topics: Iterable[Topic], callback: Callable[[Topic, bytes], None]) -> None:
        def deliver(topic: Topic, data: bytes) -> None:
            self._served += 1
            if topic != DIAGNOSTICS:  # which never falls quiet
                self.last_message_s = time.monotonic()
            try:
                callback(topic, data)
            except DamagedMessageError as error:
                self.log.warning(str(error), throttle_duration_sec=5)

        for topic in topics:
            handler = functools.partial(deliver, topic)
            self.node.create_subscription(
                message_class(topic), topic.name, handler, qos(topic), raw=True
            )

    def spin_until(self, is_done: Callable[[], bool], timeout_s: float = float("inf")) -> bool:
        """False if the time ran out or the node was asked to stop."""
        deadline_s = time.monotonic() + timeout_s
        while not is_done():
            left_s = deadline_s - time.monotonic()
            if self.is_stopping or left_s <= 0:
                return False
            self.executor.spin_once(timeout_sec=min(left_s, POLL_S))
        return True

    def work(self) -> None:
        """Serve callbacks until asked to stop, then take what is still on its way."""
        self.log.info("Ready.")
        if self.is_hurried:
            self.spin_until(lambda: False)
        while not self.is_stopping:
            self._serve_a_batch()
        if self._failure:
            raise self._failure
        for thread in self._threads:
            thread.join(DESTROY_TIMEOUT_S)
        asked_s = time.monotonic()
        while (now_s := time.monotonic()) < asked_s + MAX_DRAIN_S and self.drain_quiet_s:
            if now_s > max(self.last_message_s, asked_s) + self.drain_quiet_s:
                break
            self.executor.spin_once(timeout_sec=POLL_S)

    def _serve_a_batch(self) -> None:
        """Waking rclpy costs more than most callbacks, and would take the cores from perception."""
        idle_spins = 0
        while idle_spins < 2 and not self.is_stopping:  # one only ends the round before
            served = self._served
            self.executor.spin_once(timeout_sec=0)
            idle_spins = 0 if self._served > served else idle_spins + 1
        time.sleep(BATCH_PERIOD_S)

    def close(self) -> None:
        """Finish what must not be lost. Called however the node ends."""


def message_class(topic: Topic) -> Any:
    package, _, name = topic.type.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), name)


def qos(topic: Topic) -> Any:
    durability = DurabilityPolicy.TRANSIENT_LOCAL if topic.is_latched else DurabilityPolicy.VOLATILE
    return QoSProfile(
        depth=topic.depth, reliability=ReliabilityPolicy.RELIABLE, durability=durability
    )


def run(make_shell: Callable[[], Shell]) -> None:
    logging.basicConfig(format="[WARN] %(message)s")
    # rclpy's own handlers would end the context before the last results are published.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    shells: list[Shell] = []
    status = 0

    def stop(*_: object) -> None:
        if not shells:
            os._exit(0)
        shells[0].is_stopping = True

    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    try:
        shells.append(make_shell())
        try:
            shells[0].work()
        finally:
            shells[0].close()
    except (VinescanError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        status = 1
    except Exception:  # noqa: BLE001 - a normal exit could hang on a stuck driver's threads
        traceback.print_exc()
        status = 1
    # Fast DDS can spin for ever in destroy_node when nodes exit together.
    for shell in shells:
        farewell = threading.Thread(target=shell.node.destroy_node, daemon=True)
        farewell.start()
        farewell.join(DESTROY_TIMEOUT_S)
    sys.stdout.flush()
    os._exit(status)
